package flow

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/outside/outbound"
)

func init() { define("http", callOut, nil) }

const (
	defaultCallTimeout = 30 * time.Second
	maxCallTimeout     = 5 * time.Minute
)

func callOut(g *segment, f *frame, step *flowplan.HTTP) error {
	r, err := renderRequest(g, step)
	switch {
	case err != nil:
		return err
	case g.dry != nil:
		return pretendCall(g, f, step, r)
	}
	history.NoteSent(g.system(f.call, ""), 0, hostOf(r.URL))
	if step.Durable {
		id := g.svc.ids.Next(g.data.Now)
		f.output("deliveryId", id)
		if err := g.enqueue(f, id, delivery{Request: r, About: cmp.Or(f.id, g.RecordID)}); err != nil {
			return err
		}
		return g.complete(f)
	}
	d := delivery{Request: r, Awaited: true}
	if !g.handlesFailure() {
		d.Retries = awaitedRetries
	}
	if err := g.svc.deliveries.Put(g.tx(), g.id(), g.data.Now, d); err != nil {
		return err
	}
	return g.pause(forHTTP, untilAnswered)
}

func renderRequest(g *segment, step *flowplan.HTTP) (r *outbound.Request, err error) {
	r = &outbound.Request{
		Method: step.Method, Key: callKey(g), Secrets: step.Secrets, Signing: step.SigningSecret, Headers: map[string]string{},
		TimeoutMs: min(cmp.Or(step.Timeout, defaultCallTimeout), maxCallTimeout).Milliseconds(),
	}
	if len(r.Secrets) > 0 {
		r.Mark = rand.Text()
		placeholders := map[string]any{}
		for _, name := range r.Secrets {
			placeholders[name] = r.Placeholder(name)
		}
		defer g.showing(map[string]any{"$secret": placeholders})()
	}
	if r.URL, err = step.URL.Render(&g.env, outbound.EscapeInURL); err != nil {
		return nil, asFailure(err)
	}
	if err := r.CheckURL(); err != nil {
		return nil, asFailure(err)
	}
	for _, header := range step.Headers {
		text, err := g.text(header.Value)
		if err != nil {
			return nil, err
		}
		r.SetHeader(header.Name, text)
	}
	if step.Body != nil {
		return r, renderBody(g, r, step.Body)
	}
	return r, nil
}

// renderBody writes the body as the request's Content-Type says.
func renderBody(g *segment, r *outbound.Request, body *flowplan.Value) error {
	header, bodyType := r.ContentType()
	v, err := body.Body(&g.env, bodyType)
	if err = g.checked(v, err); err != nil {
		return err
	}
	text, contentType, err := bodyType.Write(v, body.Written())
	switch {
	case bodyType.IsJSON():
		r.Body = jsontext.Value(text)
	case contentType != "":
		r.Headers[header] = contentType
		fallthrough
	default:
		r.Text = text
	}
	return asFailure(err)
}

// callKey identifies a call by its place in the run. It ignores the attempt number, so a retry has the same key.
func callKey(g *segment) string {
	digest := sha256.New()
	digest.Write([]byte(g.id()))
	for _, f := range g.frames {
		index := f.index
		if _, isTry := f.node.Step.(*flowplan.TryCatch); isTry {
			index = 0
		}
		returns := 0
		for _, count := range f.returns {
			returns += count
		}
		digest.Write(fmt.Appendf(nil, " %q %d %d", f.node.ID, index, returns))
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

// completeCall completes an http node with the outcome of its call.
func completeCall(g *segment, f *frame, result outcome) error {
	if result.status != 0 {
		f.output("status", value.Int(result.status))
		f.output("response", result.response)
	}
	if result.failed == nil {
		return g.complete(f)
	}
	// The message for a forbidden call names only the host. A fixed host cannot come from a record, so the
	// message is safe to show.
	if step, _ := f.node.Step.(*flowplan.HTTP); result.failed.code == problem.Forbidden && step.FixedHost {
		result.failed.public = true
	}
	return result.failed
}

// pretendCall records a call, and goes on with the answer that the dry run's inputs give.
func pretendCall(g *segment, f *frame, step *flowplan.HTTP, r *outbound.Request) error {
	effect := Effect{Type: "http", Method: r.Method, URL: r.Redact(r.URL), Headers: r.Headers}
	for name, text := range r.Headers {
		r.Headers[name] = r.Redact(text)
	}
	if r.Body != nil {
		effect.Body = jsontext.Value(r.Redact(string(r.Body)))
	} else if r.Text != "" {
		effect.Body = value.AppendJSON(nil, r.Redact(r.Text))
	}
	g.record(f, effect)
	if step.Durable {
		f.output("deliveryId", "dry-run")
		return g.complete(f)
	}
	g.keepWrites()
	result := outcome{status: http.StatusOK, response: g.dry.inputs[f.node.ID+".response"]}
	if status, ok := value.Decimal(g.dry.inputs[f.node.ID+".status"]); ok {
		result.status = int(status.IntPart())
	} else if result.response == nil {
		g.dry.warn("the call of %s is taken to succeed with no response; to try another, give the inputs %[1]s.status and %[1]s.response", f.node.ID)
	}
	if !isSuccess(result.status) {
		result.failed = fault("the call was answered with status %d", result.status)
	}
	return completeCall(g, f, result)
}

func isSuccess(status int) bool { return status >= 200 && status < 300 }
