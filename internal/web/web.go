// Package web holds what the HTTP surfaces share: their routes, reading a
// bounded body, and writing an answer or a refusal.
package web

import (
	"bytes"
	"errors"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// MCPPath is where the server serves MCP.
const MCPPath = "/api/v1/mcp"

// The sizes that a request's body may have.
const (
	MaxBody     = 4 << 20
	MaxBulkBody = 64 << 20
)

// ReadBody reads a request's body, refusing one of more than limit bytes.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength <= limit {
		// At most 64 KiB is reserved up front, so that a slow client cannot hold memory by declaring a large body.
		body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 64<<10)+bytes.MinRead))
		_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
		if err == nil {
			return body.Bytes(), nil
		}
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); !tooLarge {
			return nil, problem.Refuse(problem.Invalid, "", "the request's body did not arrive whole; send it again")
		}
	}
	return nil, problem.Refuse(problem.TooLarge, "", "the request's body is over the limit of %d MiB; send less at a time", limit>>20)
}

// Encode returns v as JSON. A jsontext.Value is trusted to be valid already.
func Encode(v any) (jsontext.Value, error) {
	if encoded, ok := v.(jsontext.Value); ok {
		return encoded, nil
	}
	return json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// WriteJSON sends an answer that is already encoded.
func WriteJSON(w http.ResponseWriter, status int, body []byte) {
	header := w.Header()
	header["Content-Type"] = jsonType
	header["X-Content-Type-Options"] = noSniff
	header["Cache-Control"] = noStore
	header["Content-Length"] = []string{strconv.Itoa(len(body))}
	w.WriteHeader(status)
	_, _ = w.Write(body) // fails only when the client has gone
}

var (
	jsonType = []string{"application/json"}
	noSniff  = []string{"nosniff"}
	noStore  = []string{"no-store"}
)

// SetPageHeaders keeps a page from being framed, sniffed or cached, and keeps its address from being sent to other
// sites.
func SetPageHeaders(header http.Header, contentSecurityPolicy string) {
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
}

// RefusalJSON is the body that tells a caller of a refusal.
func RefusalJSON(refusal *problem.Refusal) []byte {
	body, _ := Encode(refusal.Body()) // strings always encode
	return body
}

// WriteError sends what the caller may learn of err, with the status of its code.
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	refusal := problem.Public(r.Context(), err)
	WriteJSON(w, refusal.Code.HTTPStatus(), RefusalJSON(refusal))
}
