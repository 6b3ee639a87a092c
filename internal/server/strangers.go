package server

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/oauth"
)

const (
	// smallBody is enough for a sign-in and for most webhooks, which thus never wait.
	smallBody      = 64 << 10
	strangerQueues = 16
)

// rationStrangers bounds the memory that callers with no valid credential can
// fill: webhooks and forms are read whole before anything vouches for them.
// Their large bodies take turns.
func rationStrangers(a *services.App, tokens *oauth.Server, next http.Handler) http.Handler {
	queues := auth.NewQueues(strangerQueues)
	isKnown := func(r *http.Request) bool {
		if token, ok := strings.CutPrefix(r.URL.Path, files.UploadPath); ok {
			_, _, err := a.Access.FollowLink(r, files.UploadPurpose, token)
			return err == nil
		}
		if auth.HasAgentCredential(r) {
			_, err := tokens.Authenticate(r)
			return err == nil
		}
		return a.Access.HasSession(r)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hasLargeBody(r) && !isKnown(r) {
			leave, ok := queues.Enter(r.Context(), auth.Network(r.RemoteAddr))
			if !ok {
				w.Header().Set("Retry-After", "10")
				web.WriteError(w, r, problem.Refuse(problem.RateLimited, "", "too many bodies of over 64 KiB are arriving with no credential; try again in 10 s"))
				return
			}
			defer leave()
		}
		next.ServeHTTP(w, r)
	})
}

// hasLargeBody reads ahead in a body of unannounced length, and puts back what it read.
func hasLargeBody(r *http.Request) bool {
	if r.ContentLength >= 0 {
		return r.ContentLength > smallBody
	}
	start, _ := io.ReadAll(io.LimitReader(r.Body, smallBody+1)) // the handler's own read meets a failure again
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), r.Body), r.Body}
	return len(start) > smallBody
}
