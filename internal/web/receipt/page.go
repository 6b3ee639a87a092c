package receipt

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"time"

	"github.com/draftgate/draftgate/store"
)

// pageParam is the part of an address that names a kept page.
const pageParam = "sent"

const (
	// A refusal holds what was typed, to which its person may come back much later.
	refusalLifetime = 24 * time.Hour
	// Any other page may hold a new key.
	resultLifetime = 10 * time.Minute
)

// keepPage returns the redirect that stands for an answer, and whether it leads to
// all that the answer says. That is false for a page that could not be stored.
func (k *Keeper) keepPage(ctx context.Context, p Post, given *answer) (redirect *answer, kept bool) {
	if given.Headers.Get("Location") != "" {
		return given, true
	}
	secret, address := rand.Text(), *p.URL
	query := address.Query()
	query.Set(pageParam, secret)
	address.RawQuery = query.Encode()
	redirect = &answer{Status: http.StatusSeeOther, Headers: http.Header{"Location": {address.RequestURI()}, "Set-Cookie": given.Headers["Set-Cookie"]}}
	if !k.affords(p.UserID, len(given.Body)) {
		return redirect, false
	}
	page, lifetime := &answer{given.Status, given.Headers.Clone(), given.Body}, resultLifetime
	if page.Headers.Del("Set-Cookie"); page.Status >= http.StatusBadRequest {
		lifetime = refusalLifetime
	}
	err := k.db.Update(ctx, func(tx store.Writer) error { return k.put(tx, pages, secret, p.UserID, page, lifetime) })
	if err != nil {
		slog.WarnContext(ctx, "could not keep the page that answers a form", "error", err)
	}
	return redirect, err == nil
}

// TakePageName removes the name of a kept page from a request's address, so that
// links and forms do not repeat it, and returns it. Call it before parsing the form.
func TakePageName(r *http.Request) string {
	query := r.URL.Query()
	name := query.Get(pageParam)
	if name != "" {
		query.Del(pageParam)
		r.URL.RawQuery = query.Encode()
	}
	return name
}

// ShowPage answers a GET with the kept page of that name, and reports whether there
// is one for this user, who is "" if nobody is signed in.
func (k *Keeper) ShowPage(w http.ResponseWriter, r *http.Request, name, userID string) (bool, error) {
	if name == "" || r.Method != http.MethodGet {
		return false, nil
	}
	kept, err := k.get(r.Context(), pages, name)
	if kept == nil || kept.UserID != "" && kept.UserID != userID {
		return false, err
	}
	page, err := kept.open(name)
	if err != nil {
		return false, err
	}
	page.writeTo(w)
	return true, nil
}
