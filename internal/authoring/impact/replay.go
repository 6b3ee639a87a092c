package impact

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// replay goes back through the history. It takes each write back in an overlay, and then makes it again
// under both catalogs, each time in an overlay that is dropped. So each write meets the records of its own
// time, and what the drafts would have written does not reach later writes.
type replay struct {
	*comparison
	// past holds the records as they were at the point that the replay has reached.
	past    *records.Session
	sides   [2]side
	objects map[string]bool
	// due are the times at which scheduled flows are yet to be fired, earliest first.
	due   []dueTime
	users map[string]*auth.Principal
	tally tally
}

// side is the live or the drafted catalog.
type side struct {
	catalog *catalog.Catalog
	flows   *flow.Replay
}

type dueTime struct {
	time time.Time
	flow string
	// plans holds the flow of each side on which it is due.
	plans [2]*flowplan.Plan
}

// reach says how far a replay goes.
type reach struct {
	// writes bounds the writes that are taken back, and entries those that are read to find them.
	writes, entries int
	patience        time.Duration
	// onlyFlows leaves out the objects to which no flow is linked.
	onlyFlows bool
}

func (c *comparison) replay(ctx context.Context, tx store.Reader, limit reach) error {
	r := &replay{
		comparison: c, past: c.stored.As(records.Actor{System: true}), objects: map[string]bool{}, users: map[string]*auth.Principal{"": nil},
		sides: [2]side{{c.Live, flow.NewReplay()}, {c.Next, flow.NewReplay()}}, tally: newTally(),
	}
	r.past.Tx = store.NewOverlay(tx)
	span := history.Span{Since: c.stored.Now.AddDate(0, 0, -c.Days), NewestFirst: true}
	if r.chooseItems(span.Since, limit.onlyFlows); len(r.objects) == 0 && len(r.due) == 0 {
		return nil
	}
	defer r.tally.report(c.Evidence)
	deadline, reached := time.Now().Add(limit.patience), c.stored.Now
	goesOn := func() bool {
		return limit.writes > 0 && limit.entries > 0 && time.Now().Before(deadline) && ctx.Err() == nil
	}
	stop := func() error {
		c.leaveOut("the replay reached its limit, so changes before %s were not tried", reached.In(c.Live.Zone()).Format("2 Jan 2006, 15:04 MST"))
		return ctx.Err()
	}
	for more := true; more; limit.entries -= entriesAtOnce {
		if !goesOn() {
			return stop()
		}
		entries, readTo, err := r.nextEntries(tx, &span)
		if err != nil {
			return err
		}
		more = span.After.Stamp != 0
		for len(entries) > 0 || len(r.due) > 0 && r.due[len(r.due)-1].time.After(readTo) {
			if !goesOn() {
				return stop()
			}
			if last := len(r.due) - 1; last >= 0 && (len(entries) == 0 || r.due[last].time.After(entries[0].Time())) {
				reached, err = r.due[last].time, r.fire(r.due[last])
				r.due = r.due[:last]
			} else {
				reached, err = entries[0].Time(), r.takeBack(entries[0])
				entries, limit.writes = entries[1:], limit.writes-1
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// chooseItems finds the objects whose writes, and the flows whose due times, the drafts may affect. A count
// can reveal any record that is linked to them, so the caller must be able to read all of those.
func (r *replay) chooseItems(since time.Time, onlyFlows bool) {
	seen := map[metadata.Key]bool{}
	for _, changed := range r.changed {
		if changed.Type == metadata.TypeFlow {
			if plan := r.Next.Flow(changed.Name); plan != nil && startsFromOutside(plan) {
				r.leaveOut("what people, actions or webhooks would have made of the flow %s was not tried, since their input is not kept",
					problem.Either(changed.Name, plain.Item(r.Next, metadata.TypeFlow, changed.Name)))
			}
		} else if changed.Type != metadata.TypeObject {
			continue
		}
		if seen[changed] {
			continue
		}
		linked := r.linked(changed)
		needless := onlyFlows && !slices.ContainsFunc(linked, func(key metadata.Key) bool { return key.Type == metadata.TypeFlow })
		hidden := slices.ContainsFunc(linked, func(key metadata.Key) bool {
			return key.Type == metadata.TypeObject && r.Live.Object(key.Name) != nil && !r.caller.IsAdmin() && !r.stored.ReadsAll(key.Name)
		})
		for _, key := range linked {
			switch seen[key] = true; {
			case needless:
			case hidden:
				r.leaveOut("some changes were not replayed, because you may not read all the records that they involve; an admin sees them")
			case key.Type == metadata.TypeFlow:
				r.addDueTimes(key.Name, since)
			case r.Live.Object(key.Name) != nil:
				r.objects[key.Name] = true
			}
		}
	}
	slices.SortFunc(r.due, func(a, b dueTime) int { return cmp.Or(a.time.Compare(b.time), cmp.Compare(a.flow, b.flow)) })
}

func startsFromOutside(plan *flowplan.Plan) bool {
	return plan.Trigger.Kind == flowplan.Manual || plan.Trigger.Kind == flowplan.Webhook
}

func (r *replay) addDueTimes(name string, since time.Time) {
	// A schedule of every minute fits, over the default period.
	const most = 50_000
	places := map[int64]int{}
	for i, side := range r.sides {
		plan := side.catalog.Flow(name)
		if plan == nil || !plan.Def.Enabled() || plan.Trigger.Schedule == nil {
			continue
		}
		for at := plan.Trigger.Schedule.Next(since); !at.IsZero() && at.Before(r.stored.Now); at = plan.Trigger.Schedule.Next(at.In(since.Location())) {
			if len(places) == most {
				r.due = r.due[:len(r.due)-most]
				r.leaveOut("the flow %s is due too often to be replayed over so many days", problem.Either(name, plain.Item(side.catalog, metadata.TypeFlow, name)))
				return
			}
			place, known := places[at.UnixMicro()]
			if !known {
				place, r.due = len(r.due), append(r.due, dueTime{time: at, flow: name})
				places[at.UnixMicro()] = place
			}
			r.due[place].plans[i] = plan
		}
	}
}

const entriesAtOnce = 2000

// nextEntries reads on in the history, and fetches the entries' records in one round trip. readTo is the time
// that it has reached. At the end of the history that is zero, and so is span.After.
func (r *replay) nextEntries(tx store.Reader, span *history.Span) (entries []*history.Entry, readTo time.Time, err error) {
	ids, read, last := map[uint64][]string{}, 0, records.WriteRef{}
	err = history.Scan(tx, *span, func(e *history.Entry) bool {
		if e.Op != history.Erased && r.objects[records.NameOfObject(r.Live, e.ObjectID)] {
			entries, ids[e.ObjectID] = append(entries, e), append(ids[e.ObjectID], e.ID)
		}
		if read++; read == entriesAtOnce {
			last, readTo = e.WriteRef, e.Time()
		}
		return read < entriesAtOnce
	})
	span.After = last
	for object, ids := range ids {
		err = cmp.Or(err, query.NewTable(object).Touch(tx, ids))
	}
	return entries, readTo, err
}

// takeBack rewinds an entry, and tries it again unless it only followed from another.
func (r *replay) takeBack(e *history.Entry) error {
	object := records.NameOfObject(r.Live, e.ObjectID)
	w, err := r.past.Rewind(object, e.ID, func(after codec.Record) codec.Record {
		switch {
		case e.Op == records.Delete:
			return r.past.CarryRecord(object, e.Copy())
		case e.Op == records.Create || after == nil:
			return nil
		}
		before := codec.Edit(after, 1)
		for change := range e.Changes() {
			slot, v, _ := r.past.Carry(object, change.Slot, change.Before)
			before.Set(slot, v)
		}
		return before.Record()
	})
	if err != nil || w.Before == nil && w.After == nil || !r.isOwnAct(e) {
		return err
	}
	user, err := r.user(e.Cause.UserID)
	if err != nil {
		return err
	}
	if e.Cause.Kind == auth.KindGuest {
		user = auth.Guest(object, e.Cause.Client)
	}
	var outcomes [2]outcome
	for i, side := range r.sides {
		if outcomes[i].objection, err = r.session(side, e.Time(), user).Replay(w); err != nil {
			return err
		}
		outcomes[i].add(side.flows.Take())
	}
	r.Replayed++
	r.tally.add(Sample{Object: object, RecordID: e.ID, Time: e.Time()}, outcomes)
	return nil
}

// isOwnAct reports whether a write came from outside the flows that the replay runs itself.
func (r *replay) isOwnAct(e *history.Entry) bool {
	return e.Reason == records.Asked && e.Cause.Origin != records.FromRelease && e.Cause.Origin != records.FromUndo && !slices.ContainsFunc(e.Cause.Flows, func(name string) bool {
		plan := r.Live.Flow(name)
		return plan == nil || !startsFromOutside(plan)
	})
}

func (r *replay) fire(due dueTime) error {
	var outcomes [2]outcome
	for i, side := range r.sides {
		if plan := due.plans[i]; plan != nil {
			if err := side.flows.Fire(r.session(side, due.time, nil), plan); err != nil {
				return err
			}
			outcomes[i].add(side.flows.Take())
		}
	}
	r.tally.add(Sample{Time: due.time.UTC()}, outcomes)
	return nil
}

func (r *replay) session(side side, now time.Time, user *auth.Principal) *records.Session {
	s := r.past.ForReplay(store.NewOverlay(r.past.Tx), side.catalog, user, r.caller)
	s.Now = now.In(r.Live.Zone())
	side.flows.Attach(s)
	return s
}

// user returns a writer with the rights that they have now, even if they have since been disabled.
func (r *replay) user(id string) (*auth.Principal, error) {
	p, known := r.users[id]
	if known {
		return p, nil
	}
	user, err := auth.UserByID(r.past.Tx, id)
	if user != nil {
		p = &auth.Principal{User: user, Kind: auth.KindHuman, Scopes: user.Role.Scopes()}
	}
	r.users[id] = p
	return p, err
}
