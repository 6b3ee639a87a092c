package datachange

import (
	"context"
	"io"
	"iter"
	"path"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/importer"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// rowsOf returns the rows that the arguments give. For a file, it notes in the plan where they came from.
func (s *Service) rowsOf(ctx context.Context, p *auth.Principal, in DraftInput, drafted *plan) (iter.Seq2[importer.Row, error], error) {
	if in.FileID == "" {
		return s.listedRows(ctx, p, in)
	}
	survey, err := s.sheets.Survey(ctx, p, importer.Request{Object: in.ObjectName, MatchOn: in.MatchOn, Options: in.Options})
	switch {
	case err != nil:
		return nil, err
	case survey.Rows > MaxSteps:
		return nil, errTooMany
	case len(survey.Problems) > 0:
		return nil, survey.Problems.Err()
	}
	drafted.File = &ImportedFile{Name: survey.FileName, Source: survey.Source()}
	for _, warning := range survey.Warnings() {
		drafted.note(problem.Either(warning, warning))
	}
	return s.sheets.Rows(ctx, p, survey), nil
}

func (s *Service) listedRows(ctx context.Context, p *auth.Principal, in DraftInput) (iter.Seq2[importer.Row, error], error) {
	if len(in.Rows) > MaxSteps {
		return nil, errTooMany
	}
	rows := make([]importer.Row, len(in.Rows))
	for i, raw := range in.Rows {
		rows[i] = importer.Row{Number: i + 1, Values: decodeValues(raw)}
	}
	rows, err := s.sheets.Resolve(ctx, p, in.ObjectName, in.Options, rows)
	return func(yield func(importer.Row, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}, err
}

// ImportedFile is the file whose rows a change imports.
type ImportedFile struct {
	Name   string          `json:"name"`
	Source importer.Source `json:"source"`
}

// RefusedInput asks for the refused rows of an import.
type RefusedInput struct {
	GetInput
	// Format is by default that of the imported file.
	Format sheet.Format `json:"format,omitzero" jsonschema:"enum=csv,enum=xlsx"`
}

// WriteRefused writes the rows of an imported file that were refused or skipped, with their reasons, as a sheet to
// mend and load again. It calls begin with the sheet's name just before the first byte.
func (s *Service) WriteRefused(ctx context.Context, p *auth.Principal, in RefusedInput, begin func(name string, format sheet.Format) io.Writer) error {
	var file *ImportedFile
	err := s.read(ctx, p, in.ChangeID, func(_ *records.Session, found *plan) error {
		if file = found.File; file == nil || !found.hasSteps() || found.Status == Drafting {
			return problem.Refuse(problem.NotFound, "", "this change has no rows of a file to give; it is no import of a file, is not ready, or has expired")
		}
		return nil
	})
	if err != nil {
		return err
	}
	reasons, err := s.reasonsByRow(ctx, p, in.ChangeID)
	if err != nil {
		return err
	}
	if in.Format == "" {
		if in.Format = sheet.CSV; file.Source.Sheet != "" {
			in.Format = sheet.XLSX
		}
	}
	name := strings.TrimSuffix(strings.TrimSuffix(file.Name, path.Ext(file.Name)), "-refused") + "-refused." + string(in.Format)
	return s.sheets.WriteRefused(ctx, p, file.Source, in.Format, reasons, func() io.Writer { return begin(name, in.Format) })
}

func (s *Service) reasonsByRow(ctx context.Context, p *auth.Principal, id string) (map[int]string, error) {
	reasons := map[int]string{}
	for _, list := range []List{Refused, Skipped} {
		for offset := 0; ; offset += BatchSize {
			steps, err := s.Steps(ctx, p, id, list, offset, BatchSize)
			if err != nil {
				return nil, err
			}
			if len(steps) == 0 {
				break
			}
			for _, step := range steps {
				var words []string
				for _, reason := range step.Reasons {
					words = append(words, reason.Message.Person)
				}
				reasons[step.Row] = strings.Join(words, ". ")
			}
		}
	}
	return reasons, nil
}
