package flow

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/egress"
	"github.com/draftgate/draftgate/internal/jobs"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/shape"
	"github.com/draftgate/draftgate/internal/value"
	"github.com/draftgate/draftgate/store"
)

// A delivery that may succeed later is tried again after 0.5 s, 1 s, 2 s and so
// on: for some seconds if a run waits for it, and otherwise for about a day.
const (
	awaitedRetries = 3
	queuedRetries  = 36
	firstRetry     = 500 * time.Millisecond
	longestRetry   = time.Hour
	mailTimeout    = time.Minute
)

// delivery is a job that makes one call or sends one mail.
type delivery struct {
	Request *request `json:"request,omitzero"`
	Letter  *letter  `json:"letter,omitzero"`
	// Awaited is set if the run whose id the job has waits for the answer.
	Awaited bool `json:"awaited,omitzero"`
	Retries int  `json:"retries,omitzero"`
	Failed  int  `json:"failed,omitzero"`
	// Log is otherwise what the history gets if the delivery is given up.
	Log *entry `json:"log,omitzero"`
}

// outcome is the result of one attempt. It holds no secret.
type outcome struct {
	status   int
	response any
	failed   *failure
	// transient is set if another attempt may succeed.
	transient bool
}

func (s *Service) deliver(ctx context.Context, job *jobs.Job[delivery]) error {
	d := job.Payload
	result, err := s.attempt(ctx, job.ID, &d)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if result.transient && !d.Awaited && d.Failed == 0 { // the history hears of it only after a day
		slog.WarnContext(ctx, "a delivery failed and will be tried again", "flow", d.Log.Flow, "node", d.Log.FailedNode, "error", result.failed.message)
	}
	return s.update(ctx, func(data *records.Session) error {
		if held, err := job.Finish(data.Tx); !held {
			return err
		}
		switch {
		case result.transient && d.Failed < d.Retries:
			again := d
			again.Failed++
			return s.deliveries.Put(data.Tx, job.ID, data.Now.Add(min(firstRetry<<min(d.Failed, 20), longestRetry)), again)
		case d.Awaited:
			return s.resumeByID(data, job.ID, func(g *segment, f *frame) error { return g.answered(f, result) })
		case result.failed != nil:
			d.Log.ID, d.Log.Status, d.Log.Error = s.ids.next(data.Now), Failed, result.failed.message
			return s.log(data.Tx, d.Log, data.Now)
		}
		return nil
	})
}

func (s *Service) attempt(ctx context.Context, id string, d *delivery) (outcome, error) {
	if d.Letter != nil {
		ctx, cancel := context.WithTimeout(ctx, mailTimeout)
		defer cancel()
		return s.cfg.SMTP.send(ctx, id, d.Letter), nil
	}
	var stored []*secret
	err := s.db.View(ctx, func(tx store.Reader) error {
		stored = nil
		return store.ScanJSON(tx, store.Prefix(secrets.Key()), func(_ []byte, one *secret) bool {
			stored = append(stored, one)
			return true
		})
	})
	if err != nil {
		return outcome{}, err
	}
	call, scrub, failed := s.prepare(d.Request, stored)
	if failed != nil {
		return outcome{failed: failed}, nil
	}
	timeout := time.Duration(d.Request.TimeoutMs) * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := s.client.Do(ctx, call)
	switch what := call.Method + " " + call.URL.Host; {
	case errors.Is(err, context.DeadlineExceeded):
		return outcome{failed: fault("%s timed out after %s", what, timeout), transient: true}, nil
	case errors.Is(err, egress.ErrRefused):
		failed := fault("%s was %s", what, scrub.Replace(err.Error()))
		failed.code = problem.Forbidden
		return outcome{failed: failed}, nil
	case err != nil:
		return outcome{failed: fault("%s failed: %s", what, scrub.Replace(err.Error())), transient: true}, nil
	default:
		return judge(what, response, scrub), nil
	}
}

