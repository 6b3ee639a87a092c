// Package importer turns an uploaded sheet into the rows of a data change. It matches columns
// to fields, lets the whole file settle how it writes dates and numbers, asks about what
// the file leaves open, and finds the records that its cells name. It writes nothing.
package importer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// maxColumns is more than an object has fields.
const maxColumns = 1000

// Service is the package's entry point.
type Service struct {
	records *records.Service
	files   *files.Service
}

// New returns the service.
func New(data *records.Service, uploads *files.Service) *Service {
	return &Service{records: data, files: uploads}
}

// Source says where in a file the table is.
type Source struct {
	FileID    string `json:"fileId,omitzero" jsonschema_description:"An uploaded CSV, TSV or XLSX file."`
	Sheet     string `json:"sheet,omitzero"`
	Encoding  string `json:"encoding,omitzero" jsonschema_description:"Such as windows-1252; UTF-8 by default."`
	HeaderRow int    `json:"headerRow,omitzero" jsonschema:"minimum=1" jsonschema_description:"Found by default."`
}

// Options say how to import a file.
type Options struct {
	Source
	// Columns holds a field's name for a header, or "" to leave the column out.
	Columns   Mapping `json:"columns,omitzero" jsonschema_description:"{header: field, or null to leave it out}, where a header is no field's name or label."`
	DateOrder string  `json:"dateOrder,omitzero" jsonschema:"enum=dmy,enum=mdy"`
	Decimal   string  `json:"decimal,omitzero" jsonschema_description:"The decimal separator: . or ,"`
	Century   int     `json:"century,omitzero" jsonschema:"minimum=1000,maximum=9000" jsonschema_description:"The earliest year that two digits can mean, such as 1950."`
	Timezone  string  `json:"timezone,omitzero" jsonschema_description:"For times that name none; the deployment's by default."`
}

// table is an uploaded sheet that is open for reading.
type table struct {
	*sheet.Table
	file    *sheet.File
	content *files.Content
}

// open finds the table in a file that p may read. isKnown is as for sheet.File.Table.
func (s *Service) open(ctx context.Context, p *auth.Principal, source Source, isKnown func(string) bool) (*table, error) {
	if source.FileID == "" {
		return nil, problem.Refuse(problem.Invalid, "fileId", "%s", problem.Either("a file's id is needed; get one from request_upload", "choose a file"))
	}
	content, err := s.files.Open(ctx, p, source.FileID)
	if err != nil {
		return nil, err
	}
	t := &table{content: content}
	if t.file, err = sheet.Open(content, sheet.Options{Sheet: source.Sheet, Encoding: source.Encoding}); err == nil {
		t.Table, err = t.file.Table(source.HeaderRow, isKnown)
	}
	if err == nil && len(t.Header) > maxColumns {
		err = problem.Refuse(problem.TooLarge, "", "this file has more than %d columns; remove those that are not needed", maxColumns)
	}
	if err != nil {
		t.close()
		return nil, askEncoding(err)
	}
	return t, nil
}

// maxSheetsTried bounds the search for a table, since each try reads the workbook's shared texts again.
const maxSheetsTried = 10

// openKnown is like open. But if no sheet is named and the first has no known header, as a
// cover sheet has none, it takes the next that has one.
func (s *Service) openKnown(ctx context.Context, p *auth.Principal, source Source, isKnown func(string) bool) (*table, error) {
	first, err := s.open(ctx, p, source, isKnown)
	if err != nil || source.Sheet != "" || slices.ContainsFunc(first.Header, isKnown) {
		return first, err
	}
	later := first.file.Sheets[slices.Index(first.file.Sheets, first.file.Sheet)+1:]
	for _, source.Sheet = range later[:min(len(later), maxSheetsTried)] {
		t, err := s.open(ctx, p, source, isKnown)
		if err != nil {
			continue // it holds no table
		}
		if slices.ContainsFunc(t.Header, isKnown) {
			first.close()
			return t, nil
		}
		t.close()
	}
	return first, nil
}

// close ignores errors, since the file was only read.
func (t *table) close() {
	if t.file != nil {
		_ = t.file.Close()
	}
	_ = t.content.Close()
}

// each visits every row below the header, and stops at an error.
func (t *table) each(ctx context.Context, visit func(sheet.Row) error) error {
	for row, err := range t.Rows() {
		if err := cmp.Or(askEncoding(err), ctx.Err()); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

func askEncoding(err error) error {
	wrong, ok := errors.AsType[*sheet.EncodingError](err)
	if !ok {
		return err
	}
	return problem.Refuse(problem.Invalid, "encoding", "row %d is not UTF-8 text; %s", wrong.Row, problem.Either(
		"give the file's encoding, such as windows-1252, which Excel uses in Western Europe and the Americas, or save it as CSV UTF-8",
		"choose the file's encoding. Excel uses Windows-1252 in Western Europe and the Americas"))
}
