package records

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/store"
)

// caster converts single values. It reads the records that lookups name through its session, which must have surveys.
type caster struct{ *Session }

// cast turns a value of one field into a stored value of another. Between a lookup and anything else, a record is known
// by its title.
func (s caster) cast(v any, from *metadata.Field, to *field, merges metadata.Merges, conventions notation.Conventions) (_ codec.Value, err error) {
	conventions.Zone = s.Now.Location()
	findsRecords := to.Target() != "" && to.Target() != from.Target()
	if from.Target() != "" && from.Target() != to.Target() {
		if v, err = s.titlesOf(from.Target(), v); err != nil {
			return nil, err
		}
		from = &metadata.Field{Type: metadata.FieldText, Multiple: true}
	} else if text, isText := v.(string); isText && findsRecords && to.IsList() {
		titles, err := s.titles(to.Target())
		if err != nil {
			return nil, err
		}
		if titles.ids[metadata.NameKey(text)] != "" { // a title may hold a comma
			v = []any{text}
		}
	}
	if v, err = to.Convert(v, from, merges, conventions); err != nil {
		return nil, unconverted{err}
	}
	if findsRecords {
		if v, err = s.idsNamed(to.Target(), v); err != nil {
			return nil, err
		}
	}
	if v, err = to.NormalizeIn(v, conventions.Zone); err != nil {
		return nil, unconverted{err}
	}
	if from.Kind() != metadata.KindFile && to.NamesUpload(v) { // anyone could have typed it
		return nil, unconverted{problem.Errorf("it names an uploaded file, which only someone who may read it can attach")}
	}
	return to.encode(v), nil
}

// titleSurvey finds an object's records by their titles, and users also by their addresses.
type titleSurvey struct {
	// ids maps the NameKey of a title to its record's id, or to "" if several records have it.
	ids map[string]string
	// seeded holds, by id, the titles of the records that the release will insert.
	seeded map[string]string
	// tx is the transaction in which the survey was made.
	tx store.Writer
}

func (v *titleSurvey) add(title, id string) {
	key := metadata.NameKey(title)
	if other, taken := v.ids[key]; taken && other != id {
		id = ""
	}
	v.ids[key] = id
}

// surveyTitles adds an object's records to the survey of its titles, which from starts anew if it is nil. walk is
// Batch.Walk or a function like it.
func (s caster) surveyTitles(object string, from []byte, walk func([]byte, ...store.Pass) ([]byte, error)) (next []byte, err error) {
	v := s.surveys.titles[object]
	if from == nil {
		if v == nil {
			v = new(titleSurvey)
			if v.seeded, err = s.seededTitles(object); err != nil {
				return nil, err
			}
		}
		v.ids, v.tx, s.surveys.titles[object] = map[string]string{}, s.Tx, v
		for id, title := range v.seeded {
			v.add(title, id)
		}
	}
	if objectIn(s.Catalog, object) == nil {
		return nil, nil
	}
	h, err := s.open(object)
	if err != nil {
		return nil, err
	}
	if h.isUsers() {
		return nil, h.scan(query.Cond{}, func(row query.Row) bool {
			v.add(h.record(row).title(), string(row.ID()))
			v.add(string(h.record(row).AppendText(nil, "email")), string(row.ID()))
			return true
		})
	}
	return walk(from, h.table.Pass(func(_ store.Writer, row query.Row) error {
		v.add(h.record(row).title(), string(row.ID()))
		return h.failure
	}))
}

// title is the record's title as plain text.
func (r *Record) title() string { return string(r.AppendText(nil, r.def.TitleField().Name)) }

