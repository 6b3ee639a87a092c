// Package exporter writes records and reports as CSV or XLSX, under the reader's rights and in
// the words that an import reads.
package exporter

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Each transaction reads one batch, so a slow download holds nothing in the store.
const (
	batchRows  = 1000
	batchBytes = 2 << 20
)

// Formats are those that an export can have.
var Formats = []sheet.Format{sheet.XLSX, sheet.CSV}

// Service is the package's entry point.
type Service struct {
	records   *records.Service
	access    *auth.Service
	publicURL string
}

// New returns the service.
func New(data *records.Service, access *auth.Service, publicURL string) *Service {
	return &Service{records: data, access: access, publicURL: publicURL}
}

// Sheet is an export that is ready to be written, once.
type Sheet struct {
	// FileName has the title, the day and the extension.
	FileName string
	Format   sheet.Format
	// Rows is how many there were when the export began.
	Rows int

	title  string
	header []string
	rows   func(write func([]sheet.Cell) error) error
}

func newSheet(title string, format sheet.Format, now time.Time, rows int) (*Sheet, error) {
	switch {
	case !slices.Contains(Formats, format):
		return nil, problem.Refuse(problem.Invalid, "format", `give "csv" or "xlsx"`)
	case format == sheet.XLSX && rows >= sheet.MaxRows:
		return nil, problem.Refuse(problem.TooLarge, "format", "these are %d rows, and a workbook holds %d below its header; choose CSV, or fewer records", rows, sheet.MaxRows-1)
	}
	words := strings.FieldsFunc(strings.ToLower(problem.Shorten(title, 100)), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.N) })
	name := strings.Join(append(words, now.Format(time.DateOnly)), "-") + "." + string(format)
	return &Sheet{FileName: name, Format: format, Rows: rows, title: title}, nil
}

// Write writes the file. No transaction may be open. After an error, what was written is incomplete.
func (s *Sheet) Write(w io.Writer) error { return sheet.Write(w, s.Format, s.title, s.header, s.rows) }

// Selection is the records and fields to export.
type Selection struct {
	Object  string
	Format  sheet.Format
	Where   *filter.Filter
	OrderBy []records.Order
	// Fields are names, or paths through lookups. None means all.
	Fields []string

	forAPI bool
}

// Select settles which records an export has, and their order. Times are in the session's viewer's zone.
// The sheet reads the records later, as the same user and for as long as ctx lasts.
func (s *Service) Select(ctx context.Context, session *records.Session, in Selection) (*Sheet, error) {
	if err := session.RequireRead(in.Object); err != nil {
		return nil, err
	}
	now := session.ViewerNow()
	t, err := newTable(session, in.Object, in.Fields)
	if err != nil {
		return nil, err
	}
	t.forAPI = in.forAPI
	// Binding it once keeps "today" the same for all batches.
	if t.where, err = in.Where.Bind(&filter.Env{Env: expr.Env{Now: now}, User: session.Rights().User()}); err != nil {
		return nil, err
	}
	listing, err := session.List(in.Object, t.where, in.OrderBy)
	if err != nil {
		return nil, err
	}
	def := session.Catalog.Objects().Object(in.Object)
	out, err := newSheet(cmp.Or(string(def.PluralLabel), string(def.Label), plain.Name(in.Object)), in.Format, now, listing.Len())
	if err != nil {
		return nil, err
	}
	for _, c := range t.columns {
		out.header = append(out.header, c.header)
	}
	p := session.Actor.User
	out.rows = func(write func([]sheet.Cell) error) error {
		for listing.Len() > 0 {
			ids := listing.Take(batchRows, batchBytes)
			var cells []sheet.Cell
			err := s.records.Read(ctx, p, false, func(session *records.Session) (err error) {
				session.Viewer = now.Location()
				cells, err = t.read(session, ids)
				return err
			})
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			for row := range slices.Chunk(cells, len(t.columns)) {
				if err := write(row); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return out, nil
}
