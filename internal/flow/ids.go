package flow

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"
)

// idSource makes ids that sort by time, so that new keys are appended at the end of their range.
type idSource struct{ last atomic.Int64 }

const (
	idTimeDigits = 14
	idDigits     = idTimeDigits + 10
)

func (ids *idSource) next(now time.Time) string {
	for {
		last := ids.last.Load()
		if micros := max(now.UnixMicro(), last+1); ids.last.CompareAndSwap(last, micros) {
			return fmt.Sprintf("%014x%010x", micros, rand.Uint64()>>24)
		}
	}
}

func timeOfID(id string) time.Time {
	micros, _ := strconv.ParseInt(id[:idTimeDigits], 16, 64) // the id is one of ours
	return time.UnixMicro(micros).UTC().Truncate(time.Millisecond)
}
