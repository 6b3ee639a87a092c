package records

import (
	"iter"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/rights"
	"github.com/draftgate/draftgate/internal/platform/seal"
)

// Record is a record as one actor sees it. It implements value.Row and json.Marshaler, and is not safe for
// concurrent use. Its values never change, and it stays valid after its transaction unless it came from
// Scan.
type Record struct {
	*decoder
	row      query.Row
	formulas formulaValues
	// decoded holds the long values read so far, since a loop may read one in each pass.
	decoded map[*field]any
	// behind caches, by object and id, the records that formulas have read through lookups. Those records
	// share the map, so a chain of formulas computes each record only once.
	behind map[[2]string]*Record
	// box is set only for validation rules, which alone may read secrets.
	box *seal.Box
	// warnings are the messages of the rules that the write broke without being refused.
	warnings []problem.Term
}

// decoder holds what is needed to read a stored row: the visible fields, and the context of formulas.
type decoder struct {
	*view
	now  time.Time
	user *expr.User
	// origin reads the records behind lookups.
	origin *handle
	// previews give, in a session on drafts, the values of the fields that publishing would convert.
	previews map[*field]*converter
}

func (d *decoder) record(row query.Row) *Record { return &Record{decoder: d, row: row} }

// moveTo makes r another row's record, to spare an allocation for each row of a scan.
func (r *Record) moveTo(row query.Row) {
	r.row = row
	r.formulas.reset()
	clear(r.behind)
	clear(r.decoded)
}

// ID returns the record's id.
func (r *Record) ID() string { return string(r.row.ID()) }

// Object names the record's object.
func (r *Record) Object() string { return r.name }

// Warnings are the messages of the rules that a written record broke without being refused.
func (r *Record) Warnings() []problem.Term { return r.warnings }

// Field implements value.Row. A field that is hidden from the actor does not exist.
func (r *Record) Field(name string) (any, bool) {
	f := r.byName[name]
	if f == nil || r.hides(f) {
		return nil, false
	}
	v := r.read(f)
	if r.box != nil && v.IsSealed() {
		if plain, err := r.box.Open(v.Bytes(), r.sealContext(f)); err == nil {
			return string(plain), true
		}
	}
	if len(v) < longValue {
		return v.Decode(), true
	}
	decoded, known := r.decoded[f]
	if !known {
		if r.decoded == nil {
			r.decoded = map[*field]any{}
		}
		decoded = v.Decode()
		r.decoded[f] = decoded
	}
	return decoded, true
}

// longValue is the size in bytes from which a decoded value is kept.
const longValue = 4 << 10

// AppendText appends a field's value as text, and a list's with commas between.
// It appends nothing for a hidden field.
func (r *Record) AppendText(dst []byte, name string) []byte {
	f := r.byName[name]
	if f == nil || r.hides(f) {
		return dst
	}
	separator := ""
	for element := range r.value(f).Elements() {
		dst, separator = append(dst, separator...), ", "
		if element.Kind() == codec.KindText {
			dst = append(dst, element.Bytes()...)
		} else {
			dst = append(dst, value.Text(element.Decode())...)
		}
	}
	return dst
}

// With returns the record with some fields as they are in another of its object, and its formulas computed from those.
func (r *Record) With(other *Record, names iter.Seq[string]) *Record {
	data := codec.Edit(r.row.Data, 0)
	for name := range names {
		if f := r.byName[name]; f != nil && !f.isID() {
			data.Set(f.slot, other.row.Data.Get(f.slot))
		}
	}
	return r.origin.lasting(query.NewRow(r.ID(), data.Record()))
}

// Fields implements value.Row.
func (r *Record) Fields() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, f := range r.shown {
			if !yield(f.Name, r.read(f).Decode()) {
				return
			}
		}
	}
}

// Size implements value.Row. Of the formulas it counts those computed so far.
func (r *Record) Size() int { return len(r.row.Data) + r.formulas.bytes }

// MarshalJSON implements json.Marshaler.
func (r *Record) MarshalJSON() ([]byte, error) { return r.appendJSON(nil, r.shown), nil }

// appendJSON writes the fields straight from the stored bytes.
func (r *Record) appendJSON(dst []byte, fields []*field) []byte {
	if len(fields) == 0 {
		return append(dst, "{}"...)
	}
	start := len(dst)
	for _, f := range fields {
		dst = append(dst, f.member...)
		if f.isID() {
			dst = append(append(append(dst, '"'), r.row.ID()...), '"')
		} else {
			dst = r.read(f).AppendJSON(dst)
		}
	}
	dst[start] = '{' // in place of the first comma
	return append(dst, '}')
}

// value returns a field that is not hidden.
func (r *Record) value(f *field) codec.Value {
	var v codec.Value
	switch {
	case f.isID():
		v = codec.Text(r.row.ID())
	case f.Formula != nil:
		v = r.formula(f)
	default:
		if v = r.row.Data.Get(f.slot); v == nil && r.previews != nil && r.previews[f] != nil {
			v = r.previews[f].preview(r.row)
		}
	}
	if mask := r.limits[f.index].Mask; mask != nil && !v.IsSealed() {
		return codec.Encode(rights.Masked(mask, v.Decode()))
	}
	return v
}

// column returns a field as the planner reads it.
func (d *decoder) column(f *field) query.Column {
	if d.previews[f] != nil {
		return query.Column{Slot: f.slot, Words: f.stored().Words, Compute: func(row query.Row) codec.Value { return d.record(row).value(f) }}
	}
	if f.Formula == nil {
		return f.stored()
	}
	r := d.record(query.Row{})
	column := query.Column{Slot: f.slot, Words: f.hasWords(), Compute: func(row query.Row) codec.Value {
		r.moveTo(row)
		return r.formula(f)
	}}
	if !slices.ContainsFunc(d.sources(f), d.varies) {
		column.Method = f
	}
	return column
}

// varies reports whether a field's value can differ between readers or over time.
func (d *decoder) varies(f *field) bool {
	return !d.limits[f.index].Plain() || d.previews[f] != nil || f.Formula != nil && !f.Formula.ReadsRecordAlone()
}

// sealContext ties a ciphertext to its field, so that it opens nowhere else.
func (o *object) sealContext(f *field) string { return string(o.key("", f.slotPart())) }
