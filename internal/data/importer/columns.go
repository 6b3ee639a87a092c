package importer

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// Mapping holds the name of a field for a header, or "" to leave the column out.
type Mapping map[string]string

// JSONSchema implements jsonschema's custom schema hook. It is silent on the members, which may be null.
func (Mapping) JSONSchema() *jsonschema.Schema { return &jsonschema.Schema{Type: "object"} }

// UnmarshalJSON implements json.Unmarshaler.
func (m *Mapping) UnmarshalJSON(raw []byte) error {
	if json.Unmarshal(raw, (*map[string]string)(m)) != nil {
		return problem.Errorf(`give a field's name or null for each header, as in {"Supplier": "name", "Old code": null}`)
	}
	return nil
}

// reasonHeader is that of the column which a sheet of refused rows adds. An import passes over it.
const reasonHeader = "Why it was refused"

// destination is the object that is imported into, as the caller may see it.
type destination struct {
	def *metadata.Object
	// fields are those that the caller may read or write, the declared ones first.
	fields   []*metadata.Field
	editable []string
	// named finds fields by each of spellings in turn.
	named [len(spellings)]map[string][]*metadata.Field
}

// spellings are the ways in which a header can name a field, the closest first.
var spellings = [...]struct {
	of   func(*metadata.Field) string
	fold func(string) string
}{
	{func(f *metadata.Field) string { return f.Name }, func(text string) string { return text }},
	{Label, collation.Name},
	{qualifiedLabel, collation.Name},
	{Label, lettersAndDigits},
	{func(f *metadata.Field) string { return f.Name }, lettersAndDigits},
}

// Label is what people call a field.
func Label(f *metadata.Field) string { return f.Label.Or(plain.Name(f.Name)) }

func lettersAndDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.L, unicode.M, unicode.N) || r == '%' || r == '#' { // "Discount %" is not "Discount"
			return r
		}
		return -1
	}, collation.Fold(text))
}

func newDestination(s *records.Session, object string) (*destination, error) {
	editable, err := s.Editable(object)
	if err != nil {
		return nil, err
	}
	d := readableFields(s, object, editable)
	if may := s.Rights().Object(object); !may.Create && !may.Edit {
		return nil, problem.Refuse(problem.Forbidden, "", "you may neither create nor update %s records; ask an admin", problem.Either(object, d.def.Label.Or(plain.Name(object))))
	}
	return d, nil
}

// readableFields is a destination with the fields that the session may read, and the editable ones.
func readableFields(s *records.Session, object string, editable []string) *destination {
	may := s.Rights().Object(object)
	d := &destination{def: s.Catalog.Objects().Object(object), editable: editable}
	for f := range d.def.AllFields() {
		if may.Field(f.Name).Read || d.mayWrite(f) {
			d.fields = append(d.fields, f)
		}
	}
	for i, spelling := range spellings {
		d.named[i] = map[string][]*metadata.Field{}
		for _, f := range d.fields {
			key := spelling.fold(spelling.of(f))
			// A declared field that is labelled "ID" or "Owner" hides the system's.
			if others := d.named[i][key]; key != "" && (!f.IsSystem() || !slices.ContainsFunc(others, func(f *metadata.Field) bool { return !f.IsSystem() })) {
				d.named[i][key] = append(others, f)
			}
		}
	}
	return d
}

func (d *destination) mayWrite(f *metadata.Field) bool { return slices.Contains(d.editable, f.Name) }

// field returns the one field that a header names, or nil.
func (d *destination) field(header string) *metadata.Field {
	var system *metadata.Field
	for i, spelling := range spellings {
		switch found := d.named[i][spelling.fold(header)]; {
		case len(found) > 1:
			return nil
		case len(found) == 1 && !found[0].IsSystem():
			return found[0]
		case len(found) == 1 && system == nil:
			system = found[0]
		}
	}
	return system
}

// Column is a column of a file, and the field that it fills or by which rows are matched.
type Column struct {
	Header string
	// Field is nil if the column is not read.
	Field *metadata.Field
	// ReadOnly is the field that the header names, if the caller cannot give it values.
	ReadOnly *metadata.Field
	// Unmatched is set if the header names no field, and the caller has not said what to do.
	Unmatched bool
	// Samples are its first different values.
	Samples []string
}

const (
	maxSamples     = 3
	maxSampleBytes = 60
)

func addSample(samples []string, cell sheet.Cell) []string {
	if len(samples) == maxSamples || cell.IsEmpty() {
		return samples
	}
	if text := problem.Shorten(shown(cell), maxSampleBytes); !slices.Contains(samples, text) {
		return append(samples, text)
	}
	return samples
}

// match finds the field of each header. It returns the columns even with problems.
func (d *destination) match(headers []string, mapping Mapping, matchOn []string) (columns []Column, problems problem.List) {
	columns = make([]Column, len(headers))
	given := map[int]string{}
	for _, header := range slices.Sorted(maps.Keys(mapping)) {
		at := slices.IndexFunc(headers, func(own string) bool { return collation.Name(own) == collation.Name(header) })
		if given[at] = mapping[header]; at < 0 {
			problems.Add(problem.Invalid, "columns", "the file has no column %s; %s", problem.Quote(header), problem.Suggest(header, slices.Values(headers)))
		}
	}
	for i, header := range headers {
		c := &columns[i]
		c.Header = header
		name, isGiven := given[i]
		switch f := d.field(header); {
		case isGiven && name != "":
			if c.Field = d.field(name); c.Field == nil {
				problems.Add(problem.Invalid, columnPath(header), "there is no field %s; %s", problem.Quote(name), problem.Suggest(name, d.fieldNames()))
			} else if !d.mayWrite(c.Field) && !slices.Contains(matchOn, c.Field.Name) {
				problems.Add(problem.ReadOnly, columnPath(header), "%s is read-only; choose another field, leave the column out, or match records on it", term(c.Field))
			}
		case isGiven, isPath(header) && (f == nil || collation.Name(Label(f)) != collation.Name(header)):
		case f == nil:
			c.Unmatched = header != "" && header != reasonHeader
		case d.mayWrite(f) || slices.Contains(matchOn, f.Name):
			c.Field = f
		default:
			c.ReadOnly = f
		}
	}
	return columns, append(problems, sharedFields(columns, given)...)
}

// sharedFields reports columns that fill one field. A column that the caller
// mapped takes the field from one that only has its name, which is then unmatched.
func sharedFields(columns []Column, given map[int]string) (problems problem.List) {
	for i := range columns {
		if _, isGiven := given[i]; !isGiven && columns[i].Field != nil {
			for at := range given {
				if at >= 0 && columns[at].Field == columns[i].Field {
					columns[i].Field, columns[i].Unmatched = nil, true
				}
			}
		}
	}
	for i, c := range columns {
		if first := columnOf(columns, c.Field); c.Field != nil && first < i {
			problems.Add(problem.Invalid, columnPath(c.Header), "the columns %s and %s both fill %s; leave one out",
				problem.Quote(columns[first].Header), problem.Quote(c.Header), term(c.Field))
		}
	}
	return problems
}

// columnOf returns the position of a field's column, or -1.
func columnOf(columns []Column, f *metadata.Field) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.Field == f })
}

func columnPath(header string) problem.Path { return problem.Path("columns").Key(header) }

func term(f *metadata.Field) problem.Term { return problem.Either(f.Name, Label(f)) }

func (d *destination) fieldNames() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, f := range d.fields {
			if d.mayWrite(f) && !yield(f.Name) {
				return
			}
		}
	}
}
