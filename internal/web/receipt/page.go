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
	// A refusal holds typed text, which the person may come back to much later.
	refusalLifetime = 24 * time.Hour
	// Any other page may show a new API key, so it is kept only briefly.
	resultLifetime = 10 * time.Minute
)

// keepPage stores a page and returns a redirect to it. An answer that is already a redirect is returned unchanged. kept
// is false if the page could not be stored.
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

// ShowPage answers a GET with the stored page of that name, and reports whether there was one for this user. userID is
// "" if nobody is signed in.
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
