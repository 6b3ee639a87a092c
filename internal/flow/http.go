package flow

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/value"
)

const (
	defaultCallTimeout = 30 * time.Second
	maxCallTimeout     = 5 * time.Minute
)

// request is a queued call. It holds no secret: a placeholder stands for each
// until the call is made. Mark is random, so no record's text can pass for one.
type request struct {
	Method    string            `json:"method"`
	URL       string            `json:"url"`
	Headers   map[string]string `json:"headers,omitzero"`
	Body      jsontext.Value    `json:"body,omitzero"`
	TimeoutMs int64             `json:"timeoutMs"`
	// Key is the same in every attempt at the call.
	Key     string   `json:"key"`
	Mark    string   `json:"mark,omitzero"`
	Secrets []string `json:"secrets,omitzero"`
	Signing string   `json:"signing,omitzero"`
}

func (r *request) placeholder(secret string) string { return r.Mark + secret + r.Mark }

// fill replaces each placeholder in text by what it stands for.
func (r *request) fill(text string, standsFor func(secret string) string) string {
	for _, name := range r.Secrets {
		text = strings.ReplaceAll(text, r.placeholder(name), standsFor(name))
	}
	return text
}

func (r *request) redact(text string) string { return r.fill(text, secretToken) }

func secretToken(name string) string { return "{$secret." + name + "}" }

func (g *segment) callOut(f *frame, step *flowplan.HTTP) error {
	r, err := g.render(step)
	switch {
	case err != nil:
		return err
	case g.dry != nil:
		return g.pretendCall(f, step, r)
	case step.Durable:
		id := g.svc.ids.next(g.data.Now)
		f.output("deliveryId", id)
		if err := g.enqueue(f, id, delivery{Request: r}); err != nil {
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

// enqueue queues a delivery for which the run does not wait.
func (g *segment) enqueue(f *frame, id string, d delivery) error {
	d.Retries = queuedRetries
	d.Log = &entry{Flow: g.Flow, Trigger: byDelivery, UserID: g.UserID, Object: g.Object, RecordID: g.RecordID, Objects: g.Objects, Indirect: g.Indirect, FailedNode: f.node.ID}
	return g.svc.deliveries.Put(g.tx(), id, g.data.Now, d)
}

func (g *segment) render(step *flowplan.HTTP) (r *request, err error) {
	r = &request{
		Method: step.Method, Key: g.callKey(), Secrets: step.Secrets, Signing: step.SigningSecret, Headers: map[string]string{},
		TimeoutMs: min(cmp.Or(step.Timeout, defaultCallTimeout), maxCallTimeout).Milliseconds(),
	}
	if len(r.Secrets) > 0 {
		r.Mark = rand.Text()
		placeholders := map[string]any{}
		for _, name := range r.Secrets {
			placeholders[name] = r.placeholder(name)
		}
		defer g.showing(map[string]any{"$secret": placeholders})()
	}
	if r.URL, err = step.URL.Render(&g.env, escapeInURL); err != nil {
		return nil, asFailure(err)
	}
	if r.Mark == "" || !strings.HasPrefix(r.URL, r.Mark) {
		if _, failed := parseAddress(r.URL); failed != nil {
			return nil, failed
		}
	}
	for _, header := range step.Headers {
		text, err := g.text(header.Value)
		if err != nil {
			return nil, err
		}
		r.Headers[header.Name] = oneLine(text)
	}
	if step.Body != nil {
		body, err := g.eval(step.Body)
		if err != nil {
			return nil, err
		}
		r.Body = value.AppendJSON(nil, body)
	}
	return r, nil
}

func parseAddress(text string) (*url.URL, *failure) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fault("the url is no http or https address once its tokens are filled in")
	}
	return address, nil
}

// escapeInURL keeps a token's text within its host name, path segment or query
// value. One that begins the url is the address itself.
func escapeInURL(before, text string) (string, error) {
	if before == "" {
		return text, nil
	}
	if !strings.Contains(before, "?") && (text == "." || text == "..") {
		return "", fault("a token in the url's path is %q, which would lead to another path", text)
	}
	return percentEncode(text), nil
}

func percentEncode(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// callKey identifies a call by its place in the run. It leaves out attempts, so a retry repeats the key.
func (g *segment) callKey() string {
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

// answered completes an http node with the outcome of its call.
func (g *segment) answered(f *frame, result outcome) error {
	if result.status != 0 {
		f.output("status", float64(result.status))
		f.output("response", result.response)
	}
	if result.failed == nil {
		return g.complete(f)
	}
	// That a call was not allowed names only its host, which is no record's unless a token gave it.
	if step, _ := f.node.Step.(*flowplan.HTTP); result.failed.code == problem.Forbidden && step.FixedHost {
		result.failed.public = true
	}
	return result.failed
}

// pretendCall records a call, and goes on with the answer that the dry run's inputs give.
func (g *segment) pretendCall(f *frame, step *flowplan.HTTP, r *request) error {
	effect := Effect{Type: "http", Method: r.Method, URL: r.redact(r.URL), Headers: r.Headers}
	for name, text := range r.Headers {
		r.Headers[name] = r.redact(text)
	}
	if r.Body != nil {
		effect.Body = jsontext.Value(r.redact(string(r.Body)))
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
	return g.answered(f, result)
}

func isSuccess(status int) bool { return status >= 200 && status < 300 }

// oneLine keeps text within a header or a mail's subject.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
