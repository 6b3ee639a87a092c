package api

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
)

func dataRoutes(a *services.App) []route {
	const object, record = " /data/{objectName}", " /data/{objectName}/{recordId}"
	data := a.Records
	return []route{
		{pattern: "GET" + object, guard: caller, handle: withQuery(func(ctx context.Context, p *auth.Principal, in records.QueryInput) (jsontext.Value, error) {
			in.Large = true
			return data.Query(ctx, p, in)
		}, "objectName")},
		{pattern: "GET" + record, guard: caller, handle: withQuery(func(ctx context.Context, p *auth.Principal, in records.GetInput) (jsontext.Value, error) {
			in.Large = true
			return data.Get(ctx, p, in)
		}, "objectName", "recordId")},
		{pattern: "GET /search", guard: caller, handle: withQuery(a.Search.Search)},
		{pattern: "GET /aggregate/{objectName}", guard: caller, handle: withQuery(func(ctx context.Context, p *auth.Principal, in records.AggregateInput) (jsontext.Value, error) {
			in.Large = true
			return data.Aggregate(ctx, p, in)
		}, "objectName")},
		{pattern: "POST" + object, guard: caller, status: http.StatusCreated, bulk: true, handle: func(r *request) (any, error) {
			ref, body, err := recordBody(r)
			switch {
			case err != nil:
				return nil, err
			case jsontext.Value(body).Kind() == '[':
				return data.CreateMany(r.Context(), r.principal, ref.ObjectName, body)
			case len(body) > web.MaxBody:
				return nil, problem.Refuse(problem.TooLarge, "", "one record's body is over the limit of %d MiB; send less", web.MaxBody>>20)
			}
			return data.Create(r.Context(), r.principal, records.CreateInput{ObjectRef: ref, Data: body})
		}},
		{pattern: "PATCH" + record, guard: caller, handle: func(r *request) (any, error) {
			ref, body, err := recordBody(r)
			if err != nil {
				return nil, err
			}
			return data.Update(r.Context(), r.principal, records.UpdateInput{ObjectRef: ref, RecordID: r.PathValue("recordId"), Data: body})
		}},
		{pattern: "DELETE" + record, guard: caller, handle: withQuery(data.Delete, "objectName", "recordId")},
	}
}

// recordBody reads a write's body, which may be large, only for a caller who may write.
func recordBody(r *request) (records.ObjectRef, []byte, error) {
	if err := r.principal.Require(auth.DataWrite); err != nil {
		return records.ObjectRef{}, nil, err
	}
	ref, err := query[records.ObjectRef](r, "objectName")
	if err != nil {
		return ref, nil, err
	}
	ref.Large = true
	body, err := r.jsonBody()
	return ref, body, err
}
