package api

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/authoring/packages"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
)

func authoringRoutes(a *services.App) []route {
	s := authoringHandlers{a}
	return []route{
		{pattern: "GET /drafts", guard: caller, handle: withQuery(a.Drafts.List)},
		{pattern: "GET /drafts/{type}/{name}", guard: caller, handle: withQuery(a.Releases.ReviewDraft, "type", "name")},
		{pattern: "DELETE /drafts/{type}/{name}", guard: caller, handle: withQuery(a.Drafts.Discard, "type", "name")},
		{pattern: "POST /drafts/{type}/{name}/comments", guard: person, handle: s.comment, status: http.StatusCreated},
		{pattern: "GET /impact", guard: caller, handle: withQuery(a.Impact.Preview)},
		{pattern: "POST /publish", guard: person, handle: humanWithBody(a.Releases.Publish)},
		{pattern: "GET /releases", guard: caller, handle: withQuery(a.Releases.List)},
		{pattern: "GET /releases/{release}", guard: caller, handle: withQuery(a.Releases.Get, "release")},
		{pattern: "POST /releases/{release}/rollback", guard: person, handle: s.rollback},
		{pattern: "POST /import", guard: caller, handle: s.importItems, bulk: true},
		{pattern: "GET /export", guard: caller, handle: withQuery(a.Packages.Export)},
		{pattern: "GET /packages", guard: caller, handle: withQuery(a.Packages.List)},
		{pattern: "POST /packages", guard: person, handle: humanWithBody(a.Packages.Create), status: http.StatusCreated},
		{pattern: "PATCH /packages/{id}", guard: person, handle: s.updatePackage},
	}
}

type authoringHandlers struct{ *services.App }

func (s authoringHandlers) comment(r *request) (any, error) {
	in, err := body[draft.CommentInput](r)
	if err != nil {
		return nil, err
	}
	in.Item = authoring.ItemRef{Type: metadata.Type(r.PathValue("type")), Name: r.PathValue("name")}
	return s.Drafts.Comment(r.Context(), r.human, in)
}

func (s authoringHandlers) rollback(r *request) (any, error) {
	in, err := body[release.RollbackInput](r)
	if err != nil {
		return nil, err
	}
	if in.Release, err = strconv.ParseUint(r.PathValue("release"), 10, 64); err != nil {
		return nil, problem.Refuse(problem.NotFound, "release", "%s is no release; give its number", problem.Quote(r.PathValue("release")))
	}
	return s.Releases.Rollback(r.Context(), r.human, in)
}

// importItems adds to a refusal every problem with its item, since errors is cut
// to what a model can take in, and a program wants to name each file.
func (s authoringHandlers) importItems(r *request) (any, error) {
	if err := r.principal.Require(auth.MetadataWrite); err != nil { // before reading a large body
		return nil, err
	}
	answer, err := withBody(s.Drafts.Import)(r)
	refusal, refused := errors.AsType[*problem.Refusal](err)
	if !refused || refusal.Problems[0].Type == "" {
		return answer, err
	}
	encoded, err := web.Encode(draft.ImportRefusal{Body: refusal.Body(), Problems: refusal.Problems})
	if err == nil {
		web.WriteJSON(r.w, refusal.Code.HTTPStatus(), encoded)
	}
	return nil, err
}

func (s authoringHandlers) updatePackage(r *request) (any, error) {
	in, err := body[packages.Input](r)
	if err != nil {
		return nil, err
	}
	if in.ID != "" && in.ID != r.PathValue("id") {
		return nil, problem.Refuse(problem.Invalid, "id", "a package's id cannot change; leave this key out")
	}
	in.ID = r.PathValue("id")
	return s.Packages.Update(r.Context(), r.human, in)
}
