package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// references finds the records that cells name. It gathers the names first, so that each
// object is read once and memory grows with the different names, not with the object.
type references struct {
	fields  []*metadata.Field
	targets map[string]*target // by object
}

// target is an object that lookups point to.
type target struct {
	// keys are the fields that can name a record: the title, what a lookup displays, and the unique ones.
	keys          []*metadata.Field
	displayFields []string
	term          problem.Term
	// found holds the candidates for each folded name that some cell has.
	found map[string][]candidate
	// refusal says why the object could not be read.
	refusal error
	// newIDs holds the ids for the records of those rows that other rows name.
	newIDs map[int]string
}

// candidate is a record that has a name.
type candidate struct {
	id string
	// row is set if the record is not stored, but a row of the import.
	row int
	// words tell it from the others of its name.
	words *problem.Term
}

// maxCandidates is how many records of one name a refusal lists.
const maxCandidates = 3

func newReferences() *references { return &references{targets: map[string]*target{}} }

// names returns the texts in a parsed value of a lookup.
func names(parsed any) []any {
	if list, isList := parsed.([]any); isList || parsed == nil {
		return list
	}
	return []any{parsed}
}

// want notes the names in a parsed value. It ignores a field that is no lookup.
func (r *references) want(f *metadata.Field, parsed any) {
	if f.Target() == "" || parsed == nil {
		return
	}
	if r.targets[f.Target()] == nil {
		r.targets[f.Target()] = &target{found: map[string][]candidate{}, newIDs: map[int]string{}}
	}
	t := r.targets[f.Target()]
	if !slices.Contains(r.fields, f) {
		r.fields, t.displayFields = append(r.fields, f), append(t.displayFields, f.DisplayField)
	}
	for _, name := range names(parsed) {
		text := value.Text(name)
		t.want(collation.Name(text))
		t.want(collation.Name(qualifier(text)))
	}
}

func (t *target) want(key string) {
	if _, known := t.found[key]; !known && key != "" {
		t.found[strings.Clone(key)] = nil // the key may be a part of its row's text
	}
}

// findStored looks for the wanted names among the records that the session may read.
func (r *references) findStored(s *records.Session) error {
	for object, t := range r.targets {
		def := s.Catalog.Objects().Object(object)
		if t.refusal = s.RequireRead(object); t.refusal != nil {
			continue
		}
		t.term, t.keys = problem.Either(object, def.Label.Or(plain.Name(object))), keyFields(s, object, t.displayFields)
		if err := t.scan(s, object); err != nil {
			return err
		}
	}
	return nil
}

// keyFields are those by which the session can name an object's records.
func keyFields(s *records.Session, object string, displayFields []string) (keys []*metadata.Field) {
	def := s.Catalog.Objects().Object(object)
	for f := range def.AllFields() {
		isKey := f.Name == metadata.ID || f == def.TitleField() || f.IsUnique() || f.ExternalID || slices.Contains(displayFields, f.Name) || object == metadata.SysUserName
		if isKey && isPlain(s, object, f) {
			keys = append(keys, f)
		}
	}
	return keys
}

func isPlain(s *records.Session, object string, f *metadata.Field) bool {
	return !f.IsMasked() && s.Rights().Object(object).Field(f.Name).Plain()
}

func (t *target) scan(s *records.Session, object string) error {
	err := s.Scan(object, nil, func(record *records.Record) bool {
		for _, f := range t.keys {
			key := collation.Name(keyText(record, f))
			if _, wanted := t.found[key]; wanted {
				t.add(key, candidate{id: record.ID()})
			}
		}
		return true
	})
	for key, candidates := range t.found {
		for i := 0; len(candidates) > 1 && i < len(candidates) && err == nil; i++ {
			candidates[i].words, err = t.distinguish(s, object, candidates[i].id, key)
		}
	}
	return err
}

func (t *target) add(key string, c candidate) {
	if known := t.found[key]; len(known) <= maxCandidates && !slices.Contains(known, c) {
		t.found[key] = append(known, c)
	}
}

// missingIn returns an object's target if some name was not found in it, else nil.
func (r *references) missingIn(object string) *target {
	if t := r.targets[object]; t != nil {
		for _, candidates := range t.found {
			if candidates == nil {
				return t
			}
		}
	}
	return nil
}

// offer makes a row of the import the candidate for those of its names that no stored record has.
func (t *target) offer(row int, textOf func(*metadata.Field) string) {
	for _, f := range t.keys {
		key := collation.Name(textOf(f))
		if known, wanted := t.found[key]; wanted && (known == nil || known[0].row > 0) {
			if t.newIDs[row] == "" {
				t.newIDs[row] = codec.NewID()
			}
			t.add(key, candidate{id: t.newIDs[row], row: row})
		}
	}
}