// prepare puts the secrets into a request, if they may go where it goes. scrub
// takes them, and any others that the host knows, out of what comes back.
func (s *Service) prepare(r *request, stored []*secret) (call egress.Request, scrub *strings.Replacer, failed *failure) {
	values, used := map[string]string{}, map[string]*secret{}
	for _, name := range append(slices.Clone(r.Secrets), r.Signing) {
		if name == "" {
			continue
		}
		at := slices.IndexFunc(stored, func(one *secret) bool { return one.Name == name })
		if at < 0 {
			return call, nil, secretFault("the secret %s is not set; an admin sets it in the console", name)
		}
		var err error
		if values[name], err = s.reveal(stored[at]); err != nil {
			return call, nil, secretFault("the secret %s cannot be used: %v", name, err)
		}
		used[name] = stored[at]
	}
	address := r.fill(r.URL, func(name string) string {
		if strings.HasPrefix(r.URL, r.placeholder(name)) {
			return values[name]
		}
		return percentEncode(values[name])
	})
	call = egress.Request{Method: r.Method, Header: http.Header{}, Confined: len(used) > 0}
	if call.URL, failed = parseAddress(address); failed != nil {
		return call, nil, failed
	}
	for name, one := range used {
		if onlySigns := one.Host == "" && !slices.Contains(r.Secrets, name); !onlySigns && !one.goesTo(call.URL) {
			return call, nil, secretFault("the secret %s may not be sent to this host; an admin sets the one host to which it goes", name)
		}
	}
	call.Header.Set("User-Agent", "Draftgate")
	call.Header.Set("Idempotency-Key", r.Key)
	if r.Body != nil {
		call.Header.Set("Content-Type", "application/json")
		call.Body = []byte(r.fill(string(r.Body), func(name string) string { return inJSON(values[name]) }))
	}
	for name, text := range r.Headers {
		call.Header.Set(name, r.fill(text, func(name string) string { return oneLine(values[name]) }))
	}
	if r.Signing != "" {
		call.Header.Set(SignatureHeader, signature(values[r.Signing], call.Body))
	}
	for _, one := range stored {
		if used[one.Name] == nil && one.goesTo(call.URL) {
			if plain, err := s.reveal(one); err == nil {
				values[one.Name] = plain
			}
		}
	}
	return call, scrubber(values), nil
}

func secretFault(format string, args ...any) *failure {
	failed := fault(format, args...)
	failed.code, failed.public = problem.Forbidden, true
	return failed
}

func inJSON(text string) string {
	quoted := value.AppendJSON(nil, text)
	return string(quoted[1 : len(quoted)-1])
}

// scrubber replaces secrets, in the spellings in which a server is likely to echo them.
func scrubber(values map[string]string) *strings.Replacer {
	var spellings []string
	for _, v := range values {
		spellings = append(spellings, v, strings.TrimSpace(oneLine(v)), inJSON(v), percentEncode(v), url.QueryEscape(v), url.PathEscape(v),
			base64.RawStdEncoding.EncodeToString([]byte(v)), base64.RawURLEncoding.EncodeToString([]byte(v)))
		// Of a secret that is a whole address, the host sees the path.
		if address, failed := parseAddress(v); failed == nil && len(address.Path) > len("/") {
			spellings = append(spellings, address.RequestURI(), address.Path)
		}
	}
	slices.SortFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, spelling := range spellings {
		if spelling != "" {
			pairs = append(pairs, spelling, "[secret]")
		}
	}
	return strings.NewReplacer(pairs...)
}

// judge reads a response: as JSON if it is that, else as text.
func judge(what string, response *egress.Response, scrub *strings.Replacer) outcome {
	result := outcome{status: response.Status, response: orNil(strings.ToValidUTF8(string(response.Body), "\ufffd"))}
	if shape.Limits(response.Body) == nil {
		if decoded, err := value.Decode(response.Body); err == nil {
			result.response = decoded
		}
	}
	result.response = scrubValue(result.response, scrub)
	if status := response.Status; !isSuccess(status) {
		result.failed = fault("%s answered with status %d %s", what, status, problem.Shorten(value.Text(result.response), 200))
		result.transient = status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	}
	return result
}

func scrubValue(v any, scrub *strings.Replacer) any {
	switch v := v.(type) {
	case []any:
		for i, element := range v {
			v[i] = scrubValue(element, scrub)
		}
		return v
	case map[string]any:
		scrubbed := make(map[string]any, len(v))
		for name, member := range v {
			scrubbed[scrub.Replace(name)] = scrubValue(member, scrub)
		}
		return scrubbed
	}
	text := value.Text(v)
	if scrubbed := scrub.Replace(text); scrubbed != text {
		return scrubbed
	}
	return v
}
