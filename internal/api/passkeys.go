package api

import (
	"net/http"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
)

func passkeyRoutes(a *services.App) []route {
	return []route{
		{pattern: "GET /passkeys", guard: person, handle: func(r *request) (any, error) { return a.Access.Passkeys.List(r.Context(), r.human) }},
		{pattern: "POST /passkeys", guard: person, handle: humanWithBody(a.Access.Passkeys.Add), status: http.StatusCreated},
		{pattern: "DELETE /passkeys/{id}", guard: person, handle: func(r *request) (any, error) {
			return okAnswer, a.Access.Passkeys.Remove(r.Context(), r.human, r.PathValue("id"))
		}},
		{pattern: "DELETE /users/{id}/passkeys", guard: person, handle: func(r *request) (any, error) {
			return a.Access.Passkeys.Reset(r.Context(), r.human, r.PathValue("id"))
		}},
	}
}

// askForTouch sends a refusal that a passkey would lift together with its challenge.
func (api *API) askForTouch(r *request, refusal error) error {
	ask, err := api.app.Access.Passkeys.Ask(r.Context(), r.human, refusal)
	if err != nil {
		return err
	}
	encoded, err := web.Encode(struct {
		problem.Body
		Touch *auth.Ask `json:"touch"`
	}{problem.Public(r.Context(), refusal).Body(), ask})
	if err == nil {
		web.WriteJSON(r.w, http.StatusForbidden, encoded)
	}
	return err
}
