package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/payload"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/outside/egress"
)

// A client need not register. Its id may be the https address of a document that describes it
// (draft-ietf-oauth-client-id-metadata-document). The document is fetched anew for each step of a
// consent, and only for a person who is signed in, so strangers cannot make the server call out.
// The token endpoint uses the copy that the consent stored.

const (
	maxDocumentBytes = 5 << 10
	documentTimeout  = 5 * time.Second
)

// clientDocument is the part of a client's document that has an effect.
type clientDocument struct {
	ID string `json:"client_id"`
	clientMetadata
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	Secret      string   `json:"client_secret"`
}

func isDocumentID(id string) bool { return strings.HasPrefix(id, "https://") }

// documentAddress refuses an id that could be spelt in several ways, since ids are compared as text.
func documentAddress(id string) (*url.URL, error) {
	address, err := parseRedirect(id)
	if err != nil {
		return nil, fmt.Errorf("its address %w", err)
	}
	segments := strings.Split(address.Path, "/")
	if len(id) > maxIDBytes || len(address.Path) < 2 || slices.Contains(segments, ".") || slices.Contains(segments, "..") {
		return nil, fmt.Errorf("its address needs a path without . or .., and may have %d bytes", maxIDBytes)
	}
	return address, nil
}

// fetchClient reads a client's document. Its error is for the person who was asked to consent.
func (s *Server) fetchClient(r *http.Request, id string) (*client, error) {
	if !s.registrationLimiter(r).AllowN(s.app.Now(), 1) {
		return nil, problem.Refuse(problem.RateLimited, "", "Too many apps are connecting from your address. Try again in a second.")
	}
	document, err := s.fetchDocument(r.Context(), id)
	if err != nil {
		return nil, problem.Refuse(problem.Invalid, "", "The app's description of itself cannot be used: %v.", err)
	}
	return &client{ID: id, Name: document.Name, RedirectURIs: document.RedirectURIs}, nil
}

func (s *Server) fetchDocument(ctx context.Context, id string) (*clientDocument, error) {
	address, err := documentAddress(id)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, documentTimeout)
	defer cancel()
	response, err := s.outside.Do(ctx, egress.Request{Method: http.MethodGet, URL: address, Header: http.Header{"Accept": {"application/json"}}, Direct: true})
	if err != nil {
		return nil, fmt.Errorf("this server cannot fetch it (%w)", err)
	}
	if response.Status != http.StatusOK {
		return nil, fmt.Errorf("%s answered with the status %d", address.Host, response.Status)
	}
	document := new(clientDocument)
	body, err := payload.Inflate(response.Header.Get("Content-Encoding"), response.Body, maxDocumentBytes)
	switch {
	case err != nil || len(body) > maxDocumentBytes || json.Unmarshal(body, document) != nil:
		return nil, errors.New("it is not a JSON object of at most 5 KiB")
	case document.ID != id:
		return nil, errors.New("its client_id is not its own address")
	case document.Secret != "" || cmp.Or(document.AuthMethod, "none") != "none" && !slices.Contains(document.AuthMethods, "none"):
		return nil, errors.New("it must allow the token_endpoint_auth_method none, and hold no secret")
	}
	document.AuthMethod = "none"
	return document, document.normalize()
}

// documentHost is the site that vouches for a client's name, or "" for a client that registered.
func (c *client) documentHost() string {
	if address, err := url.Parse(c.ID); err == nil {
		return address.Host
	}
	return ""
}
