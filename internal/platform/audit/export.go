package audit

import (
	"context"
	"encoding/csv"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/store"
)

// Format is a file format for export; its value is also the file's extension.
type Format string

// The formats.
const (
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
)

// ContentType is the format's media type.
func (f Format) ContentType() string {
	if f == CSV {
		return "text/csv; charset=utf-8"
	}
	return "application/x-ndjson"
}

// Export writes every event that matches, newest first, with its time in the query's zone.
// It writes nothing if it refuses the query, and holds no transaction while it waits for w.
func Export(ctx context.Context, db store.Store, q Query, format Format, w io.Writer) error {
	if format != JSONLines && format != CSV {
		return problem.Refuse(problem.Invalid, "format", "unknown format %s; use jsonl or csv", problem.Quote(string(format)))
	}
	q.Limit = maxLimit
	for first := true; first || q.Cursor != ""; first = false {
		var page *Page
		err := db.View(ctx, func(tx store.Reader) (err error) {
			page, err = List(tx, q)
			return err
		})
		if err != nil {
			return err
		}
		zone, _ := value.Zone(q.Timezone) // List has checked it
		for i := range page.Events {
			page.Events[i].Time = page.Events[i].Time.In(zone)
		}
		if format == CSV {
			err = writeCSV(w, page.Events, first)
		} else {
			err = writeLines(w, page.Events)
		}
		if err != nil {
			return err
		}
		q.Cursor = page.NextCursor
	}
	return nil
}

func writeLines(w io.Writer, page []Event) error {
	var lines []byte
	for i := range page {
		line, err := json.Marshal(&page[i])
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	_, err := w.Write(lines)
	return err
}

func writeCSV(w io.Writer, page []Event, withHeader bool) error {
	var rows [][]string
	if withHeader {
		rows = append(rows, []string{"time", "action", "userId", "principalKind", "client", "type", "name", "detail"})
	}
	for _, e := range page {
		rows = append(rows, []string{
			e.Time.Format(time.RFC3339Nano), string(e.Action), e.UserID, e.PrincipalKind,
			asText(e.Client), asText(e.Type), asText(e.Name), asText(e.Detail),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// asText keeps a spreadsheet from running a cell as a formula.
func asText(cell string) string {
	if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r\n") == 0 {
		return "'" + cell
	}
	return cell
}
