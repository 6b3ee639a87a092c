package flow

import (
	"bytes"
	"fmt"
	"slices"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/flow/internal/timeid"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/store"
)

// This file removes what runs have copied from data that an admin has erased or purged.

// quote notes that values of a record have been read into the run.
func (g *segment) quote(id string) {
	if id != g.RecordID {
		g.Quoted.Add(id)
	}
}

// keepsNothing reports whether a node only passes on or tests what it reads, and leaves none of it in a variable.
func keepsNothing(step flowplan.Step) bool {
	switch step := step.(type) {
	case *flowplan.Decision, *flowplan.Notify, *flowplan.UpdateRecord, *flowplan.DeleteRecord, *flowplan.CreateRecord, *flowplan.GetRecord:
		return true
	case *flowplan.HTTP:
		return step.Durable
	}
	return false
}

// sources says what the run's texts and variables may have been copied from.
func (e *entry) sources() history.Sources {
	s := history.Sources{Objects: e.Objects, Quoted: e.Quoted}
	if e.Object != "" {
		s.Objects, s.IDs = append(slices.Clip(s.Objects), e.Object), append(slices.Clip(s.IDs), e.RecordID)
	}
	return s
}

// Copies implements history.Copies for runs, approvals, notifications, and the mails and calls that are not sent yet.
func (s *Service) Copies(gone *history.Gone) []store.Pass {
	runs := store.Pass{Prefix: runLog.Key(), Visit: func(tx store.Writer, key, raw []byte) error {
		e := &entry{ID: string(key[len(runLog) : len(key)-1])}
		if err := json.Unmarshal(raw, e); err != nil || !gone.MayBeIn(e.sources(), timeid.Time(e.ID)) {
			return err
		}
		return s.forgetInRun(tx, e.ID, gone)
	}}
	queued := s.deliveries.Pass(func(tx store.Writer, id string, d *delivery) error {
		if d.Log == nil || !gone.MayBeIn(d.Log.sources(), timeid.Time(id)) {
			return nil
		}
		return s.deliveries.Cancel(tx, id)
	})
	passes := []store.Pass{runs, queued, notify.Copies(gone), approval.Copies(gone)}
	for _, space := range []store.Space{states, longLists, aside} {
		passes = append(passes, store.Pass{Prefix: space.Key(), Visit: func(tx store.Writer, key, raw []byte) error {
			return s.forgetValues(tx, space, key, raw, gone)
		}})
	}
	return passes
}

// forgetInRun cancels a run that may hold a copy in its variables, and clears the texts and the
// checkpoint of one that has ended.
func (s *Service) forgetInRun(tx store.Writer, id string, gone *history.Gone) error {
	// The run is read again, because the cancelling of another may have changed it.
	run, err := findParked(tx, id)
	if err != nil {
		return err
	}
	if run != nil {
		if mayHold, err := run.mayHold(tx, gone); !mayHold || err != nil {
			return err
		}
		live, err := s.txn.Catalogs.Live(tx)
		if err != nil {
			return err
		}
		run.entry.clearTexts()
		return s.cancel(s.txn.Data.Session(tx, live, live, records.Actor{}), run, "an admin erased data that it had read")
	}
	e, err := findEntry(tx, id)
	if e == nil {
		return err
	}
	if e.Retryable {
		run, err := loadState(tx, e)
		if err != nil {
			return err
		}
		mayHold, err := run.mayHold(tx, gone)
		if err == nil && (mayHold || run.saved.Restart.Delivery != nil) {
			err = s.dropFailure(tx, e)
		}
		if err != nil {
			return err
		}
	}
	e.clearTexts()
	return s.log(tx, e, time.Unix(e.At, 0))
}

// mayHold is false if only a field is gone, which none of the run's flows mentions.
func (p *parked) mayHold(tx store.Reader, gone *history.Gone) (bool, error) {
	if len(gone.Slots) == 0 {
		return true, nil
	}
	for _, f := range p.saved.Frames {
		if f.Call == nil {
			continue
		}
		definition, err := tx.Get(versions.Key(f.Call.Flow, f.Call.Digest))
		if err != nil || slices.ContainsFunc(gone.Fields, func(name string) bool { return mentions(definition, name) }) {
			return true, err
		}
	}
	return false, nil
}

// mentions reports whether a definition has a name as a whole word.
func mentions(definition []byte, name string) bool {
	isSeparator := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range bytes.FieldsFuncSeq(definition, isSeparator) {
		if string(word) == name {
			return true
		}
	}
	return false
}

// clearTexts removes all that may quote a record.
func (e *entry) clearTexts() {
	const erased = "the details were erased"
	if e.Error != "" {
		e.Error, e.PlainError = erased, ""
	}
	e.Message, e.Output = "", nil
	for i := range e.Steps {
		step := &e.Steps[i]
		if step.PlainError, step.Note = "", ""; step.Error != "" {
			step.Error = erased
		}
	}
}

// forgetValues removes what is gone from the records that a waiting run has stored with their values.
func (s *Service) forgetValues(tx store.Writer, space store.Space, key, raw []byte, gone *history.Gone) error {
	if len(gone.Slots) == 0 {
		// The key of a record that the run has deleted ends with its object and its id; see lostKey.
		parts := bytes.Split(bytes.TrimSuffix(key, []byte{0}), []byte{0})
		if space == aside && len(parts) == 4 && (gone.HasID(string(parts[3])) || string(parts[2]) == gone.Object) {
			tx.Delete(key)
		}
		return nil
	}
	id := fmt.Sprintf("#%d.%d", gone.ObjectID, gone.Key)
	// After a conversion the same id stands for the new values. Each of the keys begins with an id that tells its time.
	isNewer := gone.Converted && timeid.Time(string(key[len(space):])).After(gone.RemovedAt)
	if isNewer || !bytes.Contains(raw, []byte(`"`+id+`":`)) {
		return nil
	}
	stored, err := value.Decode(raw)
	if err != nil {
		return err
	}
	if space == longLists {
		s.lists.take(string(key[len(space) : len(key)-1]))
	}
	tx.Put(key, value.AppendJSON(nil, replaceIn(stored, func(v any) any {
		if members, isObject := v.(map[string]any); isObject {
			delete(members, id)
		}
		return nil
	})))
	return nil
}
