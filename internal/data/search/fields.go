package search

import (
	"fmt"
	"hash/fnv"
	"html"
	"regexp"
	"slices"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// opaque are the text fields that hold no words.
var opaque = []metadata.FieldType{"color", "signature", metadata.FieldFormula}

// Searchable lists an object's searchableFields, or else its text fields less those that say searchable: false.
func Searchable(object *catalog.Object) []*metadata.Field {
	type key struct{}
	return catalog.Memo(object.Entry, key{}, func() (fields []*metadata.Field) {
		def := object.Def
		if !def.Enable.Searchable.On() || !def.Enable.Allows("list") {
			return nil
		}
		optedOut := map[string]bool{}
		gjson.GetBytes(object.Entry.Raw, "fields").ForEach(func(name, field gjson.Result) bool {
			optedOut[name.Str] = field.Get("searchable").Type == gjson.False
			return true
		})
		for field := range def.AllFields() {
			wanted := slices.Contains(def.SearchableFields, field.Name)
			if len(def.SearchableFields) == 0 {
				isText := field.Kind() == metadata.KindText && !field.IsSystem() && !slices.Contains(opaque, field.Type)
				wanted = field.Searchable || isText && !optedOut[field.Name]
			}
			if wanted && !field.IsMasked() {
				fields = append(fields, field)
			}
		}
		return fields
	})
}

// text says which of an object's values are indexed.
type text struct {
	object string
	id     uint64
	title  *metadata.Field
	// fields are the searchable ones and the title. The index knows each by its position.
	fields []*metadata.Field
	// slots hold all that the fields are made from.
	slots []codec.Slot
	// varies is set if a field can change without a write, or differ between readers. There is then no index.
	varies bool
	// signature differs if an index that was built for another version of the object is of no use.
	signature uint64
}

// indexVersion is raised when words are split or stored in a new way, which has every index built again.
const indexVersion = 2

// textOf returns nil if the catalog has no such object.
func textOf(c *catalog.Catalog, name string) *text {
	object := c.Object(name)
	if object == nil || object.Layout == nil {
		return nil
	}
	type key *catalog.Object
	return catalog.Memo(c, key(object), func() *text {
		t := &text{object: name, id: object.ID, title: object.Def.TitleField(), fields: slices.Clone(Searchable(object))}
		if t.title.Name != metadata.ID && !t.title.IsMasked() && !slices.Contains(t.fields, t.title) {
			t.fields = append(t.fields, t.title)
		}
		digest := fnv.New64a()
		fmt.Fprint(digest, indexVersion, unicode.Version, norm.Version)
		for _, f := range t.fields {
			slots, varies := records.SourceSlots(c, name, f.Name)
			t.slots, t.varies = append(t.slots, slots...), t.varies || varies
			fmt.Fprint(digest, slots, varies, isMarkup(f))
			if f.Type == metadata.FieldFormula {
				fmt.Fprint(digest, c.Zone(), string(object.Entry.Raw))
			}
		}
		t.signature = digest.Sum64()
		return t
	})
}

func (t *text) isIndexed() bool { return t != nil && len(t.fields) > 0 && !t.varies }

func isMarkup(f *metadata.Field) bool { return f.Type == "html" || f.Type == "richtext" }

var markup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`</?[a-zA-Z][a-zA-Z0-9:-]*(\s[^<>]*)?/?>`) })

// wordsOf returns a field's value as words, in buffer if that is large enough.
func wordsOf(record *records.Record, field *metadata.Field, buffer []byte) []byte {
	text := record.AppendText(buffer[:0], field.Name)
	if isMarkup(field) {
		return append(text[:0], html.UnescapeString(markup().ReplaceAllString(string(text), " "))...)
	}
	return text
}
