package auth

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// BrowserKeyField carries a browser's key in a form.
const BrowserKeyField = "browserKey"

// BrowserKey is a random value that the console's session.js keeps where only this origin can read it. A session that
// is opened with a key needs that key as well as its cookie, because a browser sends cookies to every port of a host,
// and an agent may listen on one.
type BrowserKey struct {
	value string
	// writesOnly means that only writes need the key. A browser without a service worker asks for this, since it cannot
	// send the key when it loads a page.
	writesOnly bool
}

// BrowserKeyOf returns the key that a request carries, if any. A form must have been parsed.
func BrowserKeyOf(r *http.Request) BrowserKey {
	return BrowserKey{
		value:      cmp.Or(r.Header.Get("X-Browser-Key"), r.PostForm.Get(BrowserKeyField), r.Header.Get("Service-Worker-Navigation-Preload")),
		writesOnly: r.PostForm.Has("noWorker"),
	}
}

// Digest stands for the key without giving it away.
func (k BrowserKey) Digest() string { return Digest(k.value) }

const writesOnlyMark = ".writes"

// bind adds the key's digest to a session's secret. The session is stored under
// the digest of the whole, so the binding can be neither cut off nor weakened.
func (k BrowserKey) bind(secret string) string {
	switch {
	case k.value == "":
		return secret
	case k.writesOnly:
		return secret + "." + Digest(k.value) + writesOnlyMark
	}
	return secret + "." + Digest(k.value)
}

// forPages returns the key if the session with this secret needs it on every request, and "" otherwise.
func (k BrowserKey) forPages(secret string) string {
	if strings.HasSuffix(secret, "."+Digest(k.value)) {
		return k.value
	}
	return ""
}

// ErrNoBrowserKey refuses a request that has a session's cookie, but not the key to which it is bound.
var ErrNoBrowserKey = problem.Refuse(problem.Unauthorized, "", "this session works only in the browser in which it was opened; sign in again%s",
	problem.ForAgents(", which a script does at POST /api/v1/auth/login"))

// unlocks reports whether the key lets a request use the session that has this secret.
func (k BrowserKey) unlocks(secret, method string) bool {
	secret, writesOnly := strings.CutSuffix(secret, writesOnlyMark)
	_, boundTo, bound := strings.Cut(secret, ".")
	return !bound || boundTo == Digest(k.value) || writesOnly && (method == http.MethodGet || method == http.MethodHead)
}
