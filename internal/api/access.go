package api

import (
	"cmp"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
)

func accessRoutes(a *services.App) []route {
	h := accessHandlers{a.Access}
	return []route{
		{pattern: "POST /auth/login", guard: anyone, handle: h.login},
		{pattern: "POST /auth/logout", guard: person, handle: h.logout},
		{pattern: "POST /auth/password", guard: person, handle: h.changePassword},
		{pattern: "GET /users", guard: person, handle: h.users},
		{pattern: "POST /users", guard: person, handle: humanWithBody(a.Access.CreateUser), status: http.StatusCreated},
		{pattern: "PATCH /users/{id}", guard: person, handle: h.updateUser},
		{pattern: "POST /users/{id}/invitation", guard: person, handle: h.invite},
		{pattern: "GET /keys", guard: person, handle: h.keys},
		{pattern: "POST /keys", guard: person, handle: humanWithBody(a.Access.CreateKey), status: http.StatusCreated},
		{pattern: "DELETE /keys/{id}", guard: person, handle: h.revokeKey},
		{pattern: "GET /grants", guard: person, handle: h.grants},
		{pattern: "DELETE /grants/{id}", guard: person, handle: h.revokeGrant},
		{pattern: "GET /audit", guard: person, handle: h.audit},
		{pattern: "GET /audit/export", guard: person, handle: h.exportAudit},
	}
}

type accessHandlers struct{ access *auth.Service }

// maxLoginBody is small, because anyone can send one and it stays in memory while it waits to be hashed.
const maxLoginBody = 16 << 10

func (h accessHandlers) login(r *request) (any, error) {
	if err := h.access.CheckOrigin(r.Request); err != nil {
		return nil, err
	}
	r.maxBody = maxLoginBody
	in, err := body[auth.Login](r)
	if problem.CodeOf(err) == problem.TooLarge {
		err = problem.Refuse(problem.TooLarge, "", "a sign-in is over the limit of %d KiB; send only email and password", maxLoginBody>>10)
	}
	if err != nil {
		return nil, err
	}
	in.BrowserKey = auth.BrowserKeyOf(r.Request)
	session, err := h.access.SignIn(r.Context(), r.RemoteAddr, in)
	if err != nil {
		return nil, err
	}
	h.access.SetCookies(r.w, r.Request, session)
	return session, nil
}

func (h accessHandlers) logout(r *request) (any, error) {
	if err := h.access.SignOut(r.Context(), r.human); err != nil {
		return nil, err
	}
	h.access.SetCookies(r.w, r.Request, nil)
	return okAnswer, nil
}

func (h accessHandlers) changePassword(r *request) (any, error) {
	in, err := body[auth.PasswordChange](r)
	if err != nil {
		return nil, err
	}
	return okAnswer, h.access.ChangePassword(r.Context(), r.human, r.RemoteAddr, in)
}

func (h accessHandlers) users(r *request) (any, error) {
	users, err := h.access.Users(r.Context(), r.human)
	return struct {
		Users []*auth.User `json:"users"`
	}{users}, err
}

func (h accessHandlers) updateUser(r *request) (any, error) {
	raw, err := r.jsonBody()
	if err != nil {
		return nil, err
	}
	in, problems := shape.Decode[auth.UserPatch](raw, "")
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	// Decoding takes null for a key that is absent, but here it means nobody.
	var given map[string]any
	if json.Unmarshal(raw, &given) == nil {
		if manager, named := given["manager"]; named && manager == nil {
			in.Manager = new("")
		}
	}
	in.RemoteAddr = r.RemoteAddr
	return h.access.UpdateUser(r.Context(), r.human, r.PathValue("id"), *in)
}

func (h accessHandlers) invite(r *request) (any, error) {
	return h.access.Invite(r.Context(), r.human, r.PathValue("id"))
}

func (h accessHandlers) keys(r *request) (any, error) {
	keys, err := h.access.Keys(r.Context(), r.human)
	return struct {
		Keys []*auth.Credential `json:"keys"`
	}{keys}, err
}

func (h accessHandlers) revokeKey(r *request) (any, error) {
	return okAnswer, h.access.RevokeKey(r.Context(), r.human, r.PathValue("id"))
}

func (h accessHandlers) grants(r *request) (any, error) {
	grants, err := h.access.Grants(r.Context(), r.human)
	return struct {
		Grants []*auth.Credential `json:"grants"`
	}{grants}, err
}

func (h accessHandlers) revokeGrant(r *request) (any, error) {
	return okAnswer, h.access.RevokeGrant(r.Context(), r.human, r.PathValue("id"))
}

func (h accessHandlers) audit(r *request) (any, error) {
	q, err := query[audit.Query](r)
	if err != nil {
		return nil, err
	}
	return h.access.Audit(r.Context(), r.human, q)
}

type auditExport struct {
	audit.Query
	Format audit.Format `json:"format,omitzero"`
}

func (h accessHandlers) exportAudit(r *request) (any, error) {
	in, err := query[auditExport](r)
	if err != nil {
		return nil, err
	}
	format := cmp.Or(in.Format, audit.JSONLines)
	file := web.Download{Name: "audit." + string(format), ContentType: format.ContentType()}
	return nil, file.Send(r.w, r.Request, func(w io.Writer) error { return h.access.ExportAudit(r.Context(), r.human, in.Query, format, w) })
}
