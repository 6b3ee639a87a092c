package importer

import (
	"context"
	"io"
	"slices"

	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// WriteRefused writes those rows of a file that have a reason, as they were, with the reason in a last column. An
// import passes over that column, so the sheet can be mended and loaded again. begin is called once the file is open.
func (s *Service) WriteRefused(ctx context.Context, p *auth.Principal, source Source, format sheet.Format, reasons map[int]string, begin func() io.Writer) error {
	t, err := s.open(ctx, p, source, nil)
	if err != nil {
		return err
	}
	defer t.close()
	header, at := t.Header, slices.Index(t.Header, reasonHeader)
	if at < 0 {
		header, at = append(slices.Clone(header), reasonHeader), len(header)
	}
	return sheet.Write(begin(), format, "Refused rows", header, func(write func([]sheet.Cell) error) error {
		return t.each(ctx, func(row sheet.Row) error {
			reason, isRefused := reasons[row.Number]
			if !isRefused {
				return nil
			}
			cells := make([]sheet.Cell, len(header))
			fitted := copy(cells[:len(t.Header)], row.Cells)
			cells[at] = sheet.Cell{Text: reason}
			return write(append(cells, row.Cells[fitted:]...))
		})
	})
}
