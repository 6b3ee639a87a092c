package oauth

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/internal/web/receipt"
	"github.com/draftgate/draftgate/store"
)

const codeLifetime = 5 * time.Minute

// request is an authorization request whose client and redirect are known to be
// good, so that any other fault in it can be reported to the client.
type request struct {
	query    string
	params   url.Values
	client   *client
	redirect string
	target   *url.URL
}

// readRequest refuses, for the error page, a request whose answer has nowhere safe to go. signedOut is
// why the person may not consent, if they may not.
func (s *Server) readRequest(r *http.Request, query string, signedOut error) (*request, error) {
	params, err := url.ParseQuery(query)
	if err != nil || len(query) > maxBodyBytes/4 || len(params["client_id"]) > 1 || len(params["redirect_uri"]) > 1 {
		return nil, problem.Refuse(problem.Invalid, "", "The link is malformed. Start connecting again from your app.")
	}
	var c *client
	switch id := params.Get("client_id"); {
	case !isDocumentID(id):
		c, err = s.findClient(r.Context(), id)
	case signedOut != nil:
		return &request{query: query, params: params}, signedOut
	default:
		c, err = s.fetchClient(r, id)
	}
	if err != nil {
		return nil, err
	}
	if c == nil {
		return nil, problem.Refuse(problem.Invalid, "", "This app is not registered here, or its registration has expired. Remove this server from the app and add it again.")
	}
	redirect := params.Get("redirect_uri")
	if redirect == "" && len(c.RedirectURIs) == 1 {
		redirect = c.RedirectURIs[0]
	}
	target, err := parseRedirect(redirect)
	if err != nil || !slices.ContainsFunc(c.RedirectURIs, func(registered string) bool { return redirectMatches(registered, redirect) }) {
		return nil, problem.Refuse(problem.Invalid, "", "The link's %s is not one that this app registered. Remove this server from the app and add it again.", problem.Either("redirect_uri", "return address"))
	}
	return &request{query: query, params: params, client: c, redirect: redirect, target: target}, nil
}

func (s *Server) checkRequest(req *request) error {
	if err := checkSingle(req.params); err != nil {
		return err
	}
	switch req.params.Get("response_type") {
	case "code":
	case "":
		return refuse("invalid_request", "response_type is missing; send code")
	default:
		return refuse("unsupported_response_type", "response_type must be code")
	}
	digest, err := base64.RawURLEncoding.DecodeString(req.challenge())
	if err != nil || len(digest) != sha256.Size || req.params.Get("code_challenge_method") != "S256" {
		return refuse("invalid_request", "PKCE is required; send code_challenge with code_challenge_method S256")
	}
	return s.checkResources(req.params)
}

// checkSingle refuses a repeated parameter, whose meaning would be a guess.
func checkSingle(params url.Values) error {
	for name, values := range params {
		if len(values) > 1 && name != "resource" {
			return refuse("invalid_request", "a parameter is repeated; send each once")
		}
	}
	return nil
}

func (r *request) challenge() string { return strings.TrimRight(r.params.Get("code_challenge"), "=") }

// scopes are those asked for. Unknown ones are dropped: clients send OpenID's.
func (r *request) scopes() auth.Scopes {
	if asked := parseScopes(r.params); asked != 0 {
		return asked
	}
	return auth.DefaultScopes
}

func parseScopes(params url.Values) auth.Scopes {
	return auth.ScopesOf(strings.Fields(params.Get("scope"))...)
}

// step handles a good request of a signed-in person. A protocolError that it
// returns goes back to the client; any other is shown to the person.
type step func(w http.ResponseWriter, r *http.Request, req *request, h auth.Human) error

// page serves both the consent page and its form's post, which acts once however often it is sent.
func (s *Server) page(next step) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		web.SetPageHeaders(w.Header(), contentSecurityPolicy)
		keptPage, post := receipt.TakePageName(r), receipt.Post{Request: r}
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		_ = r.ParseForm() // requestOf refuses a form that is not whole
		h, refusal := s.app.Access.Human(r)
		if refusal == nil {
			post.UserID = h.Principal().User.ID
		}
		shown, err := s.receipts.ShowPage(w, r, keptPage, post.UserID)
		switch answer := s.answer(next, h, refusal); {
		case shown || err != nil:
		case refusal == nil:
			err = s.receipts.Once(w, post, answer)
		case problem.CodeOf(refusal) == problem.Unauthorized:
			s.receipts.Refuse(w, post, answer)
		default:
			answer(w, r)
		}
		if err != nil {
			showError(w, r, err)
		}
	}
}

