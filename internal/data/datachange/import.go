package datachange

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/compact"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/importer"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// matcher turns the rows of an import into steps.
type matcher struct {
	object     string
	matchOn    []string
	clearEmpty bool
	// key is nil if every row is a new record.
	key *records.MatchKey
	// firstRow has the number of the first row with each key, by the key's digest.
	firstRow compact.Digests
}

// imported returns the steps of an import.
func (s *Service) imported(ctx context.Context, p *auth.Principal, in DraftInput, drafted *plan) (Source, error) {
	m := &matcher{object: in.ObjectName, matchOn: in.MatchOn, clearEmpty: in.ClearEmpty}
	err := s.data.Read(ctx, p, false, func(session *records.Session) error {
		if err := m.prepare(session, in); err != nil {
			return err
		}
		drafted.Object, drafted.Key = session.Live.Object(m.object).ID, m.key
		return nil
	})
	if err != nil {
		return nil, err
	}
	rows, err := s.rowsOf(ctx, p, in, drafted)
	if err != nil {
		return nil, err
	}
	return func(yield func(Batch, error) bool) {
		var some []importer.Row
		room := maxBatchBytes
		for row, err := range rows {
			if err != nil {
				yield(nil, err)
				return
			}
			some, room = append(some, row), value.Remaining(row.Values, room)
			if len(some) == BatchSize || room < 0 {
				if !yield(m.batch(some), nil) {
					return
				}
				some, room = nil, maxBatchBytes
			}
		}
		if some != nil {
			yield(m.batch(some), nil)
		}
	}, nil
}

// maxBatchBytes ends a batch of long rows early.
const maxBatchBytes = 4 << 20

func (m *matcher) batch(rows []importer.Row) Batch {
	return func(session *records.Session, try func(Step) error) error { return m.propose(session, rows, try) }
}

// prepare refuses an import of which no row could succeed.
func (m *matcher) prepare(session *records.Session, in DraftInput) error {
	err := session.RequireWrite(m.object, records.Create)
	if len(m.matchOn) > 0 {
		if err != nil {
			err = session.RequireWrite(m.object, records.Update)
		}
		if err == nil {
			m.key, err = records.NewMatchKey(session, m.object, m.matchOn, "matchOn")
		}
	}
	if err != nil || in.FromPage {
		return err
	}
	if m.key != nil {
		err = cmp.Or(session.RequireAPI(m.object, "list"), session.RequireAPI(m.object, "update"))
	}
	return cmp.Or(err, session.RequireAPI(m.object, "create"))
}

func (m *matcher) propose(session *records.Session, rows []importer.Row, try func(Step) error) error {
	matches, err := m.match(session, rows)
	if err != nil {
		return err
	}
	for i, row := range rows {
		step, err := m.stepFor(session, row, matches[i])
		if err == nil {
			err = try(step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *matcher) match(session *records.Session, rows []importer.Row) ([]records.Match, error) {
	if m.key == nil {
		return make([]records.Match, len(rows)), nil
	}
	values := make([]map[string]any, len(rows))
	for i, row := range rows {
		values[i] = row.Values
	}
	matches, err := m.key.Find(session, values)
	var ids []string
	for _, match := range matches {
		if match.ID != "" {
			ids = append(ids, match.ID)
		}
	}
	if err == nil {
		err = session.ReadAhead(m.object, ids)
	}
	return matches, err
}

func (m *matcher) stepFor(session *records.Session, row importer.Row, match records.Match) (Step, error) {
	step := Step{Op: records.Create, Object: m.object, ID: row.NewID, Row: row.Number, Values: make(map[string]any, len(row.Values))}
	var record *records.Record
	if match.ID != "" && match.ID != records.Several {
		step.Op, step.ID = records.Update, match.ID
		var err error
		if record, err = session.Get(m.object, step.ID); err == nil {
			row.KeepStored(record)
		} else if !isRefusal(err) { // otherwise, trying the step finds that the record is gone
			return step, err
		}
	}
	step.Problems = row.Problems
	if refusal := m.checkMatch(row, match); refusal != "" && len(step.Problems) == 0 {
		step.Problems = problem.List{problem.New(problem.Invalid, problem.Path(m.matchOn[0]), "%s", refusal)}
	}
	for name, v := range row.Values {
		switch {
		case step.Op == records.Update && slices.Contains(m.matchOn, name):
		case !isEmpty(v):
			step.Values[name] = v
		case step.Op == records.Update && m.clearEmpty:
			step.Values[name] = nil
		}
	}
	if record == nil || len(step.Problems) > 0 {
		return step, nil
	}
	// The row is only for this record for as long as the record has the row's key.
	watched := step.Inputs.Watch(record)
	for _, name := range m.matchOn {
		watched.Field(name)
	}
	return step, nil
}

// checkMatch says why a row has no one record to go to, or returns "".
func (m *matcher) checkMatch(row importer.Row, match records.Match) string {
	if match.Key == nil {
		return ""
	}
	switch first := m.firstRow.Add(match.Key.Digest(), row.Number); {
	case first != row.Number:
		return fmt.Sprintf("row %d has the same values to match by; keep one of the two rows", first)
	case match.ID == records.Several:
		return "several records match this row; match by fields that tell them apart"
	case match.ID == "" && slices.Contains(m.matchOn, metadata.ID):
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
