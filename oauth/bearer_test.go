package oauth

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

func (f *fixture) challenge(r *http.Request, err error) string {
	w := httptest.NewRecorder()
	f.Challenge(w, r, err)
	return w.Header().Get("WWW-Authenticate")
}

func (f *fixture) unauthorized(r *http.Request, failure, path string) {
	f.t.Helper()
	_, err := f.Authenticate(r)
	scopes := defaults
	if path == mcpPath+"/ask" {
		scopes = "data:read data:draft"
	}
	want := `Bearer ` + failure + `resource_metadata="` + base + `/.well-known/oauth-protected-resource` + path + `", scope="` + scopes + `"`
	if got := f.challenge(r, err); problem.CodeOf(err) != problem.Unauthorized || got != want {
		f.t.Errorf("got %v with %q, want %q", err, got, want)
	}
}

func TestCookieOrQueryIsNoCredential(t *testing.T) {
	f := newFixture(t)
	_, issued := f.connect()
	for path, resource := range map[string]string{mcpPath: mcpPath, mcpPath + "/ask/": mcpPath + "/ask", "/api/v1/drafts": mcpPath} {
		r := httptest.NewRequest("POST", path+"?access_token="+issued.get("access_token"), nil)
		r.AddCookie(f.cookie)
		f.unauthorized(r, "", resource)
	}
}

func TestKeyWorksAsHeaderOrBearer(t *testing.T) {
	f := newFixture(t)
	key := must(f.app.Access.CreateKey(t.Context(), f.human(), auth.NewKey{Name: "ci"})).Key
	for _, header := range [][2]string{{"x-api-key", key}, {"Authorization", "Bearer " + key}, {"Authorization", "bearer  " + key}} {
		r := httptest.NewRequest("POST", mcpURL, nil)
		r.Header.Set(header[0], header[1])
		if p, err := f.Authenticate(r); err != nil || p.Client != "ci" {
			t.Errorf("%s: %v", header[0], err)
		}
	}
}

func TestOnlyOurOwnUnexpiredTokenPasses(t *testing.T) {
	f := newFixture(t)
	_, issued := f.connect()
	signed := func(method jwt.SigningMethod, key any, change func(*claims)) *http.Request {
		c := *f.verifyAccessToken(issued.get("access_token"))
		change(&c)
		return bearer(must(jwt.NewWithClaims(method, &c).SignedString(key)))
	}
	same := func(*claims) {}
	must(f.Authenticate(signed(jwt.SigningMethodHS256, f.accessKey, same)))
	for _, r := range []*http.Request{
		signed(jwt.SigningMethodHS256, f.refreshKey, same),
		signed(jwt.SigningMethodHS512, f.accessKey, same),
		signed(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, same),
		signed(jwt.SigningMethodHS256, f.accessKey, func(c *claims) { c.Issuer = "https://other.example" }),
		signed(jwt.SigningMethodHS256, f.accessKey, func(c *claims) { c.Audience = jwt.ClaimStrings{base} }),
		signed(jwt.SigningMethodHS256, f.accessKey, func(c *claims) { c.ExpiresAt = nil }),
		bearer(issued.get("refresh_token")), bearer(""), bearer("osk_unknown"),
	} {
		f.unauthorized(r, `error="invalid_token", `, mcpPath)
	}
	f.advance(time.Hour) // by now the token is also in the cache
	f.unauthorized(bearer(issued.get("access_token")), `error="invalid_token", `, mcpPath)
}

func TestMissingScopeIsChallengedWithAllThatIsNeeded(t *testing.T) {
	f := newFixture(t)
	id := f.publicClient(callback)
	err := f.agent(f.redeem(id, f.allow(id, "scope", "data:read"))).Require(auth.MetadataWrite, auth.FlowWrite)
	want := `Bearer error="insufficient_scope", resource_metadata="` + base + `/.well-known/oauth-protected-resource/api/v1/mcp", scope="metadata:write automation:flow:write data:read"`
	if got := f.challenge(bearer("x"), err); got != want {
		t.Errorf("got %s", got)
	}
	if got := f.challenge(bearer("x"), problem.Refuse(problem.Forbidden, "", "no")); got != "" {
		t.Errorf("another refusal is challenged with %s", got)
	}
}

func BenchmarkAuthenticateToken(b *testing.B) {
	f := newFixture(b)
	_, issued := f.connect()
	r := bearer(issued.get("access_token"))
	b.ReportAllocs()
	for b.Loop() {
		must(f.Authenticate(r))
	}
}
