package store

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// instant is a store whose transactions take only the time of their functions.
type instant struct{ Store }

func (instant) View(_ context.Context, fn func(Reader) error) error { return fn(nil) }

// readers has each caller read on several connections for ten seconds of a fake clock. It returns the time that each
// spent reading, and the longest that each waited after its first second.
func readers(t *testing.T, connections []int, each []time.Duration) (used, waited []time.Duration) {
	used, waited = make([]time.Duration, len(each)), make([]time.Duration, len(each))
	synctest.Test(t, func(t *testing.T) {
		db, start := NewFair(instant{}, Shares{Long: 5 * time.Millisecond, Readers: 2}), time.Now()
		var all sync.WaitGroup
		var mu sync.Mutex
		for caller := range each {
			for range connections[caller] {
				all.Go(func() {
					for asked := start; time.Since(start) < 10*time.Second; asked = time.Now() {
						_ = db.View(WithCaller(t.Context(), Caller{ID: uint64(caller + 1)}), func(Reader) error {
							mu.Lock()
							if used[caller] += each[caller]; asked.Sub(start) > time.Second {
								waited[caller] = max(waited[caller], time.Since(asked))
							}
							mu.Unlock()
							time.Sleep(each[caller])
							return nil
						})
					}
				})
			}
		}
		all.Wait()
	})
	return used, waited
}

func TestLongReadersShareEquallyAndShortOnesNeverWait(t *testing.T) {
	used, waited := readers(t, []int{12, 3, 3, 1}, []time.Duration{50 * time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond, time.Millisecond})
	least, most := slices.Min(used[:3]), slices.Max(used[:3])
	if most > least*5/4 || most > 8*time.Second || least < 6*time.Second || waited[3] > 0 {
		t.Errorf("they used %v, and waited %v", used, waited)
	}
}

func TestACallerWhoIsAloneIsNotHeldBack(t *testing.T) {
	if used, waited := readers(t, []int{12}, []time.Duration{50 * time.Millisecond}); waited[0] > 0 {
		t.Errorf("it used %v, and waited %v", used, waited)
	}
}

func TestAStuckReaderLosesItsPlace(t *testing.T) {
	if _, waited := readers(t, []int{2, 1, 1}, []time.Duration{4 * time.Second, 10 * time.Millisecond, time.Millisecond}); waited[1] == 0 || waited[1] > maxHold {
		t.Errorf("they waited %v", waited)
	}
}
