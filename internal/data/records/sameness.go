package records

import (
	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// hasWords reports whether the field's text is people's, and so sorts as in a dictionary.
func (f *field) hasWords() bool {
	return (f.kind.Traits().FreeText || f.kind == metadata.KindAny) && !f.isID()
}

// plainText is the form in which a unique field compares text: that of all that
// look the same, and for an email address also without its case.
func (f *field) plainText(text string) string {
	if f.Type == metadata.FieldEmail {
		return collation.Address(text)
	}
	return collation.Composed(text)
}

// plain is plainText for any value of the field.
func (f *field) plain(v codec.Value) codec.Value {
	if f.hasWords() && v.Kind() == codec.KindText {
		return codec.Text(f.plainText(v.Str()))
	}
	return v
}

// alike selects the records whose field counts as the same as one of the values.
func (f *field) alike(values ...codec.Value) query.Cond {
	return query.Alike(f.stored(), f.plainText, values...)
}
