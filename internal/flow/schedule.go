package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// task is a job that needs no network.
type task struct {
	Kind string `json:"kind"`
	Flow string `json:"flow,omitzero"`
	// Due is the time for which a schedule fires. Late counts the consecutive firings that were already
	// overdue when they were queued.
	Due      time.Time `json:"due,omitzero"`
	Late     int       `json:"late,omitzero"`
	RecordID string    `json:"recordId,omitzero"`
	// First is set until a digest has fired once, or a schedule since it was published or changed.
	First bool `json:"first,omitzero"`
	// A digest counts the failures of one Version from Since on, apart from the run Last. A retry of all
	// failed runs has come as far as the run After, and ends with Last.
	Version string    `json:"version,omitzero"`
	Since   time.Time `json:"since,omitzero"`
	After   string    `json:"after,omitzero"`
	Last    string    `json:"last,omitzero"`
}

const (
	resumeTask   = "resume"   // ends the pause of the run whose id the job has
	scheduleTask = "schedule" // fires a flow's schedule
	chaseTask    = "chase"    // reminds of, or escalates, the approval whose id the job has
	sweptTask    = "swept"    // starts the run for a record that a sweep found
	digestTask   = "digest"   // tells the admins of a flow's later failures
	retryTask    = "retry"    // retries the next of a flow's failed runs
)

// maxCatchUp bounds the due times that are made up for after the server was down.
const maxCatchUp = 100

func scheduleID(flow string) string { return "schedule:" + flow }

func (s *Service) doTask(ctx context.Context, job *jobs.Job[task]) error {
	t := job.Payload
	var found *sweep
	if t.Kind == scheduleTask {
		// A sweep may read every record, so it does that before it takes the write lock.
		err := s.txn.View(ctx, func(tx store.Reader, live *catalog.Catalog) (err error) {
			found, err = s.sweep(tx, live, t)
			return err
		})
		if err != nil {
			return err
		}
	}
	return s.txn.Update(ctx, func(data *records.Session) error {
		if held, err := job.Finish(data.Tx); !held {
			return err
		}
		plan := scheduled(data.Catalog, t.Flow)
		switch {
		case t.Kind == resumeTask:
			return s.endPause(data, job.ID)
		case t.Kind == chaseTask:
			return s.chase(data, job.ID)
		case t.Kind == digestTask:
			return s.sendDigest(data, t)
		case t.Kind == retryTask:
			return s.retryNext(data, t)
		case plan == nil:
			return nil
		case t.Kind == sweptTask:
			return s.startSwept(data, plan, t.RecordID)
		}
		if err := s.scheduleAfter(data, plan, t); err != nil {
			return err
		}
		if plan.Trigger.Sweep != nil {
			return s.queueSwept(data, plan, found)
		}
		return s.newSegment(data).start(plan, bySchedule, subject{}, nil)
	})
}

// endPause resumes a run whose time has come.
func (s *Service) endPause(data *records.Session, id string) error {
	p, err := findParked(data.Tx, id)
	if p == nil {
		return err
	}
	if a, err := approval.Find(data.Tx, p.saved.Progress.Approval); err != nil {
		return err
	} else if a != nil {
		if err := a.Note(data, history.Note{What: "Time ran out for"}); err != nil {
			return err
		}
	}
	_, err = s.resume(data, p, func(g *segment, f *frame) error {
		switch reason := p.entry.WaitingFor; reason {
		case forTimer:
			return g.complete(f)
		case forRetry, forTurn:
			return g.goOn()
		default:
			failed := fault("nobody answered the %s in time", reason)
			failed.public = true
			return failed
		}
	})
	return err
}

func (s *Service) resumeByID(data *records.Session, id string, next func(*segment, *frame) error) error {
	p, err := findParked(data.Tx, id)
	if p != nil {
		_, err = s.resume(data, p, next)
	}
	return err
}

// scheduled returns a flow's plan if it is on and has a schedule.
func scheduled(live *catalog.Catalog, name string) *flowplan.Plan {
	if plan := live.Flow(name); plan != nil && plan.Def.Enabled() && plan.Trigger.Schedule != nil {
		return plan
	}
	return nil
}

// scheduleAfter queues the due time after the one that is firing.
func (s *Service) scheduleAfter(data *records.Session, plan *flowplan.Plan, fired task) error {
	next := task{Kind: scheduleTask, Flow: fired.Flow, Due: plan.Trigger.Schedule.Next(fired.Due.In(data.Now.Location()))}
	if !next.Due.After(data.Now) {
		if next.Late = fired.Late + 1; next.Late >= maxCatchUp {
			next.Due, next.Late = plan.Trigger.Schedule.Next(data.Now), 0
		}
	}
	return s.schedule(data.Tx, next)
}

