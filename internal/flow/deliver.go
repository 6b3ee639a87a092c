package flow

import (
	"context"
	"log/slog"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/outside/mail"
	"github.com/draftgate/draftgate/internal/outside/outbound"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/internal/platform/secrets"
	"github.com/draftgate/draftgate/store"
)

// A delivery that may succeed later is retried after 0.5 s, 1 s, 2 s and so on. Retries last a few seconds
// if a run waits for the answer, and about a day otherwise.
const (
	awaitedRetries = 3
	queuedRetries  = 36
	firstRetry     = 500 * time.Millisecond
	longestRetry   = time.Hour
)

// delivery is a job that makes one call or sends one mail.
type delivery struct {
	Request *outbound.Request `json:"request,omitzero"`
	Letter  *mail.Letter      `json:"letter,omitzero"`
	// About is the id of the record that a durable call is about.
	About string `json:"about,omitzero"`
	// Awaited is set if a run waits for the answer. The job then has that run's id.
	Awaited bool `json:"awaited,omitzero"`
	Retries int  `json:"retries,omitzero"`
	Failed  int  `json:"failed,omitzero"`
	// Log is the history entry to store if a delivery that no run waits for is given up.
	Log *entry `json:"log,omitzero"`
}

// newDeliveries returns the delivery queue. Each host gets a share of the workers, and receives the
// durable calls about one record in the order in which they were queued.
func newDeliveries(db store.Store, now func() time.Time) *jobs.Queue[delivery] {
	q := jobs.New[delivery]("deliveries", db, now)
	q.Group = func(d *delivery) string {
		if d.Letter != nil {
			return "the mail server"
		}
		return d.Request.Host()
	}
	q.Line = func(d *delivery) string {
		if d.About == "" {
			return ""
		}
		return d.About + " " + d.Request.Host()
	}
	return q
}

// LineUpCalls is the upgrade step that orders the durable calls queued in store format 1 by their record.
func LineUpCalls(tx store.Writer, _ *catalog.Catalog, from []byte) (next []byte, err error) {
	return newDeliveries(nil, nil).PutAgain(tx, from, func(d *delivery) {
		if d.Request != nil && d.Log != nil {
			d.About = d.Log.RecordID
		}
	})
}

// outcome is the result of one attempt. It holds no secret.
type outcome struct {
	status   int
	response any
	failed   *failure
	// transient is set if another attempt may succeed.
	transient bool
}

func (s *Service) deliver(ctx context.Context, job *jobs.Job[delivery]) error {
	d := job.Payload
	var result outcome
	// If the delivery succeeded earlier but storing that failed, do not send it again.
	if _, arrived := s.arrived.Load(job.ID); !arrived {
		var err error
		if result, err = s.attempt(ctx, job.ID, &d); err != nil {
			return err
		}
	}
	switch {
	case result.transient && ctx.Err() != nil: // a shutdown interrupted the attempt, so it does not count as a failure
		return ctx.Err()
	case d.Awaited:
	case result.failed == nil:
		s.arrived.Store(job.ID, true)
	case result.transient && d.Failed == 0: // log it now, since the history gets an entry only after a day of retries
		slog.WarnContext(ctx, "a delivery failed and will be tried again", "flow", d.Log.Flow, "node", d.Log.FailedNode, "error", result.failed.message)
	}
	return s.txn.Update(context.WithoutCancel(ctx), func(data *records.Session) error {
		if result.transient && d.Failed < d.Retries {
			again := d
			again.Failed++
			return job.Retry(data.Tx, data.Now.Add(max(min(firstRetry<<min(d.Failed, 20), longestRetry), result.failed.wait)), again)
		}
		if held, err := job.Finish(data.Tx); !held || err != nil {
			return err
		}
		data.Tx.AfterCommit(func() { s.arrived.Delete(job.ID) })
		switch {
		case d.Awaited:
			return s.resumeByID(data, job.ID, func(g *segment, f *frame) error { return completeCall(g, f, result) })
		case result.failed != nil:
			return s.giveUp(data, job.ID, d, result.failed.message)
		}
		return nil
	})
}

func (s *Service) attempt(ctx context.Context, id string, d *delivery) (outcome, error) {
	if d.Letter != nil {
		return s.sendLetter(ctx, id, d.Letter), nil
	}
	var stored []*secrets.Secret
	err := s.txn.DB.View(ctx, func(tx store.Reader) (err error) {
		stored, err = secrets.All(tx)
		return err
	})
	if err != nil {
		return outcome{}, err
	}
	call, err := s.caller.Attempt(ctx, d.Request, stored)
	result := outcome{status: call.Status, response: call.Response, transient: call.Transient}
	if call.Failure != "" && (d.Awaited || !call.Taken) { // nobody reads the answer to a durable call
		result.failed = fault("%s", call.Failure)
		if result.failed.public, result.failed.wait = call.BySecret, call.Wait; call.Forbidden {
			result.failed.code = problem.Forbidden
		}
	}
	return result, err
}

// forgetArrivals drops the ids of deliveries whose job is gone. Such an id is left behind when a worker
// loses its lease and another server finishes the job. While the job exists the id must stay, since this
// server may take the job again.
func (s *Service) forgetArrivals(ctx context.Context) error {
	return s.txn.DB.View(ctx, func(tx store.Reader) error {
		for id := range s.arrived.Range {
			queued, err := s.deliveries.Get(tx, id.(string))
			if err != nil {
				return err
			}
			if queued == nil {
				s.arrived.Delete(id)
			}
		}
		return nil
	})
}

// enqueue queues a delivery for which the run does not wait.
func (g *segment) enqueue(f *frame, id string, d delivery) error {
	d.Retries = queuedRetries
	d.Log = &entry{Flow: g.Flow, Trigger: byDelivery, UserID: g.UserID, Object: g.Object, RecordID: g.RecordID, Objects: g.Objects, Quoted: g.Quoted, Indirect: g.Indirect, FailedNode: f.node.ID}
	return g.svc.deliveries.Put(g.tx(), id, g.data.Now, d)
}
