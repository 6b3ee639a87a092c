package auth

import (
	"context"
	"errors"
	"hash/maphash"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/draftgate/draftgate/internal/base/problem"
)

const (
	// This many failures are allowed before a wait: freeFailures for one account from one network, and
	// freeSharedFailures for an account or a network as a whole.
	freeFailures       = 5
	freeSharedFailures = 30

	longestWait = time.Minute
	forgetAfter = 15 * time.Minute
)

// throttle slows password guessing. A wait applies only to the pair of account and network that failed, so nobody can
// lock a user out from another network. After many failures for the whole account or network, a pair must wait from its
// first failure.
type throttle struct {
	now  func() time.Time
	seed maphash.Seed
	// turns lets each network try one password at a time. A flood thus takes only one place in the hashing queue, and
	// each failure is counted before the next try.
	turns *Queues

	mu       sync.Mutex
	failures *lru.Cache[source, failures]
}

// source is what failures are counted by: an account, a network, or the pair of both.
type source struct {
	account uint64
	network netip.Prefix
}

type failures struct {
	count       int
	last, until time.Time
}

func newThrottle(now func() time.Time) *throttle {
	return &throttle{now: now, seed: maphash.MakeSeed(), turns: NewQueues(256), failures: NewCache[source, failures]()}
}

// throttledError is a rate_limited Refusal that says how long to wait.
type throttledError struct{ seconds int }

func (e *throttledError) Error() string { return e.Unwrap().Error() }

func (e *throttledError) Unwrap() error {
	return problem.Refuse(problem.RateLimited, "", "too many failed sign-ins; try again in %d s", e.seconds)
}

func throttled(wait time.Duration) error {
	return &throttledError{int((wait + time.Second - 1) / time.Second)}
}

// SetRetryAfter sets the header of that name, if err tells a caller to wait before the next password.
func SetRetryAfter(w http.ResponseWriter, err error) {
	if throttled, ok := errors.AsType[*throttledError](err); ok {
		w.Header().Set("Retry-After", strconv.Itoa(throttled.seconds))
	}
}

// attempt runs try, which reports whether the password is right, unless the
// caller must wait. A wrong password that starts a wait is a throttledError.
func (t *throttle) attempt(ctx context.Context, remoteAddr, email string, try func() (bool, error)) (bool, error) {
	pair := source{account: maphash.String(t.seed, email), network: Network(remoteAddr)}
	if err := t.refuse(pair); err != nil {
		return false, err
	}
	leave, ok := t.turns.Enter(ctx, pair.network)
	if !ok {
		return false, throttled(LongestWait)
	}
	defer leave()
	if err := t.refuse(pair); err != nil {
		return false, err
	}
	right, err := try()
	if err != nil {
		return false, err
	}
	if right {
		t.failures.Remove(pair)
		return true, nil
	}
	t.fail(pair)
	return false, t.refuse(pair)
}

func (t *throttle) refuse(pair source) error {
	f, _ := t.failures.Get(pair)
	if wait := f.until.Sub(t.now()); wait > 0 {
		return throttled(wait)
	}
	return nil
}

func (t *throttle) fail(pair source) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	count := func(s source) failures {
		f, _ := t.failures.Get(s)
		if now.Sub(f.last) > forgetAfter {
			f.count = 0
		}
		f.count++
		f.last = now
		t.failures.Add(s, f)
		return f
	}
	f := count(pair)
	shared := max(count(source{account: pair.account}).count, count(source{network: pair.network}).count)
	excess := f.count - freeFailures
	if shared > freeSharedFailures {
		excess = f.count
	}
	if excess > 0 {
		f.until = now.Add(min(time.Second<<min(excess, 10), longestWait))
		t.failures.Add(pair, f)
	}
}
