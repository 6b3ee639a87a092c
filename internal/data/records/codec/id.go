package codec

import (
	"math/rand/v2"
	"sync"
	"time"
)

const (
	idDigits   = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	idHalf     = 8
	idHalfSize = 62 * 62 * 62 * 62 * 62 * 62 * 62 * 62
)

var lastID struct {
	sync.Mutex
	milli, sequence uint64
}

// NewID returns an id of 16 letters and digits. It sorts after all earlier ids of this process, so inserts
// append. The first half is the millisecond. The second starts at random and grows by random steps, so
// that nodes do not collide.
func NewID() string {
	now := uint64(time.Now().UnixMilli())
	lastID.Lock()
	lastID.sequence += 1 + rand.Uint64N(1<<24)
	if now > lastID.milli || lastID.sequence >= idHalfSize {
		lastID.milli, lastID.sequence = max(now, lastID.milli+1), rand.Uint64N(idHalfSize/2)
	}
	milli, sequence := lastID.milli, lastID.sequence
	lastID.Unlock()

	var id [2 * idHalf]byte
	for i := idHalf - 1; i >= 0; i-- {
		id[i], id[idHalf+i] = idDigits[milli%62], idDigits[sequence%62]
		milli, sequence = milli/62, sequence/62
	}
	return string(id[:])
}