func (t *target) offerRow(columns []Column, row sheet.Row) {
	t.offer(row.Number, func(f *metadata.Field) string {
		if at := columnOf(columns, f); at >= 0 {
			return shown(row.Cell(at))
		}
		return ""
	})
}

// resolve puts ids in place of a row's names, and returns the numbers of the rows that it points to.
func (r *references) resolve(row *Row) (parents []int) {
	for _, f := range r.fields {
		t := r.targets[f.Target()]
		if id := t.newIDs[row.Number]; id != "" {
			row.NewID = id
		}
		var ids []any
		var refusal error
		for _, name := range names(row.Values[f.Name]) {
			c, err := t.one(value.Text(name))
			if err != nil {
				c.id, refusal = value.Text(name), cmp.Or(refusal, err)
			}
			if ids = append(ids, c.id); c.row > 0 {
				parents = append(parents, c.row)
			}
		}
		if _, isList := row.Values[f.Name].([]any); ids != nil && isList {
			row.Values[f.Name] = ids
		} else if ids != nil {
			row.Values[f.Name] = ids[0]
		}
		if refusal != nil {
			row.unfound = append(row.unfound, unfound{f.Name, value.Text(row.Values[f.Name])})
			row.refuse(f, problem.WordsOf(refusal))
		}
	}
	return parents
}

// unfound is the value of a lookup in which some name is left in place of an id.
type unfound struct{ field, text string }

// KeepStored accepts the cells that hold the very ids which the row's record has, although they were not found.
// An export writes such an id for a record that the reader may not see.
func (r *Row) KeepStored(record *records.Record) {
	for _, u := range r.unfound {
		if stored, _ := record.Field(u.field); value.Text(stored) == u.text {
			r.Values = maps.Clone(r.Values) // the row is tried again if its transaction is
			delete(r.Values, u.field)
			r.Problems = slices.DeleteFunc(slices.Clone(r.Problems), func(p problem.Problem) bool { return p.Path == problem.Path(u.field) })
		}
	}
}

// one returns the only record of a name, which may be qualified by an id. An id wins over a title that is spelled the same.
func (t *target) one(name string) (candidate, error) {
	candidates := t.found[collation.Name(name)]
	if id := qualifier(name); id != "" && candidates == nil {
		if at := slices.IndexFunc(t.found[collation.Name(id)], func(c candidate) bool { return c.id == id }); at >= 0 {
			return t.found[collation.Name(id)][at], nil
		}
	}
	switch at := slices.IndexFunc(candidates, func(c candidate) bool { return c.id == name }); {
	case t.refusal != nil:
		return candidate{}, t.refusal
	case at >= 0:
		return candidates[at], nil
	case len(candidates) == 1:
		return candidates[0], nil
	case len(candidates) == 0:
		return candidate{}, problem.Errorf("no %s that you may see is called %s; check the spelling, or add it first", t.term, problem.Quote(name))
	}
	var agent, person []string
	for _, c := range candidates[:min(len(candidates), maxCandidates)] {
		words := cmp.Or(c.words, new(problem.Termf("the one in row %d", c.row)))
		agent, person = append(agent, words.Agent), append(person, words.Person)
	}
	if len(candidates) > maxCandidates {
		agent, person = append(agent, "more"), append(person, "more")
	}
	return candidate{}, problem.Errorf("more than one %s is called %s: %s; write the ID or a unique value of the right one instead",
		t.term, problem.Quote(name), problem.Either(strings.Join(agent, " and "), strings.Join(person, " and ")))
}

// distinguish words a record so that it can be told from another of the same name: by its other keys, or by when it was made.
func (t *target) distinguish(s *records.Session, object, id, key string) (*problem.Term, error) {
	record, err := s.Get(object, id)
	if err != nil {
		return nil, err
	}
	person := "another"
	if created, _ := record.Field(metadata.CreatedAt); created != nil {
		person = "one created " + metadata.SystemField(metadata.CreatedAt).PlainText(created, notation.Conventions{Zone: s.Now.Location()})
	}
	for _, f := range t.keys {
		if text := keyText(record, f); f.Name != metadata.ID && text != "" && collation.Name(text) != key {
			person = "the one whose " + Label(f) + " is " + problem.Quote(text)
			break
		}
	}
	return new(problem.Either(id+" ("+person+")", person)), nil
}

func keyText(record *records.Record, f *metadata.Field) string {
	text := string(record.AppendText(nil, f.Name))
	if option := f.Option(text); option != nil {
		return option.Label.Or(text)
	}
	return text
}
