package harness

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
)

var (
	consentRequest = regexp.MustCompile(`name="request" value="([^"]+)"`)
	tickedScope    = regexp.MustCompile(`name="scope" value="([^"]+)" checked`)
)

// Consent opens an authorization URL as a signed-in person and allows the
// scopes, or else those that are ticked. It returns where the browser goes next.
func (c *Client) Consent(authorizeURL string, scopes ...string) *url.URL {
	c.t.Helper()
	_, query, _ := strings.Cut(authorizeURL, "?")
	page := c.Do("GET", "/oauth/authorize?"+query, nil)
	request := consentRequest.FindStringSubmatch(page.Body)
	if request == nil {
		c.t.Fatalf("no consent page for %s: %s %v", authorizeURL, page.Header.Get("Location"), page)
	}
	if len(scopes) == 0 {
		for _, box := range tickedScope.FindAllStringSubmatch(page.Body, -1) {
			scopes = append(scopes, box[1])
		}
	}
	answer := c.PostForm("/oauth/authorize", url.Values{"request": {request[1]}, "scope": scopes, "decision": {"allow"}})
	callback, err := url.Parse(answer.Header.Get("Location"))
	if err != nil || !callback.Query().Has("code") {
		c.t.Fatalf("consent gave no code: %s %v", answer.Header.Get("Location"), answer)
	}
	return callback
}

// PostForm sends a form.
func (c *Client) PostForm(path string, form url.Values) Response {
	c.t.Helper()
	return c.With("Content-Type", "application/x-www-form-urlencoded").Do("POST", path, form.Encode())
}

// OAuthApp is a registered OAuth client.
type OAuthApp struct {
	ID string
	// AuthorizeURL is where the app sends a person.
	AuthorizeURL string

	server             *Client
	callback, verifier string
}

// Register registers a public OAuth client with the server.
func (c *Client) Register(name, callback string) *OAuthApp {
	c.t.Helper()
	return c.App(NewClient(c.t, c.URL).Must("POST", "/oauth/register", map[string]any{
		"client_name": name, "redirect_uris": []string{callback}, "token_endpoint_auth_method": "none",
	}).Get("client_id").Str, callback)
}

// App returns the public OAuth client that has an id.
func (c *Client) App(id, callback string) *OAuthApp {
	app := &OAuthApp{ID: id, server: NewClient(c.t, c.URL), callback: callback, verifier: rand.Text() + rand.Text()}
	challenge := sha256.Sum256([]byte(app.verifier))
	app.AuthorizeURL = c.URL + "/oauth/authorize?" + url.Values{
		"response_type": {"code"}, "client_id": {app.ID}, "redirect_uri": {callback}, "state": {"state"},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(challenge[:])}, "code_challenge_method": {"S256"},
	}.Encode()
	return app
}

// Redeem trades a code for an agent, and its refresh token.
func (a *OAuthApp) Redeem(code string) (agent *Client, refreshToken string) {
	a.server.t.Helper()
	return a.exchange(url.Values{"grant_type": {"authorization_code"}, "code": {code}, "redirect_uri": {a.callback}, "code_verifier": {a.verifier}})
}

// Refresh trades a refresh token for an agent, and the next refresh token.
func (a *OAuthApp) Refresh(refreshToken string) (agent *Client, next string) {
	a.server.t.Helper()
	return a.exchange(url.Values{"grant_type": {"refresh_token"}, "refresh_token": {refreshToken}})
}

func (a *OAuthApp) exchange(form url.Values) (*Client, string) {
	a.server.t.Helper()
	form.Set("client_id", a.ID)
	answer := a.server.PostForm("/oauth/token", form)
	if !answer.Get("access_token").Exists() {
		a.server.t.Fatalf("no token: %v", answer)
	}
	return a.server.With("Authorization", "Bearer "+answer.Get("access_token").Str), answer.Get("refresh_token").Str
}

// NewToken is NewKey by way of OAuth: registration, PKCE and the person's consent.
func (c *Client) NewToken(scopes ...string) *Client {
	c.t.Helper()
	app := c.Register("test app", "http://localhost/callback")
	agent, _ := app.Redeem(c.Consent(app.AuthorizeURL, scopes...).Query().Get("code"))
	agent.UserID = c.UserID
	return agent
}
