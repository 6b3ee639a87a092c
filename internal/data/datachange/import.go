package datachange

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Rows supplies the rows of an import, a batch at a time. It runs outside any transaction.
type Rows = iter.Seq2[RowBatch, error]

// RowBatch returns about BatchSize rows. It runs in a transaction as the drafter, and may run twice.
type RowBatch func(s *records.Session) ([]Row, error)

// Row is a record to import.
type Row struct {
	// Number is what the row is called in its file, or in a list its position from 1.
	Number int
	// NewID, if set, is the id of the record that the row creates, so that other rows can point to it.
	NewID string
	// Values are by field, as create_record takes them. An empty cell is nil.
	Values map[string]any
	// Problems refuse the row.
	Problems problem.List
}

// rowsOf returns the rows that the arguments give.
func rowsOf(in DraftInput) (Rows, error) {
	if len(in.Rows) > MaxSteps {
		return nil, errTooMany
	}
	return func(yield func(RowBatch, error) bool) {
		for first := 0; first < len(in.Rows); first += BatchSize {
			rows := make([]Row, min(BatchSize, len(in.Rows)-first))
			for i := range rows {
				rows[i] = Row{Number: first + i + 1, Values: decodeValues(in.Rows[first+i])}
			}
			if !yield(func(*records.Session) ([]Row, error) { return rows, nil }, nil) {
				return
			}
		}
	}, nil
}

// importer turns rows into steps.
type importer struct {
	object     string
	matchOn    []string
	clearEmpty bool
	// key is nil if every row is a new record.
	key *records.MatchKey
	// firstRow has the number of the first row with each key, by the key's digest.
	firstRow map[uint64]int32
}

// imported returns the steps of an import.
func (s *Service) imported(ctx context.Context, p *auth.Principal, in DraftInput, drafted *plan) (Source, error) {
	im := &importer{object: in.ObjectName, matchOn: in.MatchOn, clearEmpty: in.ClearEmpty, firstRow: map[uint64]int32{}}
	err := s.data.Read(ctx, p, false, func(session *records.Session) error {
		if err := im.prepare(session, in); err != nil {
			return err
		}
		drafted.Object, drafted.Key = session.Live.Object(im.object).ID, im.key
		return nil
	})
	if err != nil {
		return nil, err
	}
	rows, err := rowsOf(in)
	if err != nil {
		return nil, err
	}
	return func(yield func(Batch, error) bool) {
		for some, err := range rows {
			if !yield(func(session *records.Session, try func(Step) error) error { return im.propose(session, some, try) }, err) {
				return
			}
		}
	}, nil
}

// prepare refuses an import of which no row could succeed.
func (im *importer) prepare(session *records.Session, in DraftInput) error {
	err := session.RequireWrite(im.object, records.Create)
	if len(im.matchOn) > 0 {
		if err != nil {
			err = session.RequireWrite(im.object, records.Update)
		}
		if err == nil {
			im.key, err = records.NewMatchKey(session, im.object, im.matchOn, "matchOn")
		}
	}
	if err != nil || in.FromPage {
		return err
	}
	if im.key != nil {
		err = cmp.Or(session.RequireAPI(im.object, "list"), session.RequireAPI(im.object, "update"))
	}
	return cmp.Or(err, session.RequireAPI(im.object, "create"))
}

func (im *importer) propose(session *records.Session, batch RowBatch, try func(Step) error) error {
	rows, err := batch(session)
	if err != nil {
		return err
	}
	matches, err := im.match(session, rows)
	if err != nil {
		return err
	}
	for i, row := range rows {
		step, err := im.stepFor(session, row, matches[i])
		if err == nil {
			err = try(step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) match(session *records.Session, rows []Row) ([]records.Match, error) {
	if im.key == nil {
		return make([]records.Match, len(rows)), nil
	}
	values := make([]map[string]any, len(rows))
	for i, row := range rows {
		values[i] = row.Values
	}
	matches, err := im.key.Find(session, values)
	var ids []string
	for _, match := range matches {
		if match.ID != "" {
			ids = append(ids, match.ID)
		}
	}
	if err == nil {
		err = session.ReadAhead(im.object, ids)
	}
	return matches, err
}

func (im *importer) stepFor(session *records.Session, row Row, match records.Match) (Step, error) {
	step := Step{Op: records.Create, Object: im.object, ID: row.NewID, Row: row.Number, Problems: row.Problems, Values: make(map[string]any, len(row.Values))}
	if match.ID != "" && match.ID != records.Several {
		step.Op, step.ID = records.Update, match.ID
	}
	if refusal := im.checkMatch(row, match); refusal != "" && len(step.Problems) == 0 {
		step.Problems = problem.List{problem.New(problem.Invalid, problem.Path(im.matchOn[0]), "%s", refusal)}
	}
	for name, v := range row.Values {
		switch {
		case step.Op == records.Update && slices.Contains(im.matchOn, name):
		case !isEmpty(v):
			step.Values[name] = v
		case step.Op == records.Update && im.clearEmpty:
			step.Values[name] = nil
		}
	}
	if step.Op == records.Create || len(step.Problems) > 0 {
		return step, nil
	}
	// The row is only for this record for as long as the record has the row's key.
	record, err := session.Get(im.object, step.ID)
	if err != nil {
		if isRefusal(err) { // trying the step finds that the record is gone
			err = nil
		}
		return step, err
	}
	watched := step.Inputs.Watch(record)
	for _, name := range im.matchOn {
		watched.Field(name)
	}
	return step, nil
}

// checkMatch says why a row has no one record to go to, or returns "".
func (im *importer) checkMatch(row Row, match records.Match) string {
	if match.Key == nil {
		return ""
	}
	first, seen := im.firstRow[match.Key.Digest()]
	if !seen {
		im.firstRow[match.Key.Digest()] = int32(row.Number)
	}
	switch {
	case seen && int(first) != row.Number:
		return fmt.Sprintf("row %d has the same values to match by; keep one of the two rows", first)
	case match.ID == records.Several:
		return "several records match this row; match by fields that tell them apart"
	case match.ID == "" && slices.Contains(im.matchOn, metadata.ID):
		return "no record that you may see has this id; leave the id empty to create a record"
	}
	return ""
}

func isEmpty(v any) bool {
	switch v := v.(type) {
	case string:
		return strings.TrimSpace(v) == ""
	case []any:
		return len(v) == 0
	}
	return v == nil
}