// answer checks the app's request, and then takes the next step unless the person was refused.
func (s *Server) answer(next step, h auth.Human, refusal error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		req, err := s.requestOf(r, refusal)
		if err == nil {
			err = cmp.Or(s.checkRequest(req), refusal)
		}
		if err == nil {
			err = next(w, r, req, h)
		}
		if failure, ok := errors.AsType[*protocolError](err); ok {
			s.sendBack(w, r, req, url.Values{"error": {failure.Code}, "error_description": {failure.Description}})
		} else if auth.NeedsTouch(err) {
			redirect(w, r, auth.ConsentTouchPath+"?next="+url.QueryEscape(authorizePath+"?"+req.params.Encode()))
		} else if problem.CodeOf(err) == problem.Unauthorized {
			if r.Method == http.MethodPost {
				s.app.Access.SetCookies(w, r, nil) // a session that only reads would keep the sign-in page from showing
			}
			redirect(w, r, s.cfg.PublicURL+"/console/login?next="+url.QueryEscape(authorizePath+"?"+req.params.Encode()))
		} else if err != nil {
			showError(w, r, err)
		}
	}
}

// requestOf finds the request in a link, or in the form that carries it along.
func (s *Server) requestOf(r *http.Request, signedOut error) (*request, error) {
	if r.Method != http.MethodPost {
		return s.readRequest(r, r.URL.RawQuery, signedOut)
	}
	if err := s.app.Access.CheckOrigin(r); err != nil {
		return nil, err
	}
	query, err := base64.RawURLEncoding.DecodeString(r.PostFormValue("request"))
	if err != nil || len(query) == 0 {
		return nil, problem.Refuse(problem.Invalid, "", "The form is incomplete. Start connecting again from your app.")
	}
	return s.readRequest(r, string(query), signedOut)
}

// decide turns the person's answer into a code, or a refusal.
func (s *Server) decide(w http.ResponseWriter, r *http.Request, req *request, h auth.Human) error {
	if r.PostForm.Get("decision") != "allow" {
		return refuse("access_denied", "the user denied the request")
	}
	scopes := auth.ScopesOf(r.PostForm["scope"]...) & h.Principal().Scopes
	if scopes == 0 {
		return refuse("access_denied", "the user allowed none of the scopes")
	}
	secret, expiresAt := rand.Text()+rand.Text(), s.app.Now().Add(codeLifetime).UTC()
	err := s.app.DB.Update(r.Context(), func(tx store.Writer) error {
		grant, err := s.app.Access.CreateGrant(tx, h, auth.Consent{
			ClientID: req.client.ID, ClientName: req.client.displayName(), RedirectHost: redirectHost(req.target),
			Scopes: scopes, PackageID: r.PostForm.Get("packageId"), ExpiresAt: expiresAt,
		})
		if err != nil {
			return err
		}
		if err := s.keepClient(tx, *req.client); err != nil {
			return err
		}
		return store.PutJSON(tx, codes.Key(auth.Digest(secret)), &code{
			ClientID: req.client.ID, UserID: grant.UserID, GrantID: grant.ID,
			RedirectURI: req.redirect, Challenge: req.challenge(), ExpiresAt: expiresAt,
		})
	})
	if err != nil {
		return err
	}
	s.sendBack(w, r, req, url.Values{"code": {secret}})
	return nil
}

// sendBack redirects to the client with its state and our issuer (RFC 9207).
func (s *Server) sendBack(w http.ResponseWriter, r *http.Request, req *request, answer url.Values) {
	if s.app.Access.CookiesReach(r, req.target) {
		s.app.Access.SetCookies(w, r, nil) // the person signs in again, rather than hand the client their session
	}
	answer.Set("iss", s.cfg.PublicURL)
	if req.params.Has("state") {
		answer.Set("state", req.params.Get("state"))
	}
	separator := "?"
	if strings.Contains(req.redirect, "?") {
		separator = "&"
	}
	redirect(w, r, req.redirect+separator+answer.Encode())
}

func redirect(w http.ResponseWriter, r *http.Request, to string) {
	status := http.StatusFound
	if r.Method == http.MethodPost {
		status = http.StatusSeeOther
	}
	http.Redirect(w, r, to, status)
}
