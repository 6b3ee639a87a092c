// Package timeid makes the ids of runs, approvals, notifications and deliveries.
package timeid

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"
)

// Source makes ids that sort by time, so that new keys are appended at the end of their range.
type Source struct{ last atomic.Int64 }

const timeDigits = 14

// Digits is the length of an id.
const Digits = timeDigits + 10

// Next returns an id that sorts after all that the source has made before.
func (s *Source) Next(now time.Time) string {
	for {
		last := s.last.Load()
		if micros := max(now.UnixMicro(), last+1); s.last.CompareAndSwap(last, micros) {
			return fmt.Sprintf("%014x%010x", micros, rand.Uint64()>>24)
		}
	}
}

// Time returns when an id was made. The id must come from a Source.
func Time(id string) time.Time {
	micros, _ := strconv.ParseInt(id[:timeDigits], 16, 64)
	return time.UnixMicro(micros).UTC().Truncate(time.Millisecond)
}
