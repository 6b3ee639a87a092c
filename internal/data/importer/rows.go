package importer

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Row is a row of an import.
type Row struct {
	// Number is the one that a spreadsheet shows.
	Number int
	// NewID, if set, is the id that the row's record must get if it is created, since other rows point to it.
	NewID string
	// Values are by field name, as a write takes them. An empty cell is nil.
	Values map[string]any
	// Problems refuse the row. Their paths are field names.
	Problems problem.List

	unfound []unfound
}

var errStopped = errors.New("importer: the caller wants no more rows")

// Rows yields the rows of a surveyed file that has no Problems. A row comes after any row whose
// record it points to. No transaction may be open while a row is asked for.
func (s *Service) Rows(ctx context.Context, p *auth.Principal, v *Survey) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		err := s.readRows(ctx, p, v, func(row Row) error {
			if !yield(row, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(Row{}, err)
		}
	}
}

func (s *Service) readRows(ctx context.Context, p *auth.Principal, v *Survey, emit func(Row) error) error {
	t, err := s.open(ctx, p, v.Source(), nil)
	if err != nil {
		return err
	}
	defer t.close()
	if err := s.records.Read(ctx, p, false, v.references.findStored); err != nil {
		return err
	}
	if own := v.references.missingIn(v.destination.def.Name); own != nil {
		if err := t.each(ctx, func(row sheet.Row) error { own.offerRow(v.Columns, row); return nil }); err != nil {
			return err
		}
	}
	order := newParentsFirst(emit)
	err = t.eachWithAsides(ctx, func(cells sheet.Row, what aside) error {
		row := v.read(cells, what)
		parents := v.references.resolve(&row)
		return order.add(row, parents)
	})
	if err != nil {
		return err
	}
	return order.finish()
}

// Source returns the place of the surveyed table, with nothing left to be found again.
func (v *Survey) Source() Source {
	source := v.request.Source
	source.Sheet, source.HeaderRow = v.Sheet, v.HeaderRow
	return source
}

// read parses a row's cells. A reference is still the text that names its record.
func (v *Survey) read(cells sheet.Row, what aside) Row {
	row := Row{Number: cells.Number, Values: make(map[string]any, len(v.Columns))}
	for i, cell := range cells.Cells {
		if (i >= len(v.Columns) || v.Columns[i].Header == "") && !cell.IsEmpty() {
			row.Problems.Add(problem.Invalid, "", "%s is in column %s, which has no header; if a cell before it holds the separator, put that cell in quotes",
				problem.Quote(cell.Text), sheet.ColumnName(i))
			return row
		}
	}
	if what != "" {
		row.Problems.Add(problem.Invalid, "", "this row looks like %s; remove it, or if it is a record, move it up among the others", what)
		return row
	}
	for i, c := range v.Columns {
		if c.Field == nil {
			continue
		}
		var err error
		if row.Values[c.Field.Name], err = parse(c.Field, cells.Cell(i), v.conventions); err != nil {
			row.refuse(c.Field, problem.WordsOf(err))
		}
	}
	return row
}

func (r *Row) refuse(f *metadata.Field, why problem.Term) {
	r.Values[f.Name] = nil
	r.Problems = append(r.Problems, problem.New(problem.Invalid, problem.Path(f.Name), "%s", why).About(Label(f)))
}

func parse(f *metadata.Field, cell sheet.Cell, c notation.Conventions) (any, error) {
	switch {
	case cell.IsEmpty():
		return nil, nil
	case cell.Kind == sheet.Error:
		return nil, fmt.Errorf("the cell holds %s; mend the formula, or type a value", cell.Text)
	case cell.Kind != sheet.Text:
		c.Decimal = "."
	}
	return f.Parse(shown(cell), c)
}

// shown is a cell's value as a person would type it.
func shown(cell sheet.Cell) string {
	switch cell.Kind {
	case sheet.Percent:
		if fraction, err := decimal.NewFromString(cell.Text); err == nil {
			return fraction.Shift(2).String() + "%"
		}
	case sheet.DateTime:
		return strings.Replace(cell.Text, "T", " ", 1)
	}
	return cell.Text
}

// isReadable reports whether a text was read, or would be once a question is answered.
func isReadable(err error) bool {
	_, unclear := errors.AsType[*notation.UnclearError](err)
	return err == nil || unclear
}
