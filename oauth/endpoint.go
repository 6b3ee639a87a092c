package oauth

import (
	"errors"
	"net/http"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/web"
)

func allowAnyOrigin(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		next(w, r)
	}
}

func preflight(method string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Methods", method+", OPTIONS")
		w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, MCP-Protocol-Version, *")
		w.Header().Set("Access-Control-Max-Age", "7200")
		w.WriteHeader(http.StatusNoContent)
	}
}

// protocolError is a failure in OAuth's own terms. Clients act on its code, so
// a failure of the store must never become one.
type protocolError struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e *protocolError) Error() string { return e.Code + ": " + e.Description }

func refuse(code, description string) error { return &protocolError{code, description} }

// endpoint serves a JSON answer or its error.
func endpoint[T any](success int, handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		answer, err := handle(r)
		if err == nil {
			writeJSON(w, success, answer)
			return
		}
		status := http.StatusBadRequest
		failure, ok := errors.AsType[*protocolError](err)
		switch {
		case !ok:
			refusal := problem.Public(r.Context(), err)
			status, failure = max(refusal.Code.HTTPStatus(), http.StatusInternalServerError), &protocolError{"server_error", refusal.Error()}
		case failure.Code == "invalid_client":
			status = http.StatusUnauthorized
			if _, _, basic := r.BasicAuth(); basic {
				w.Header().Set("WWW-Authenticate", `Basic realm="Draftgate"`)
			}
		case failure.Code == "too_many_requests":
			status = http.StatusTooManyRequests
			w.Header().Set("Retry-After", "1")
		}
		writeJSON(w, status, failure)
	}
}

func writeJSON(w http.ResponseWriter, status int, answer any) {
	body, _ := web.Encode(answer) // the package's answers hold only strings and numbers
	web.WriteJSON(w, status, body)
}
