package history

import (
	"encoding/binary"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/store"
)

const sentSpace store.Space = "hs" // stamp, run id -> Sent

// Sent is what a flow has sent out, which no undo can take back. It holds none of the content.
type Sent struct {
	Cause records.Cause
	// Notifications counts the people who were told. If it is 0, this is a call to Host.
	Notifications int
	Host          string
}

// NoteSent keeps, for as long as the history, that the flow which writes through s has notified people or called a host.
func NoteSent(s *records.Session, notifications int, host string) {
	if stamp := s.NextStamp(); stamp != 0 {
		raw := appendSized(binary.AppendUvarint(nil, uint64(notifications)), host)
		s.Tx.Put(append(appendStamp([]byte(sentSpace), stamp), s.Cause.RunID...), appendCause(raw, &s.Cause))
	}
}

// ScanSent visits a page of what was sent in a span, oldest first. It begins at from, which is nil at first, and
// returns where the next page begins, or nil.
func ScanSent(tx store.Reader, span Span, from []byte, visit func(*Sent)) (next []byte, err error) {
	const page = 20_000
	keys, count := span.keysIn(sentSpace), 0
	if from != nil {
		keys.Start = from
	}
	err = tx.Scan(keys, func(key, raw []byte) bool {
		if count++; count > page {
			next = append(next, key...)
			return false
		}
		r := reader(raw)
		sent := Sent{Notifications: int(r.number()), Host: r.text()}
		sent.Cause = decodeCause(r)
		visit(&sent)
		return true
	})
	return next, err
}

// firstSent returns the keys of the first few things that were sent in a span.
func firstSent(tx store.Reader, span Span, limit int) (keys [][]byte, err error) {
	err = tx.Scan(span.keysIn(sentSpace), func(key, _ []byte) bool {
		keys = append(keys, append([]byte(nil), key...))
		return len(keys) < limit
	})
	return keys, err
}
