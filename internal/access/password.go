package access

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"runtime/debug"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"

	"github.com/draftgate/draftgate/internal/problem"
)

// MinPasswordLength is the fewest characters that a password may have.
const MinPasswordLength = 8

const maxPasswordBytes = 1024

func checkPassword(password string, at problem.Path, problems *problem.List) {
	if utf8.RuneCountInString(password) < MinPasswordLength {
		problems.Add(problem.Invalid, at, "is too short; use at least %d characters", MinPasswordLength)
	} else if len(password) > maxPasswordBytes {
		problems.Add(problem.Invalid, at, "is too long; use at most %d bytes", maxPasswordBytes)
	}
}

// passwordHash is an argon2id hash with its parameters, which are stored so
// that a later release can raise them.
type passwordHash struct {
	MemoryKiB uint32 `json:"memoryKiB"`
	Passes    uint32 `json:"passes"`
	Salt      []byte `json:"salt"`
	Argon2id  []byte `json:"argon2id"`
}

// blankHash has OWASP's recommended parameters, and matches no password.
func blankHash() *passwordHash {
	return &passwordHash{MemoryKiB: 19 << 10, Passes: 2, Salt: []byte(rand.Text())}
}

func hashPassword(ctx context.Context, password string) (*passwordHash, error) {
	h := blankHash()
	var err error
	h.Argon2id, err = h.derive(ctx, password)
	return h, err
}

func (h *passwordHash) matches(ctx context.Context, password string) (bool, error) {
	derived, err := h.derive(ctx, password)
	return err == nil && subtle.ConstantTimeCompare(derived, h.Argon2id) == 1, err
}

// hashSlots bounds the memory and the processors that hashing can take.
var hashSlots = make(chan struct{}, 2)

// releaseMemory fires once hashing pauses. An idle process collects no garbage,
// and would keep each hash's working memory for minutes.
var releaseMemory = sync.OnceValue(func() *time.Timer { return time.AfterFunc(time.Hour, debug.FreeOSMemory) })

func (h *passwordHash) derive(ctx context.Context, password string) ([]byte, error) {
	select {
	case hashSlots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	releaseMemory().Stop()
	defer func() {
		<-hashSlots
		releaseMemory().Reset(50 * time.Millisecond)
	}()
	return argon2.IDKey([]byte(password), h.Salt, h.Passes, h.MemoryKiB, 1, 32), nil
}
