package api

import (
	"context"
	"net/http"

	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/outside/webhook"
	"github.com/draftgate/draftgate/internal/platform/secrets"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
)

func flowRoutes(a *services.App) []route {
	h := flowHandlers{a}
	return []route{
		{pattern: "POST /flows/dry-run", guard: caller, handle: withBody(a.Trials.DryRun)},
		{pattern: "GET /runs", guard: caller, handle: withQuery(a.Flows.ListRuns)},
		{pattern: "GET /runs/{runId}", guard: caller, handle: withQuery(a.Flows.ListRuns, "runId")},
		{pattern: "GET /runs/{runId}/result", guard: caller, handle: h.result},
		{pattern: "POST /runs/resume", guard: caller, handle: withBody(a.Actions.Resume)},
		{pattern: "POST /runs/signal", guard: person, handle: humanWithBody(a.Flows.Signal)},
		{pattern: "POST /runs/{runId}/cancel", guard: person, handle: h.cancel},
		{pattern: "POST /runs/{runId}/retry", guard: person, handle: h.retry},
		{pattern: "POST /runs/{runId}/dismiss", guard: person, handle: h.dismiss},
		{pattern: "POST /flows/{flow}/retry", guard: person, handle: h.retryAll, status: http.StatusAccepted},
		{pattern: "GET /actions", guard: caller, handle: withQuery(a.Actions.List)},
		{pattern: "POST /actions/run", guard: caller, handle: withBody(a.Actions.Run)},
		{pattern: "GET /approvals", guard: person, handle: h.approvals},
		{pattern: "POST /approvals/{id}", guard: person, handle: h.decide},
		{pattern: "POST /approvals/{id}/hand-on", guard: person, handle: h.handOn},
		{pattern: "POST /approvals/{id}/remind", guard: person, handle: h.remind},
		{pattern: "GET /notifications", guard: person, handle: h.notifications},
		{pattern: "GET /secrets", guard: person, handle: h.secrets},
		{pattern: "PUT /secrets/{name}", guard: person, handle: h.setSecret},
		{pattern: "DELETE /secrets/{name}", guard: person, handle: h.deleteSecret},
		{pattern: "POST /hooks/{flow}", guard: anyone, handle: signed(a.Flows.Hook), status: http.StatusAccepted},
		{pattern: "POST /hooks/{flow}/signal", guard: anyone, handle: signed(a.Flows.HookSignal), status: http.StatusAccepted},
	}
}

type flowHandlers struct{ app *services.App }

func (h flowHandlers) result(r *request) (any, error) {
	return h.app.Actions.RunResult(r.Context(), r.principal, r.PathValue("runId"))
}

func (h flowHandlers) retry(r *request) (any, error) {
	return h.app.Flows.Retry(r.Context(), r.human, r.PathValue("runId"))
}

func (h flowHandlers) dismiss(r *request) (any, error) {
	return okAnswer, h.app.Flows.Dismiss(r.Context(), r.human, r.PathValue("runId"))
}

func (h flowHandlers) retryAll(r *request) (any, error) {
	return h.app.Flows.RetryAll(r.Context(), r.human, r.PathValue("flow"))
}

func (h flowHandlers) approvals(r *request) (any, error) {
	return h.app.Approvals.List(r.Context(), r.human)
}

func (h flowHandlers) decide(r *request) (any, error) {
	in, err := body[approval.DecisionInput](r)
	if err != nil {
		return nil, err
	}
	return h.app.Approvals.Decide(r.Context(), r.human, r.PathValue("id"), in)
}

func (h flowHandlers) handOn(r *request) (any, error) {
	in, err := body[approval.HandOnInput](r)
	if err != nil {
		return nil, err
	}
	return okAnswer, h.app.Approvals.HandOn(r.Context(), r.human, r.PathValue("id"), in)
}

func (h flowHandlers) remind(r *request) (any, error) {
	return okAnswer, h.app.Approvals.Remind(r.Context(), r.human, r.PathValue("id"))
}

func (h flowHandlers) notifications(r *request) (any, error) {
	in, err := query[struct {
		Cursor string `json:"cursor,omitzero"`
	}](r)
	if err != nil {
		return nil, err
	}
	return h.app.Inbox.Page(r.Context(), r.human, in.Cursor)
}

func (h flowHandlers) secrets(r *request) (any, error) {
	list, err := h.app.Secrets.List(r.Context(), r.human)
	return struct {
		Secrets []secrets.Info `json:"secrets"`
	}{list}, err
}

func (h flowHandlers) setSecret(r *request) (any, error) {
	in, err := body[secrets.Input](r)
	if err != nil {
		return nil, err
	}
	return h.app.Secrets.Set(r.Context(), r.human, r.PathValue("name"), in)
}

func (h flowHandlers) deleteSecret(r *request) (any, error) {
	users, err := h.app.Secrets.Delete(r.Context(), r.human, r.PathValue("name"))
	return struct {
		OK     bool           `json:"ok"`
		UsedBy []secrets.User `json:"usedBy,omitempty"`
	}{true, users}, err
}

func (h flowHandlers) cancel(r *request) (any, error) {
	return okAnswer, h.app.Flows.CancelRun(r.Context(), r.human, r.PathValue("runId"))
}

// signed is the handler of a route whose request proves a secret in place of a credential.
func signed(accept func(ctx context.Context, flow string, r *webhook.Request) (*flow.Accepted, error)) handler {
	return func(r *request) (any, error) {
		raw, err := r.rawBody()
		if err != nil {
			return nil, err
		}
		answer, err := accept(r.Context(), r.PathValue("flow"), &webhook.Request{Header: r.Header, Query: r.URL.RawQuery, Body: raw})
		if err != nil || answer.Challenge == "" && !answer.Silent {
			return answer, err
		}
		// Slack wants status 200, with its challenge or with nothing.
		if answer.Silent {
			r.w.WriteHeader(http.StatusOK)
			return nil, nil
		}
		encoded, err := web.Encode(answer)
		web.WriteJSON(r.w, http.StatusOK, encoded)
		return nil, err
	}
}
