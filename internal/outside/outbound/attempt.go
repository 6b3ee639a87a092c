package outbound

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/payload"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/outside/egress"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/internal/platform/secrets"
)

// maxRetryAfter is the longest wait that a service may ask for. Beyond it the call is given up.
const maxRetryAfter = 24 * time.Hour

// Caller makes calls.
type Caller struct {
	Client *egress.Client
	// Box opens the secrets.
	Box *seal.Box
	Now func() time.Time
}

// Result is how an attempt went. It holds no secret.
type Result struct {
	// Status is 0 if no answer came.
	Status   int
	Response any
	// Failure says what went wrong, and is empty after a success.
	Failure string
	// Forbidden marks a call that was not allowed, and BySecret one whose Failure names only a secret.
	Forbidden, BySecret bool
	// Taken is set if the service accepted the data, even if its answer could not be read.
	Taken bool
	// Transient is set if another attempt may succeed, and Wait is how long the service wants before one.
	Transient bool
	Wait      time.Duration
}

// Attempt makes the call once. stored are all secrets. It returns an error only
// if this server lacks the key to one, so that the call must wait for a server that has it.
func (c *Caller) Attempt(ctx context.Context, r *Request, stored []*secrets.Secret) (Result, error) {
	values, used := map[string]string{}, []*secrets.Secret{}
	for _, name := range append(slices.Clone(r.Secrets), r.Signing) {
		if name == "" {
			continue
		}
		at := slices.IndexFunc(stored, func(one *secrets.Secret) bool { return one.Name == name })
		if at < 0 {
			return secretFailure("the secret %s is not set; an admin sets it in the console", name), nil
		}
		plain, err := stored[at].Reveal(c.Box)
		if errors.Is(err, seal.ErrKeyWithheld) {
			return Result{}, err
		} else if err != nil {
			return secretFailure("the secret %s cannot be used: %v", name, err), nil
		}
		values[name], used = plain, append(used, stored[at])
	}
	call, err := r.with(values)
	if err != nil {
		return Result{Failure: err.Error()}, nil
	}
	for _, one := range used {
		if onlySigns := one.Host == "" && !slices.Contains(r.Secrets, one.Name); !onlySigns && !one.GoesTo(call.URL) {
			return secretFailure("the secret %s may not be sent to this host; an admin sets the one host to which it goes", one.Name), nil
		}
	}
	timeout := time.Duration(r.TimeoutMs) * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := c.Client.Do(ctx, call)
	if errors.Is(err, context.DeadlineExceeded) {
		err = timedOut(timeout)
	}
	// A host may echo any secret that it knows, whichever call brought it.
	for _, one := range stored {
		if one.GoesTo(call.URL) || one.GoesTo(response.URL) {
			values[one.Name], _ = one.Reveal(c.Box) // one that does not open cannot be sought
		}
	}
	hider := secrets.NewHider(slices.Collect(maps.Values(values))...)
	result := c.judge(response, err, hider)
	if result.Failure != "" {
		result.Failure = call.Method + " " + hider.Text(call.URL.Host) + " " + result.Failure
	}
	return result, nil
}

func secretFailure(format string, args ...any) Result {
	return Result{Failure: fmt.Sprintf(format, args...), Forbidden: true, BySecret: true}
}

type timedOut time.Duration

func (t timedOut) Error() string { return "timed out after " + time.Duration(t).String() }

// judge says what a response, or the error that came in its place, means for the call.
func (c *Caller) judge(response egress.Response, err error, hider *secrets.Hider) Result {
	result := Result{Status: response.Status, Taken: response.Taken, Wait: response.RetryAfter(c.Now())}
	var unreadable error
	result.Response, unreadable = read(response, hider)
	_, isLate := errors.AsType[timedOut](err)
	switch status := response.Status; {
	case errors.Is(err, egress.ErrRefused):
		result.Failure, result.Forbidden = "was "+hider.Text(err.Error()), true
	case status != 0 && status/100 != 2:
		result.Failure = fmt.Sprintf("answered with status %d %s", status, problem.Shorten(value.Text(result.Response), 200))
		result.Transient = status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || result.Wait > 0
	case isLate:
		result.Failure, result.Transient = err.Error(), true
	case err != nil:
		result.Failure, result.Transient = "failed: "+hider.Text(err.Error()), true
	case unreadable != nil:
		result.Failure = "answered, but " + unreadable.Error()
	}
	switch {
	case result.Failure == "":
	case response.Taken:
		result.Failure, result.Transient = result.Failure+"; the service had taken the request, so it is not sent again", false
	case response.Referred:
		result.Failure, result.Transient = result.Failure+"; the request was redirected and may or may not have been carried out, so it is not sent again", false
	case result.Wait > maxRetryAfter:
		result.Failure, result.Transient = result.Failure+"; the service asks to wait for more than a day", false
	}
	result.Wait = min(result.Wait, maxRetryAfter)
	return result
}

// read returns the value of a response. One that is not what its type says is text.
func read(response egress.Response, hider *secrets.Hider) (any, error) {
	raw, err := payload.Inflate(response.Header.Get("Content-Encoding"), response.Body, egress.MaxResponseBytes)
	if err != nil {
		return nil, err
	}
	bodyType := payload.TypeOf(response.Header.Get("Content-Type"))
	if bodyType.IsForm(raw) { // reading it would cut a secret apart at each & and =
		raw = []byte(hider.Text(string(raw)))
	}
	v, _ := bodyType.Read(raw)
	return hider.Value(v), nil
}