// seededTitles tries the object's seed, if the release has one, and returns the titles of its new records by id. The
// release later inserts them under the same ids.
func (s caster) seededTitles(object string) (map[string]string, error) {
	next, key := s.surveys.next, metadata.Key{Type: metadata.TypeSeed, Name: object}
	if next == nil || objectIn(next, object) == nil {
		return nil, nil
	}
	published, _ := s.Catalog.Item(key)
	if entry := next.Get(key); entry == nil || len(entry.Errors) > 0 || bytes.Equal(entry.Raw, published.Raw) {
		return nil, nil
	}
	titles := map[string]string{}
	trial := *s.Session
	trial.Tx, trial.Catalog, trial.Triggers, trial.settingUp = store.NewOverlay(s.Tx), next, nil, true
	trial.Observer = ObserverFunc(func(_ *Session, w *Write) error {
		if w.Object == object && w.Before == nil {
			titles[w.ID] = w.Record(w.After).title()
		}
		return nil
	})
	s.surveys.seedIDs[object] = nil
	if _, err := trial.insertSeeds([]string{object}, false); isFailure(err) { // the review reports a seed that is refused
		return nil, err
	}
	return titles, nil
}

// seedID returns the id for a seed's record, which is the one that a conversion has been promised, if any.
func (v *surveys) seedID(object string, position int) string {
	if v == nil {
		return codec.NewID()
	}
	ids, promised := v.seedIDs[object]
	if !promised {
		return codec.NewID()
	}
	for len(ids) <= position {
		ids = append(ids, codec.NewID())
	}
	v.seedIDs[object] = ids
	return ids[position]
}

// isSeeded reports whether the release will insert a record with that id.
func (v *surveys) isSeeded(object, id string) bool {
	if v == nil || v.titles[object] == nil {
		return false
	}
	_, seeded := v.titles[object].seeded[id]
	return seeded
}

// titles returns the survey of an object's titles.
func (s caster) titles(object string) (v *titleSurvey, err error) {
	if s.surveys.titles[object] == nil {
		_, err = s.surveyTitles(object, nil, s.walkAll)
	}
	return s.surveys.titles[object], err
}

// idNamed returns the id of the record that has a text as its title or its id.
func (s caster) idNamed(object, text string) (string, error) {
	v, key := s.surveys.titles[object], metadata.NameKey(text)
	if v != nil && v.ids[key] != "" {
		return v.ids[key], nil
	}
	if title, err := s.titleOf(object, text); title != "" || err != nil {
		return text, err
	}
	if v == nil || v.tx != s.Tx { // the record may be newer than the survey
		if _, err := s.surveyTitles(object, nil, s.walkAll); err != nil {
			return "", err
		}
		return s.idNamed(object, text)
	}
	what := problem.Either(object, plain.Item(cmp.Or(s.surveys.next, s.Catalog), metadata.TypeObject, object))
	if _, several := v.ids[key]; several {
		return "", unconverted{problem.Errorf("several records of %s are called %s, so give them different titles", what, problem.Quote(text))}
	}
	return "", unconverted{problem.Errorf("no record of %s is called %s, so add one%s", what, problem.Quote(text), problem.ForAgents(", which a seed in this release can do"))}
}

// idsNamed is idNamed for a text or a list of texts.
func (s caster) idsNamed(object string, v any) (any, error) {
	texts, isList := v.([]any)
	if v == nil {
		return nil, nil
	} else if !isList {
		return s.idNamed(object, value.Text(v))
	}
	var ids []any
	for _, text := range texts {
		id, err := s.idNamed(object, value.Text(text))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, any(id)) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// titleOf returns a record's title, or its id if it has none. It returns "" if there is no such record.
func (s caster) titleOf(object, id string) (string, error) {
	if s.surveys.isSeeded(object, id) {
		return cmp.Or(s.surveys.titles[object].seeded[id], id), nil
	}
	if objectIn(s.Catalog, object) == nil {
		return "", nil
	}
	h, err := s.open(object)
	if err != nil {
		return "", err
	}
	row, err := h.stored(id)
	if row.Data == nil {
		return "", err
	}
	return cmp.Or(h.record(row).title(), id), h.failure
}

// titlesOf returns the titles of the records that a lookup's value points to. A record that is gone stays its id.
func (s caster) titlesOf(object string, v any) (titles []any, err error) {
	for _, id := range idsIn(codec.Encode(v)) {
		title, err := s.titleOf(object, id)
		if err != nil {
			return nil, err
		}
		titles = append(titles, cmp.Or(title, id))
	}
	return titles, nil
}
