package records

import (
	"cmp"
	"context"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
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
				return caster{c.source.session}.surveyTitles(target, from, w.batch.Walk)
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
