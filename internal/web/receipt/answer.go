package receipt

import (
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/store"
)

// The package's stored keys.
const (
	receipts store.Space = "wr" // digest of a post's digest -> entry
	pages    store.Space = "wp" // digest of a page's secret -> entry
)

// answer is an http.ResponseWriter that records a response, so that it can be stored and sent later.
type answer struct {
	Status  int         `json:"status"`
	Headers http.Header `json:"headers"`
	Body    []byte      `json:"body,omitzero"`
}

func record(handle http.HandlerFunc, r *http.Request) *answer {
	a := &answer{Status: http.StatusOK, Headers: http.Header{}}
	handle(a, r)
	return a
}

func (a *answer) Header() http.Header    { return a.Headers }
func (a *answer) WriteHeader(status int) { a.Status = status }

func (a *answer) Write(p []byte) (int, error) {
	a.Body = append(a.Body, p...)
	return len(p), nil
}

func (a *answer) writeTo(w http.ResponseWriter) {
	maps.Copy(w.Header(), a.Headers)
	w.WriteHeader(a.Status)
	_, _ = w.Write(a.Body) // nothing can be done for a browser that has gone
}

// entry is a stored answer.
type entry struct {
	ExpiresAt time.Time `json:"expiresAt"`
	CreatedAt time.Time `json:"createdAt"`
	UserID    string    `json:"userId,omitzero"`
	// Sealed is nil while the post is being worked on.
	Sealed []byte `json:"sealed,omitzero"`
}

func keyOf(space store.Space, secret string) []byte { return space.Key(auth.Digest(secret)) }

// boxOf returns the box that encrypts an entry. Its key cannot be derived from the digest under which the entry is
// stored.
func boxOf(secret string) *seal.Box { return seal.New("answer to a form "+secret, "") }

func (k *Keeper) put(tx store.Writer, space store.Space, secret, userID string, a *answer, lifetime time.Duration) error {
	now := k.now().UTC()
	e := entry{ExpiresAt: now.Add(lifetime), CreatedAt: now, UserID: userID}
	if a != nil {
		plain, err := json.Marshal(a)
		if err != nil {
			return err
		}
		if e.Sealed, err = boxOf(secret).Seal(plain, userID); err != nil {
			return err
		}
	}
	return store.PutJSON(tx, keyOf(space, secret), e)
}

// get returns nil for an entry that is absent or has run out.
func (k *Keeper) get(ctx context.Context, space store.Space, secret string) (e *entry, err error) {
	err = k.db.View(ctx, func(tx store.Reader) (err error) {
		e, err = store.GetJSON[entry](tx, keyOf(space, secret))
		return err
	})
	if err != nil || e == nil || !k.now().Before(e.ExpiresAt) {
		return nil, err
	}
	return e, nil
}

func (e *entry) open(secret string) (*answer, error) {
	plain, err := boxOf(secret).Open(e.Sealed, e.UserID)
	if err != nil {
		return nil, err
	}
	a := new(answer)
	return a, json.Unmarshal(plain, a)
}
