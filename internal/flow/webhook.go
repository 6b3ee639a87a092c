package flow

import (
	"cmp"
	"context"
	"log/slog"
	"maps"

	"github.com/draftgate/draftgate/internal/base/payload"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/outside/webhook"
	"github.com/draftgate/draftgate/internal/platform/secrets"
	"github.com/draftgate/draftgate/store"
)

// Accepted is the answer to a webhook or a signal. It says nothing of how the run went.
type Accepted struct {
	OK bool `json:"ok"`
	// RunID is empty if the flow's start condition does not hold.
	RunID string `json:"runId,omitzero"`
	// Duplicate is set if the event had arrived before, and so did nothing now.
	Duplicate bool `json:"duplicate,omitzero"`
	// Challenge and Silent are as in webhook.Event.
	Challenge string `json:"challenge,omitzero"`
	Silent    bool   `json:"-"`
}

// Hook starts the run for an inbound webhook that has the flow's secret, once for each event.
func (s *Service) Hook(ctx context.Context, name string, r *webhook.Request) (*Accepted, error) {
	// Anyone can call this, so nothing is parsed or locked until the signature is verified.
	var checked *flowplan.Plan
	var verified *webhook.Verified
	err := s.txn.View(ctx, func(tx store.Reader, live *catalog.Catalog) (err error) {
		checked = live.Flow(name)
		verified, err = s.verifyHook(tx, name, checked, r)
		return err
	})
	if err != nil {
		return nil, err
	}
	event, err := verified.Event()
	if err != nil {
		return nil, err
	}
	answer := &Accepted{OK: true, Challenge: event.Challenge, Silent: event.Silent}
	if event.Challenge != "" {
		return answer, nil
	}
	return answer, s.txn.Update(ctx, func(data *records.Session) (err error) {
		plan := data.Catalog.Flow(name)
		if plan != checked {
			if _, err := s.verifyHook(data.Tx, name, plan, r); err != nil {
				return err
			}
		}
		answer.RunID, err = event.RunOf(data.Tx, name, data.Now)
		if answer.Duplicate = answer.RunID != ""; answer.Duplicate && err == nil {
			answer.Duplicate, err = s.hasTaken(data, answer.RunID)
		}
		if answer.Duplicate || err != nil {
			return err
		}
		g := s.newSegment(data)
		err = g.start(plan, byWebhook, subject{record: event.Body}, inputsOf(plan, event))
		if answer.RunID = g.ID; g.Status != Skipped && (g.Status != Failed || g.Retryable) {
			event.Remember(data.Tx, name, g.ID, data.Now)
		}
		return err
	})
}

// hasTaken reports whether a run has acted on its event. One that failed at once has left nothing behind, so its
// event may come again. The new run then takes its place, lest a retry act on the event a second time.
func (s *Service) hasTaken(data *records.Session, id string) (bool, error) {
	run, err := findFailed(data.Tx, id)
	if run == nil || run.saved.Restart.From != fromStart {
		return true, err
	}
	return false, cmp.Or(s.dropFailure(data.Tx, run.entry), s.log(data.Tx, run.entry, data.Now))
}

// inputsOf returns the members of an event's body. A form has only text, which is read as the type that an input declares.
func inputsOf(plan *flowplan.Plan, event *webhook.Event) map[string]any {
	inputs, _ := event.Body.(map[string]any)
	if !event.IsForm {
		return inputs
	}
	inputs = maps.Clone(inputs)
	for _, variable := range plan.Variables {
		if text, isText := inputs[variable.Name].(string); isText && !isOfKind(text, variable.Kind) {
			inputs[variable.Name], _ = payload.TypeOf("").Read([]byte(text)) // text that is not JSON stays text, and fails the run
		}
	}
	return inputs
}

func (s *Service) verifyHook(tx store.Reader, name string, plan *flowplan.Plan, r *webhook.Request) (*webhook.Verified, error) {
	if plan == nil || plan.Trigger.Kind != flowplan.Webhook || !plan.Def.Enabled() {
		return nil, problem.Refuse(problem.NotFound, "", "no published flow %s takes webhooks; check the address", problem.Quote(name))
	}
	return s.verify(tx, name, plan.Trigger.Secret, r)
}

// verify refuses a request that does not prove the named secret.
func (s *Service) verify(tx store.Reader, flow, secretName string, r *webhook.Request) (*webhook.Verified, error) {
	stored, err := secrets.Find(tx, secretName)
	if err != nil {
		return nil, err
	}
	if stored == nil {
		slog.Warn("a webhook is refused until it has a secret that an admin has set", "flow", flow, "secret", secretName)
		return nil, webhook.ErrUnsigned
	}
	key, err := stored.Reveal(s.txn.Data.Box())
	if err != nil {
		return nil, err
	}
	return r.Verify(key, s.now())
}
