package records

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/store"
)

// surveys holds what conversions must know of many records before they can convert one. A build gathers it ahead in read
// transactions, so that no writer waits for it. Anything else gathers it when it is first needed.
type surveys struct {
	titles  map[string]*titleSurvey
	columns map[[2]string]*columnSurvey
	// next is the catalog whose seeds may add records that a conversion names, or nil.
	next *catalog.Catalog
	// seedIDs holds the ids that those records will get, by object and position in the seed.
	seedIDs map[string][]string
}

func newSurveys(next *catalog.Catalog) *surveys {
	return &surveys{titles: map[string]*titleSurvey{}, columns: map[[2]string]*columnSurvey{}, next: next, seedIDs: map[string][]string{}}
}

func (s *Session) needSurveys() {
	if s.surveys == nil {
		s.surveys = newSurveys(nil)
	}
}

// columnSurvey is what the values of a field that is being converted say about each other.
type columnSurvey struct {
	// proven holds the orders of dates and the decimal separators that some value has proved to be in use.
	proven map[string]bool
	// texts holds the values of a field that becomes an autonumber, which no new number may repeat.
	texts map[string]bool
}

// conventions returns those on which all the values agree.
func (v *columnSurvey) conventions() notation.Conventions {
	only := func(a, b string) string {
		switch {
		case v.proven[a] == v.proven[b]:
			return ""
		case v.proven[a]:
			return a
		}
		return b
	}
	return notation.Conventions{DateOrder: only(notation.DayFirst, notation.MonthFirst), Decimal: only(".", ",")}
}

// columnPass returns the pass that surveys the converter's field, or false if the conversion has no use for one.
func (c *converter) columnPass(into *columnSurvey) (store.Pass, bool) {
	var proves func(text string) string
	switch c.To.Kind() {
	case metadata.KindNumber:
		proves = notation.DecimalOf
	case metadata.KindDate, metadata.KindDateTime:
		proves = notation.DateOrderOf
	}
	readsText := c.Computes() || c.From != nil && c.From.Kind() != c.To.Kind()
	return c.source.table.Pass(func(_ store.Writer, row query.Row) error {
		input, _ := c.input(row) // the conversion itself reports an error
		if text, isText := input.(string); isText && proves != nil {
			if !c.Computes() {
				text = c.From.PlainText(text, notation.Conventions{})
			}
			into.proven[proves(text)] = true
		} else if input != nil && c.numbering != nil {
			v, _ := c.cast(input, notation.Conventions{})
			into.texts[value.Text(v.Decode())] = true
		}
		return c.source.failure
	}), proves != nil && readsText || c.numbering != nil && c.From != nil
}

func newColumnSurvey() *columnSurvey {
	return &columnSurvey{proven: map[string]bool{}, texts: map[string]bool{}}
}

func (c *converter) columnKey() [2]string { return [2]string{c.Object, c.To.Name} }

// column returns the survey of the converter's field.
func (c *converter) column() (*columnSurvey, error) {
	known := c.next.surveys.columns
	if known[c.columnKey()] == nil {
		known[c.columnKey()] = newColumnSurvey()
		if pass, isUseful := c.columnPass(known[c.columnKey()]); isUseful {
			_, err := c.next.walkAll(nil, pass)
			return known[c.columnKey()], err
		}
	}
	return known[c.columnKey()], nil
}

// walkAll is like Batch.Walk, but does the whole of passes that only read.
func (s *Session) walkAll(_ []byte, passes ...store.Pass) (_ []byte, failure error) {
	for _, pass := range passes {
		err := s.Tx.Scan(store.Prefix(pass.Prefix), func(key, data []byte) bool {
			failure = pass.Visit(s.Tx, key, data)
			return failure == nil
		})
		if err := cmp.Or(err, failure); err != nil {
			return nil, err
		}
	}
	return nil, nil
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
func (s *Session) surveyTitles(object string, from []byte, walk func([]byte, ...store.Pass) ([]byte, error)) (next []byte, err error) {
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
func (s *Session) seededTitles(object string) (map[string]string, error) {
	next, key := s.surveys.next, metadata.Key{Type: metadata.TypeSeed, Name: object}
	if next == nil || objectIn(next, object) == nil {
		return nil, nil
	}
	published, _ := s.Catalog.Item(key)
	if entry := next.Get(key); entry == nil || len(entry.Errors) > 0 || bytes.Equal(entry.Raw, published.Raw) {
		return nil, nil
	}
	titles := map[string]string{}
	trial := *s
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
func (s *Session) titles(object string) (v *titleSurvey, err error) {
	if s.surveys.titles[object] == nil {
		_, err = s.surveyTitles(object, nil, s.walkAll)
	}
	return s.surveys.titles[object], err
}

// idNamed returns the id of the record that has a text as its title or its id.
func (s *Session) idNamed(object, text string) (string, error) {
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
func (s *Session) idsNamed(object string, v any) (any, error) {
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
func (s *Session) titleOf(object, id string) (string, error) {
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
func (s *Session) titlesOf(object string, v any) (titles []any, err error) {
	for _, id := range idsIn(codec.Encode(v)) {
		title, err := s.titleOf(object, id)
		if err != nil {
			return nil, err
		}
		titles = append(titles, cmp.Or(title, id))
	}
	return titles, nil
}

// survey gathers what the part's conversions must know, without holding any writer.
func (b *build) survey(ctx context.Context, p *part) error {
	if !p.filled || b.tx != nil {
		return nil
	}
	conversions, _ := catalog.Conversions(b.Live, b.next, p.after.name)
	for _, conversion := range conversions {
		column := newColumnSurvey()
		err := repeat(ctx, b.read, func(w *worker, from []byte) ([]byte, error) {
			c, err := w.session.unlimited().converter(conversion, b.Live)
			if err != nil {
				return nil, err
			}
			b.surveys.columns[c.columnKey()] = column
			pass, isUseful := c.columnPass(column)
			if target := c.To.Target(); target != "" && (c.From == nil || c.Fill != nil || c.From.Target() != target) {
				return c.source.session.surveyTitles(target, from, w.batch.Walk)
			} else if !isUseful {
				return nil, nil
			}
			return w.batch.Walk(from, pass)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
