package audit_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

var noon = time.Date(2027, 3, 10, 12, 0, 0, 0, time.UTC)

func logOf(t *testing.T, events ...audit.Event) store.Store {
	t.Helper()
	db := storetest.Open(t)
	err := db.Update(t.Context(), func(tx store.Writer) (err error) {
		for _, e := range events {
			err = errors.Join(err, audit.Append(tx, e))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return db
}

// names follows the cursor to the end of the list.
func names(t *testing.T, db store.Store, q audit.Query) (found []string, err error) {
	err = db.View(t.Context(), func(tx store.Reader) error {
		for {
			page, err := audit.List(tx, q)
			if err != nil {
				return err
			}
			for _, e := range page.Events {
				found = append(found, e.Name)
			}
			if q.Cursor = page.NextCursor; q.Cursor == "" {
				return nil
			}
		}
	})
	return found, err
}

func TestListFiltersAndPagesNewestFirst(t *testing.T) {
	db := logOf(t,
		audit.Event{Time: noon.AddDate(0, 0, -1), Action: audit.Login, UserID: "u1", PrincipalKind: "human", Name: "a"},
		audit.Event{Time: noon, Action: audit.DraftWrite, UserID: "u1", PrincipalKind: "agent", Client: "ci", Type: "flow", Name: "b"},
		audit.Event{Time: noon, Action: audit.DraftDiscard, UserID: "u2", PrincipalKind: "human", Type: "flow", Name: "c"},
		audit.Event{Time: noon, Action: audit.LoginFailed, UserID: "u2", PrincipalKind: "human", Name: "d"},
		audit.Event{Time: noon.AddDate(0, 0, 1), Action: audit.Publish, UserID: "u1", PrincipalKind: "human", Name: "e"},
	)
	for _, test := range []struct {
		query audit.Query
		want  string
	}{
		{audit.Query{}, "edcba"},
		{audit.Query{Action: "draft"}, "cb"},
		{audit.Query{Action: "draft.write"}, "b"},
		{audit.Query{Action: "login"}, "a"},
		{audit.Query{UserID: "u1", PrincipalKind: "human"}, "ea"},
		{audit.Query{Client: "ci"}, "b"},
		{audit.Query{Type: "flow", Name: "c"}, "c"},
		{audit.Query{Since: "2027-03-10", Until: "2027-03-10"}, "dcb"},
		{audit.Query{Until: "2027-03-10T13:00:00+01:00"}, "dcba"},
		{audit.Query{Since: "2027-03-10T12:00:01Z"}, "e"},
		{audit.Query{Since: "2027-03-11", Until: "2027-03-09"}, ""},
	} {
		for _, test.query.Limit = range []int{0, 1, 2} {
			if got, err := names(t, db, test.query); err != nil || strings.Join(got, "") != test.want {
				t.Errorf("%+v: got %v, %v; want %s", test.query, got, err, test.want)
			}
		}
	}
}

func TestBadQueryNamesEachMistake(t *testing.T) {
	_, err := names(t, logOf(t), audit.Query{Action: "pubish", Since: "yesterday", Cursor: "YXU"})
	for _, want := range []string{`did you mean "publish"`, "since: ", "cursor: "} {
		if problem.CodeOf(err) != problem.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestExportHoldsEveryEventOnce(t *testing.T) {
	events := make([]audit.Event, 2500)
	for i := range events {
		events[i] = audit.Event{Time: noon, Action: audit.RecordCreate, Name: strconv.Itoa(i), Detail: "two\nlines"}
	}
	db := logOf(t, events...)
	var lines, table bytes.Buffer
	if err := errors.Join(
		audit.Export(t.Context(), db, audit.Query{}, audit.JSONLines, &lines),
		audit.Export(t.Context(), db, audit.Query{}, audit.CSV, &table),
	); err != nil {
		t.Fatal(err)
	}
	var exported []audit.Event
	for line := range bytes.Lines(lines.Bytes()) {
		var e audit.Event
		if err := json.Unmarshal(line, &e); err != nil {
			t.Fatal(err)
		}
		exported = append(exported, e)
	}
	if slices.Reverse(exported); !slices.Equal(exported, events) {
		t.Errorf("JSON lines hold %d events, or not in order", len(exported))
	}
	if rows, err := csv.NewReader(&table).ReadAll(); err != nil || len(rows) != len(events)+1 {
		t.Errorf("CSV has %d rows, %v", len(rows), err)
	}
}

func TestCSVCellsAreNeverFormulas(t *testing.T) {
	for _, text := range []string{"=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "  =1"} {
		db := logOf(t, audit.Event{Time: noon, Client: text, Type: text, Name: text, Detail: text})
		var table bytes.Buffer
		if err := audit.Export(t.Context(), db, audit.Query{}, audit.CSV, &table); err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(&table).ReadAll()
		if err != nil || !slices.Equal(rows[1][4:], slices.Repeat([]string{"'" + text}, 4)) {
			t.Errorf("%q became %q, %v", text, rows, err)
		}
	}
}
