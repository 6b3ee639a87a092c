package api

import (
	"bytes"
	"context"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/web"
)

// request is a call that has passed its route's guard.
type request struct {
	*http.Request
	w         http.ResponseWriter
	principal *auth.Principal // nil on a route for anyone
	human     auth.Human      // zero unless a session cookie made the call
	maxBody   int64
}

// malformedError is a body that is not JSON at all, which is 400 rather than 422.
type malformedError struct{ error }

func (e malformedError) Unwrap() error { return e.error }

// rawBody reads the body as it was sent.
func (r *request) rawBody() ([]byte, error) { return web.ReadBody(r.w, r.Request, r.maxBody) }

// jsonBody reads the body and applies the limits on JSON. It may be empty.
func (r *request) jsonBody() ([]byte, error) {
	raw, err := r.rawBody()
	if err != nil || len(raw) == 0 {
		return nil, err
	}
	raw = bytes.TrimPrefix(raw, []byte("\ufeff")) // a file saved on Windows, posted as it is
	if err = shape.Limits(raw); problem.CodeOf(err) == problem.Invalid {
		err = malformedError{err}
	}
	return raw, err
}

// body decodes the request's body.
func body[In any](r *request) (in In, err error) {
	raw, err := r.jsonBody()
	if err != nil {
		return in, err
	}
	decoded, problems := shape.Decode[In](raw, "")
	if len(problems) > 0 {
		return in, problems.Err()
	}
	return *decoded, nil
}

// query decodes the URL's parameters as a tool's arguments, together with the
// named wildcards of the route's pattern.
func query[In any](r *request, wildcards ...string) (in In, err error) {
	arguments, err := r.parameters()
	if err != nil {
		return in, err
	}
	for _, name := range wildcards {
		arguments[name] = r.PathValue(name)
	}
	raw, err := json.Marshal(arguments, json.Deterministic(true))
	if err != nil {
		return in, problem.Refuse(problem.Invalid, "", "the URL is not valid UTF-8; encode it as UTF-8")
	}
	decoded, err := shape.DecodeArguments[In](raw)
	if err != nil {
		return in, err
	}
	return *decoded, nil
}

// parameters parses the query strictly, since a filter that was dropped would widen the answer.
func (r *request) parameters() (map[string]string, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, problem.Refuse(problem.Invalid, "", "the URL's query is malformed; percent-encode its values")
	}
	parameters := make(map[string]string, len(values))
	for name, given := range values {
		if len(given) > 1 {
			return nil, problem.Refuse(problem.Invalid, "", "the parameter %s is given %d times; give it once", problem.Quote(name), len(given))
		}
		parameters[name] = given[0]
	}
	return parameters, nil
}

// withBody is the handler that passes the decoded body to a service method.
func withBody[In, Out any](run func(context.Context, *auth.Principal, In) (Out, error)) handler {
	return func(r *request) (any, error) {
		in, err := body[In](r)
		if err != nil {
			return nil, err
		}
		return run(r.Context(), r.principal, in)
	}
}

// humanWithBody is withBody for a method that only a person may call.
func humanWithBody[In, Out any](run func(context.Context, auth.Human, In) (Out, error)) handler {
	return func(r *request) (any, error) {
		in, err := body[In](r)
		if err != nil {
			return nil, err
		}
		return run(r.Context(), r.human, in)
	}
}

// withQuery is the handler that passes the URL's parameters and the named wildcards to a service method.
func withQuery[In, Out any](run func(context.Context, *auth.Principal, In) (Out, error), wildcards ...string) handler {
	return func(r *request) (any, error) {
		in, err := query[In](r, wildcards...)
		if err != nil {
			return nil, err
		}
		return run(r.Context(), r.principal, in)
	}
}
