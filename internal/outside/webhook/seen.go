package webhook

import (
	"crypto/sha256"
	"time"

	"github.com/draftgate/draftgate/store"
)

const seen store.Space = "es" // period, digest of the receiver and the event's id -> run id

// An event is remembered for at least 30 days, within which services send one again.
// Keys begin with a period, so that forgetting reads only what it deletes.
const (
	period      = 10 * 24 * time.Hour
	pastPeriods = 3
)

func periodOf(now time.Time) uint64 { return uint64(now.Unix() / int64(period/time.Second)) }

func (e *Event) key(receiver string, period uint64) []byte {
	digest := sha256.Sum256([]byte(receiver + "\x00" + e.id))
	return seen.Key(store.Ordered(period), string(digest[:20]))
}

// RunOf returns the run that the event reached when it came to this receiver before, or "".
func (e *Event) RunOf(tx store.Reader, receiver string, now time.Time) (string, error) {
	if e.id == "" {
		return "", nil
	}
	var keys [][]byte
	for p := periodOf(now) - pastPeriods; p <= periodOf(now)+1; p++ { // another node's clock may be ahead
		keys = append(keys, e.key(receiver, p))
	}
	runs, err := tx.GetMany(keys)
	for _, run := range runs {
		if run != nil {
			return string(run), nil
		}
	}
	return "", err
}

// Remember notes that the event has reached a run.
func (e *Event) Remember(tx store.Writer, receiver, runID string, now time.Time) {
	if e.id != "" {
		tx.Put(e.key(receiver, periodOf(now)), []byte(runID))
	}
}

// Forgotten is the range of the stored events that are no longer looked for.
func Forgotten(now time.Time) store.Range {
	return store.Range{Start: seen.Key(), End: seen.Key(store.Ordered(periodOf(now) - pastPeriods))}
}
