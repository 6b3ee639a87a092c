package flow

import (
	"time"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

// Replay runs flows as dry runs, for a past write or a past due time, and keeps what they did.
type Replay struct {
	recorder
	svc *Service
	// swept keeps a sweep from finding a record twice on one day.
	swept map[[4]string]bool
}

// Move is a step of a run's path. From is empty when the run enters a node, and otherwise names the node whose edge it takes.
type Move struct{ Flow, From, To string }

// Replayed is what the flows did for one write or one due time.
type Replayed struct {
	Runs    []TriggeredRun
	Writes  []Write
	Effects []Effect
	Moves   []Move
}

// NewReplay returns a replay whose runs have neither a store nor queues, so nothing can leave them.
func NewReplay() *Replay {
	return &Replay{recorder: recorder{ofWrites: true, keepsMoves: true}, svc: new(Service), swept: map[[4]string]bool{}}
}

// Attach makes a session's writes start dry runs.
func (r *Replay) Attach(data *records.Session) {
	r.live = data.Live
	data.Triggers = triggers{svc: r.svc, dry: &r.recorder}
}

// Take returns what has happened since it was last called. The lists are valid until the next run.
func (r *Replay) Take() Replayed {
	taken := Replayed{r.runs, r.writes, r.effects, r.moves}
	r.rewind(mark{})
	r.moves, r.path, r.warnings = r.moves[:0], r.path[:0], nil
	return taken
}

// Fire runs a scheduled flow as if it were due at the session's time.
func (r *Replay) Fire(data *records.Session, plan *flowplan.Plan) error {
	subjects, err := r.dueRecords(data, plan)
	if message, failed := FailureMessage(err); failed {
		r.runs = append(r.runs, TriggeredRun{Flow: plan.Def.Name, Status: Failed, Error: message})
		return nil
	}
	for i := 0; i < len(subjects) && err == nil; i++ {
		g := r.svc.newSegment(data)
		err = g.start(plan, bySchedule, subjects[i], nil)
		r.triggered(g)
	}
	return err
}

// dueRecords returns one subject for each run: those that a sweep finds, or else an empty one.
func (r *Replay) dueRecords(data *records.Session, plan *flowplan.Plan) ([]subject, error) {
	object, config := plan.Trigger.Object, plan.Trigger.Sweep
	if config == nil {
		return []subject{{}}, nil
	}
	today := plan.Trigger.Schedule.OnItsDay(data.Now)
	where, err := SweepFilter(data.Catalog, plan, today)
	if err != nil {
		return nil, err
	}
	var found []subject
	err = data.Scan(object, where, func(record *records.Record) bool {
		date, _ := record.Field(config.DateField)
		if mark := [4]string{plan.Def.Name, today.Format(time.DateOnly), record.ID(), value.Text(date)}; !r.swept[mark] {
			r.swept[mark], found = true, append(found, subject{object: object, id: record.ID()})
		}
		return len(found) < config.MaxRecords
	})
	for i := 0; i < len(found) && err == nil; i++ {
		found[i].record, err = data.Get(object, found[i].id)
	}
	return found, err
}

// move notes a step of a run's path.
func (r *recorder) move(f *frame, from string, to *flowplan.Node) {
	if r != nil && r.keepsMoves {
		r.moves = append(r.moves, Move{f.plan.Def.Name, from, to.ID})
	}
}
