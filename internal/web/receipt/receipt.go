// Package receipt makes a posted form act once and end in a redirect, on any node.
//
// A page gives each of its forms a random token. The answer to a post is stored
// under a digest of the token and all that was posted, and a repeat gets the same
// answer. An answer that is a page is kept, and the browser is sent to fetch it.
// Answers can hold secrets and private text, so they are encrypted with the digest,
// which the server does not keep.
package receipt

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// TokenField is the input that holds a form's token. A post without one, as a
// script sends it, is answered directly each time.
const TokenField = "_form"

const (
	// receiptLifetime is as long as a session lasts.
	receiptLifetime = 7 * 24 * time.Hour
	// maxWait is how long after a post its repeat still waits for the answer.
	maxWait      = time.Minute
	pollInterval = 50 * time.Millisecond

	// Each user has this storage budget, and all who are not signed in share one. Once it is spent, pages are sent
	// directly instead of being stored.
	budgetBytes, budgetBytesPerSecond = 16 << 20, 2 << 10
	// strangerCost is what a receipt takes from the budget of those who are not signed in.
	strangerCost = 2 << 10
)

// ErrUnanswered refuses a repeat whose first post has no answer, and may or may not have acted.
var ErrUnanswered = problem.Refuse(problem.Conflict, "", "this form was sent before, and that is still being worked on or was cut off; look whether it took effect before you fill it in anew")

// Keeper stores the answers to posts.
type Keeper struct {
	db      store.Store
	now     func() time.Time
	budgets *lru.Cache[string, *rate.Limiter]
}

// New returns a keeper.
func New(db store.Store, now func() time.Time) *Keeper {
	return &Keeper{db: db, now: now, budgets: auth.NewCache[string, *rate.Limiter]()}
}

// Post is a request whose form has been parsed.
type Post struct {
	*http.Request
	// UserID is who sent it, or "" for someone who is not signed in.
	UserID string
}

func (p Post) hasToken() bool { return p.PostForm.Get(TokenField) != "" }

func (p Post) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(p.URL.RequestURI()+"\n"+p.PostForm.Encode())))
}

// Once lets handle answer a post, unless it has been sent before. If it returns an
// error, handle did not run and nothing was written to w.
func (k *Keeper) Once(w http.ResponseWriter, p Post, handle http.HandlerFunc) error {
	if !p.hasToken() || p.UserID == "" && !k.affords("", strangerCost) {
		handle(w, p.Request)
		return nil
	}
	// A second click drops the first request, whose work must still be finished.
	ctx, digest := context.WithoutCancel(p.Context()), p.digest()
	earlier, err := k.claim(ctx, digest, p.UserID)
	if err != nil {
		return err
	}
	if earlier != nil {
		return k.replay(w, p, earlier)
	}
	given := record(handle, p.WithContext(ctx))
	redirect, kept := k.keepPage(ctx, p, given)
	err = k.db.Update(ctx, func(tx store.Writer) error { return k.put(tx, receipts, digest, p.UserID, redirect, receiptLifetime) })
	if err != nil {
		slog.WarnContext(ctx, "could not store the answer to a form", "error", err)
	}
	if kept {
		given = redirect
	}
	given.writeTo(w)
	return nil
}

// Refuse answers a post that its sender may not make. A repeat of an earlier post gets that post's answer, as when
// someone clicks "Sign out" twice. Otherwise refuse writes the answer, and the form can still be sent later.
func (k *Keeper) Refuse(w http.ResponseWriter, p Post, refuse http.HandlerFunc) {
	if !p.hasToken() {
		refuse(w, p.Request)
		return
	}
	if earlier, _ := k.get(p.Context(), receipts, p.digest()); earlier != nil && k.replay(w, p, earlier) == nil {
		return
	}
	given := record(refuse, p.Request)
	if redirect, kept := k.keepPage(p.Context(), p, given); kept {
		given = redirect
	}
	given.writeTo(w)
}

// claim records that a post is being handled. If it was sent before, claim returns the existing entry instead.
func (k *Keeper) claim(ctx context.Context, digest, userID string) (earlier *entry, err error) {
	err = k.db.Update(ctx, func(tx store.Writer) (err error) {
		if earlier, err = store.GetJSON[entry](tx, keyOf(receipts, digest)); earlier != nil || err != nil {
			return err
		}
		return k.put(tx, receipts, digest, userID, nil, receiptLifetime)
	})
	return earlier, err
}

// replay sends an earlier post's answer, waiting for it if need be.
func (k *Keeper) replay(w http.ResponseWriter, p Post, earlier *entry) (err error) {
	if p.UserID != "" && earlier.UserID != p.UserID {
		return problem.Refuse(problem.Conflict, "", "someone else has sent this form already; open the page again")
	}
	digest := p.digest()
	for earlier.Sealed == nil {
		if k.now().Sub(earlier.CreatedAt) > maxWait {
			return ErrUnanswered
		}
		select {
		case <-p.Context().Done():
			return ErrUnanswered
		case <-time.After(pollInterval):
		}
		if earlier, err = k.get(p.Context(), receipts, digest); earlier == nil {
			return errors.Join(ErrUnanswered, err)
		}
	}
	given, err := earlier.open(digest)
	if err == nil {
		given.writeTo(w)
	}
	return err
}

func (k *Keeper) affords(userID string, bytes int) bool {
	fresh := rate.NewLimiter(budgetBytesPerSecond, budgetBytes)
	budget, known, _ := k.budgets.PeekOrAdd(userID, fresh)
	if !known {
		budget = fresh
	}
	return budget.AllowN(k.now(), bytes)
}

// Expire deletes the receipts and pages that have run out.
func (k *Keeper) Expire(ctx context.Context) error {
	return errors.Join(auth.DeleteExpired(ctx, k.db, receipts, k.now()), auth.DeleteExpired(ctx, k.db, pages, k.now()))
}
