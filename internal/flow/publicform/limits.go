package publicform

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

const (
	// MaxFileSize bounds a stranger's file, whatever its field takes.
	MaxFileSize files.Size = 10 << 20
	// maxTextBytes bounds the values of one submission.
	maxTextBytes = 64 << 10
)

// RetryAfter is a wait after which a caller may post again.
const RetryAfter = time.Minute

var errTooOften = problem.Refuse(problem.RateLimited, "", "too much has been sent in a short time; wait a minute, and send it again")

// limits lets each name do something a number of times at once, and then once in an interval. Each node counts for itself.
type limits struct {
	burst    int
	interval time.Duration
	now      func() time.Time
	byName   *lru.Cache[string, *rate.Limiter]
}

func newLimits(burst int, interval time.Duration, now func() time.Time) *limits {
	return &limits{burst, interval, now, auth.NewCache[string, *rate.Limiter]()}
}

func (l *limits) of(name string) *rate.Limiter {
	fresh := rate.NewLimiter(rate.Every(l.interval), l.burst)
	if limiter, known, _ := l.byName.PeekOrAdd(name, fresh); known {
		return limiter
	}
	return fresh
}

func (l *limits) take(name string) error {
	if !l.of(name).AllowN(l.now(), 1) {
		return errTooOften
	}
	return nil
}

// charge counts what has been done already, which may put the name in debt.
func (l *limits) charge(name string, times int) { l.of(name).ReserveN(l.now(), times) }
