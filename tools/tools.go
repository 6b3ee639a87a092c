// Package tools defines the MCP tools. A tool's name, scope, hints, input type
// and handler stand together; the handler calls one service method.
package tools

import (
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
)

// All returns every built-in tool, in the order in which clients list them.
func All(a *services.App) []*Tool {
	return slices.Concat(authoringTools(a), expressionTools(a), recordTools(a), dataChangeTools(a), fileTools(a), searchTools(a), flowTools(a), blueprintTools(a))
}

// Hints tell a client what a call may do. All four are always sent, since an absent one means the worst.
type Hints struct {
	ReadOnly    bool `json:"readOnlyHint"`
	Destructive bool `json:"destructiveHint"`
	Idempotent  bool `json:"idempotentHint"`
	OpenWorld   bool `json:"openWorldHint"`
}

// reads are the hints of a tool that changes nothing.
var reads = Hints{ReadOnly: true, Idempotent: true}

// Tool is one tool.
type Tool struct {
	Name, Title, Description string
	// Scopes decides who sees the tool: a caller with any one of them, or everyone
	// if there are none. The service behind the tool checks for itself.
	Scopes []auth.Scope
	Hints  Hints

	// Call decodes the arguments, runs the tool and returns its answer, a JSON object.
	Call func(ctx context.Context, p *auth.Principal, arguments []byte) (jsontext.Value, error)
	// Listing is the tool's entry in tools/list.
	Listing func() jsontext.Value
}

// define completes a tool with its handler. In gives the input schema. An Out of
// type jsontext.Value is sent as it is, and must be valid, compact JSON.
func define[In, Out any](t Tool, run func(context.Context, *auth.Principal, In) (Out, error)) *Tool {
	t.Call = func(ctx context.Context, p *auth.Principal, arguments []byte) (jsontext.Value, error) {
		in, err := shape.DecodeArguments[In](arguments)
		if err != nil {
			return nil, err
		}
		out, err := run(ctx, p, *in)
		if err != nil {
			return nil, err
		}
		answer, err := web.Encode(out)
		return fit(answer), err
	}
	t.Listing = sync.OnceValue(func() jsontext.Value { return t.listing(portable(shape.Schema[In]())) })
	return &t
}

// Permit returns the refusal for a caller who may not use the tool. If more scopes would help, it is an
// *auth.ScopeError.
func (t *Tool) Permit(p *auth.Principal) error {
	switch {
	case !t.inScope(p):
		return p.RequireAny(t.Scopes...)
	case t.unusable(p):
		return problem.Refuse(problem.Forbidden, "", "your user has no permission set that allows %s on any object; ask an admin to assign one", t.Name)
	}
	return nil
}

// Permits reports whether the caller's scopes and their user's permissions reach the tool.
func (t *Tool) Permits(p *auth.Principal) bool { return t.inScope(p) && !t.unusable(p) }

func (t *Tool) inScope(p *auth.Principal) bool {
	return len(t.Scopes) == 0 || slices.ContainsFunc(t.Scopes, p.Scopes.Has)
}

// unusable reports whether the user's permissions would refuse every call. It is never so for a tool with several
// scopes: those describe the schema, and simply show nothing to such a user.
func (t *Tool) unusable(p *auth.Principal) bool {
	return len(t.Scopes) == 1 && p.Unusable.Has(t.Scopes[0])
}

func (t *Tool) listing(input *jsonschema.Schema) jsontext.Value {
	encoded, err := json.Marshal(struct {
		Name        string             `json:"name"`
		Title       string             `json:"title"`
		Description string             `json:"description"`
		InputSchema *jsonschema.Schema `json:"inputSchema"`
		Annotations Hints              `json:"annotations"`
	}{t.Name, t.Title, t.Description, input, t.Hints})
	if err != nil {
		panic(err) // the schema comes from a Go type, so no input leads here
	}
	return encoded
}