func (s *Service) schedule(tx store.Writer, t task) error {
	if t.Due.IsZero() {
		return s.tasks.Cancel(tx, scheduleID(t.Flow))
	}
	return s.tasks.Put(tx, scheduleID(t.Flow), t.Due, t)
}

// sweep is the records that a time-relative trigger has found.
type sweep struct {
	ids []string
	// marks are the keys that keep each record from being found again that day.
	marks   [][]byte
	problem string
}

func (s *Service) sweep(tx store.Reader, live *catalog.Catalog, t task) (*sweep, error) {
	found := new(sweep)
	plan := scheduled(live, t.Flow)
	if plan == nil || plan.Trigger.Sweep == nil {
		return found, nil
	}
	object, config := plan.Trigger.Object, plan.Trigger.Sweep
	today := plan.Trigger.Schedule.OnItsDay(t.Due.In(live.Zone()))
	where, err := SweepFilter(live, plan, today)
	var markErr error
	if err == nil {
		data := s.txn.Data.Session(store.NewOverlay(tx), live, live, records.Actor{System: true})
		err = data.Scan(object, where, func(record *records.Record) bool {
			date, _ := record.Field(config.DateField)
			mark := swept.Key(today.Format(time.DateOnly), t.Flow, record.ID(), value.Text(date))
			var marked []byte
			if marked, markErr = tx.Get(mark); marked != nil || markErr != nil {
				return markErr == nil
			}
			if len(found.ids) == config.MaxRecords {
				found.problem = fmt.Sprintf("more than maxRecords (%d) records are due, and the rest got no run; raise it, or sweep more often", config.MaxRecords)
				return false
			}
			found.ids, found.marks = append(found.ids, record.ID()), append(found.marks, mark)
			return true
		})
	}
	if failed, ok := errors.AsType[*failure](asFailure(err)); ok {
		found.problem, err = failed.message, nil
	}
	return found, cmp.Or(err, markErr)
}

// SweepFilter matches the records whose date is at one of the sweep's offsets from today. Days are counted
// in the schedule's time zone, or in that of now if the schedule has none.
func SweepFilter(schema *catalog.Catalog, plan *flowplan.Plan, now time.Time) (*filter.Filter, error) {
	config, today := plan.Trigger.Sweep, plan.Trigger.Schedule.Local(now)
	field := schema.Objects().Object(plan.Trigger.Object).Field(config.DateField)
	day := func(offset int) string { return value.DayOf(today).AddDate(0, 0, offset).Format(time.DateOnly) }
	spans := [][2]int{{min(config.WithinDays, 0), max(config.WithinDays, 0)}}
	if len(config.Offsets) > 0 {
		spans = nil
		for _, offset := range config.Offsets {
			spans = append(spans, [2]int{offset, offset})
		}
	}
	var days []*filter.Filter
	for _, span := range spans {
		within, err := filter.Condition(field, "$between", []any{day(span[0]), day(span[1])})
		if err != nil {
			return nil, problem.Refuse(problem.Invalid, "timeRelative", "%v", err)
		}
		days = append(days, within)
	}
	return filter.And(filter.Or(days...), config.Filter).Bind(&filter.Env{Env: expr.Env{Now: today}})
}

func (s *Service) queueSwept(data *records.Session, plan *flowplan.Plan, found *sweep) error {
	for i, id := range found.ids {
		data.Tx.Put(found.marks[i], nil)
		if err := s.tasks.Put(data.Tx, s.ids.Next(data.Now), data.Now, task{Kind: sweptTask, Flow: plan.Def.Name, RecordID: id}); err != nil {
			return err
		}
	}
	if found.problem == "" {
		return nil
	}
	e := &entry{
		ID: s.ids.Next(data.Now), Flow: plan.Def.Name, Status: Failed, Trigger: bySchedule,
		Objects: []string{plan.Trigger.Object}, Error: found.problem,
	}
	return cmp.Or(s.noteFailure(data.Tx, data.Catalog, e, false), s.log(data.Tx, e, data.Now))
}

func (s *Service) startSwept(data *records.Session, plan *flowplan.Plan, id string) error {
	if plan.Trigger.Sweep == nil {
		return nil
	}
	record, err := data.As(records.Actor{System: true}).Get(plan.Trigger.Object, id)
	if err != nil {
		return unlessNotFound(err)
	}
	return s.newSegment(data).start(plan, bySchedule, subject{object: plan.Trigger.Object, id: id, record: record}, nil)
}
