package server

import (
	"context"
	"net/http"
	"time"

	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/store"
)

const (
	healthPath    = "/healthz"
	healthTimeout = 5 * time.Second
)

// health answers whether the store can be read and written. One that hangs cannot.
func health(db *store.Monitor) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
		defer cancel()
		if err := db.Health(ctx); err != nil {
			web.WriteError(w, r, err)
			return
		}
		web.WriteJSON(w, http.StatusOK, []byte(`{"ok":true}`))
	}
}
