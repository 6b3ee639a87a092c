package records_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/store"
)

func object(name, definition string) authoring.Item {
	return apptest.Item(metadata.TypeObject, name, definition)
}

func permission(name, definition string) authoring.Item {
	return apptest.Item(metadata.TypePermission, name, definition)
}

func seed(name, definition string) authoring.Item {
	return apptest.Item(metadata.TypeSeed, name, definition)
}

// options is the JSON of a select's options.
func options(values ...string) string {
	list := make([]string, len(values))
	for i, v := range values {
		list[i] = fmt.Sprintf(`{"label":%q,"value":%[1]q}`, v)
	}
	return "[" + strings.Join(list, ",") + "]"
}

// client calls the data tools as one principal.
type client struct {
	t testing.TB
	*apptest.App
	p *auth.Principal
}

// start publishes items and returns an admin's agent. When the test ends, the
// indexes and summaries must agree with the records.
func start(t testing.TB, items ...authoring.Item) client {
	t.Helper()
	a := apptest.New(t)
	a.Publish(items...)
	t.Cleanup(func() {
		err := a.DB.View(context.Background(), func(tx store.Reader) error {
			live, err := a.Catalogs.Live(tx)
			if err != nil {
				return err
			}
			return records.VerifyIndexes(tx, live)
		})
		if err != nil {
			t.Error(err)
		}
	})
	return client{t, a, a.Agent(a.Admin)}
}

func (c client) member(name string, permissionSets ...string) client {
	c.p = c.Agent(c.NewUser(name, auth.Member, permissionSets...))
	return c
}

// outcome is a call's answer or its refusal.
type outcome struct {
	t testing.TB
	gjson.Result
	err error
}

func call[In, Out any](c client, method func(context.Context, *auth.Principal, In) (Out, error), format string, args ...any) outcome {
	c.t.Helper()
	in, err := shape.DecodeArguments[In](fmt.Appendf(nil, format, args...))
	if err != nil {
		return outcome{t: c.t, err: err}
	}
	out, err := method(c.t.Context(), c.p, *in)
	return c.outcome(out, err)
}

func (c client) outcome(out any, err error) outcome {
	c.t.Helper()
	if err != nil {
		return outcome{t: c.t, err: err}
	}
	encoded, err := web.Encode(out)
	if err != nil || !encoded.IsValid() {
		c.t.Fatalf("the answer is not JSON: %v: %s", err, encoded)
	}
	return outcome{t: c.t, Result: gjson.ParseBytes(encoded)}
}

func (c client) create(object, data string, args ...any) outcome {
	c.t.Helper()
	return call(c, c.Records.Create, `{"objectName":%q,"data":%s}`, object, fmt.Sprintf(data, args...))
}

// add creates a record and returns its id.
func (c client) add(object, data string, args ...any) string {
	c.t.Helper()
	return c.create(object, data, args...).ok().Get("id").Str
}

func (c client) createMany(object, list string) outcome {
	c.t.Helper()
	return c.outcome(c.Records.CreateMany(c.t.Context(), c.p, object, jsontext.Value(list)))
}

func (c client) update(object, id, data string, args ...any) outcome {
	c.t.Helper()
	return call(c, c.Records.Update, `{"objectName":%q,"recordId":%q,"data":%s}`, object, id, fmt.Sprintf(data, args...))
}

func (c client) get(object, id string) outcome {
	c.t.Helper()
	return call(c, c.Records.Get, `{"objectName":%q,"recordId":%q}`, object, id)
}

func (c client) delete(object, id string) outcome {
	c.t.Helper()
	return call(c, c.Records.Delete, `{"objectName":%q,"recordId":%q}`, object, id)
}

// query and aggregate take the members of their arguments.
func (c client) query(object string, members ...string) outcome {
	c.t.Helper()
	return call(c, c.Records.Query, `{%s}`, strings.Join(append(members, `"objectName":"`+object+`"`), ","))
}

func (c client) aggregate(object string, members ...string) outcome {
	c.t.Helper()
	return call(c, c.Records.Aggregate, `{%s}`, strings.Join(append(members, `"objectName":"`+object+`"`), ","))
}

func (o outcome) ok() outcome {
	o.t.Helper()
	if o.err != nil {
		o.t.Fatalf("refused: %v", o.err)
	}
	return o
}

// is checks the JSON at a gjson path; "" stands for nothing there.
func (o outcome) is(path, want string) outcome {
	o.t.Helper()
	if got := o.ok().Get(path).Raw; got != want {
		o.t.Errorf("%s is %s, want %s", path, problem.Shorten(got, 600), want)
	}
	return o
}

func (o outcome) refused(code problem.Code, parts ...string) {
	o.t.Helper()
	if got := problem.CodeOf(o.err); got != code {
		o.t.Fatalf("the code is %q, want %s: %v %s", got, code, o.err, o.Raw)
	}
	for _, part := range parts {
		if !strings.Contains(o.err.Error(), part) {
			o.t.Errorf("the refusal lacks %q: %v", part, o.err)
		}
	}
}
