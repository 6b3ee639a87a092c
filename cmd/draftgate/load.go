package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/data/importer"
)

type loadCommand struct {
	File       string            `arg:"" help:"A CSV, TSV or XLSX file."`
	Object     string            `required:"" help:"The object whose records the rows are."`
	Server     remote            `embed:""`
	MatchOn    []string          `placeholder:"FIELD" help:"Update the record that has a row's values in these fields, else create one."`
	ClearEmpty bool              `help:"With --match-on, an empty cell clears the stored value."`
	Column     map[string]string `mapsep:"none" placeholder:"HEADER=FIELD" help:"The field of a column; HEADER= leaves the column out. May be repeated."`
	Sheet      string            `help:"The sheet of a workbook. By default the first."`
	HeaderRow  int               `placeholder:"N" help:"The row that names the columns. By default it is found."`
	Encoding   string            `help:"The encoding of a CSV or TSV file, such as windows-1252. By default UTF-8."`
	DateOrder  string            `placeholder:"dmy|mdy" help:"Whether the day or the month comes first, if the file does not show it."`
	Decimal    string            `placeholder:".|," help:"The decimal separator, if the file does not show it."`
	Century    int               `placeholder:"YEAR" help:"The earliest year that two digits can mean, such as 1950."`
	Timezone   string            `env:"-" help:"The zone of times that name none. By default the deployment's."`
	Refused    string            `placeholder:"FILE" help:"Write the refused rows with their reasons to this CSV or XLSX file."`
}

// loaded is what the command reads of a data change.
type loaded struct {
	ID        string               `json:"changeId"`
	Status    datachange.Status    `json:"status"`
	Counts    datachange.Counts    `json:"counts"`
	Problems  []datachange.Problem `json:"problems"`
	Notes     []string             `json:"notes"`
	ReviewURL string               `json:"reviewUrl"`
}

func (c loadCommand) Run(ctx context.Context) error {
	var change loaded
	err := waiting("Reading "+filepath.Base(c.File)+" on the server", func() error {
		fileID, err := c.upload(ctx)
		if err != nil {
			return err
		}
		return c.draft(ctx, fileID, &change)
	})
	if refused, ok := errors.AsType[*refusedError](err); ok {
		return fmt.Errorf("nothing was drafted:\n%s", inFlags(refused.Errors))
	} else if err != nil {
		return err
	}
	if _, err := os.Stdout.WriteString(change.report()); err != nil {
		return err
	}
	if change.Status != datachange.Drafted {
		return errors.New("nothing was drafted")
	}
	if c.Refused != "" && change.Counts.Refused > 0 {
		return c.saveRefused(ctx, change.ID)
	}
	return nil
}

func (c loadCommand) upload(ctx context.Context) (fileID string, err error) {
	content, err := os.Open(c.File)
	if err != nil {
		return "", err
	}
	defer func() { _ = content.Close() }()
	var file files.File
	err = c.Server.send(ctx, http.MethodPost, "/files?name="+url.QueryEscape(filepath.Base(c.File)), content, decodingInto(&file))
	return file.ID, err
}

func (c loadCommand) draft(ctx context.Context, fileID string, change *loaded) error {
	body, err := json.Marshal(datachange.DraftInput{
		Op: datachange.Import, ObjectName: c.Object, MatchOn: c.MatchOn, ClearEmpty: c.ClearEmpty,
		Options: importer.Options{
			Source:  importer.Source{FileID: fileID, Sheet: c.Sheet, Encoding: c.Encoding, HeaderRow: c.HeaderRow},
			Columns: c.Column, DateOrder: c.DateOrder, Decimal: c.Decimal, Century: c.Century, Timezone: c.Timezone,
		},
	})
	if err == nil {
		err = c.Server.call(ctx, http.MethodPost, "/data-changes", body, change)
	}
	for err == nil && change.Status == datachange.Drafting {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
		err = c.Server.call(ctx, http.MethodGet, "/data-changes/"+change.ID, nil, change)
	}
	return err
}

func (c loadCommand) saveRefused(ctx context.Context, changeID string) error {
	format := "csv"
	if strings.EqualFold(filepath.Ext(c.Refused), ".xlsx") {
		format = "xlsx"
	}
	return c.Server.send(ctx, http.MethodGet, "/data-changes/"+changeID+"/refused?format="+format, nil, func(body io.Reader) error {
		out, err := os.Create(c.Refused)
		if err != nil {
			return err
		}
		_, err = io.Copy(out, body)
		return errors.Join(err, out.Close())
	})
}

// loadFlags are the flags that stand for the arguments which a refusal may name.
var loadFlags = map[string]string{
	"objectName": "--object", "matchOn": "--match-on", "columns": "--column", "sheet": "--sheet", "headerRow": "--header-row",
	"encoding": "--encoding", "dateOrder": "--date-order", "decimal": "--decimal", "century": "--century", "timezone": "--timezone",
}

// inFlags lists a refusal's messages, each under the flag that mends it.
func inFlags(messages []string) string {
	lines := make([]string, len(messages))
	for i, message := range messages {
		if end := strings.IndexAny(message, ".:"); end > 0 && loadFlags[message[:end]] != "" {
			message = loadFlags[message[:end]] + strings.Replace(message[end:end+1], ".", " ", 1) + message[end+1:]
		}
		lines[i] = "  " + strings.Map(printable, message)
	}
	if slices.ContainsFunc(messages, func(message string) bool { return strings.HasPrefix(message, "columns") }) {
		lines = append(lines, `Name a column's field with --column "HEADER=FIELD", or leave the column out with --column "HEADER=".`)
	}
	return strings.Join(lines, "\n")
}

func (change loaded) report() string {
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString(strings.Map(printable, fmt.Sprintf(format, args...)) + "\n")
	}
	for _, p := range change.Problems {
		if p.Row == 0 {
			line("%s", p.Message)
		} else {
			line("%s: %s", strings.TrimSuffix(fmt.Sprintf("row %d, %s", p.Row, p.Field), ", "), p.Message)
		}
	}
	for _, note := range change.Notes {
		line("note: %s", note)
	}
	if n := change.Counts; change.Status == datachange.Drafted {
		line("Drafted: %d to create, %d to update, %d unchanged, %d refused.", n.Create, n.Update, n.Unchanged, n.Refused)
		line("Nothing is saved until a person applies it at %s", change.ReviewURL)
	}
	return out.String()
}
