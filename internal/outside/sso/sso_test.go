package sso

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

type said = map[string]any

// person has the provider add claims to the ID token, and answer with others as user info.
type person struct{ token, info said }

func (person) ID() string                          { return "7" }
func (p person) Userinfo([]string) ([]byte, error) { return json.Marshal(p.info) }

func (p person) Claims(_ []string, base *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	all := jwt.MapClaims{"iss": base.Issuer, "sub": base.Subject, "aud": base.Audience, "exp": base.ExpiresAt, "nonce": base.Nonce}
	maps.Copy(all, p.token)
	return all, nil
}

func TestWhatAProviderSays(t *testing.T) {
	mock, err := mockoidc.Run()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = mock.Shutdown() }()
	provider := New(Config{Issuer: mock.Issuer(), ClientID: mock.ClientID, ClientSecret: mock.ClientSecret, PublicURL: "https://draftgate.example.com"})
	const email = "ann@example.com"
	verified := &auth.Identity{Issuer: mock.Issuer(), Subject: "7", Email: email, EmailVerified: true}
	unverified := &auth.Identity{Issuer: mock.Issuer(), Subject: "7", Email: email}
	good := func(name string, value any) said { return said{"email": email, "email_verified": true, name: value} }

	for name, c := range map[string]struct {
		person
		spoil func(*Attempt)
		want  *auth.Identity
	}{
		"verified":                  {person: person{token: good("", nil)}, want: verified},
		"verified, as text":         {person: person{token: good("email_verified", "true")}, want: verified},
		"not verified":              {person: person{token: good("email_verified", false)}, want: unverified},
		"not verified, as text":     {person: person{token: good("email_verified", "false")}, want: unverified},
		"silent on verification":    {person: person{said{"email": email}, said{"sub": "7", "email": email}}, want: unverified},
		"only in user info":         {person: person{info: good("sub", "7")}, want: verified},
		"a mark without an address": {person: person{said{"email_verified": true}, said{"sub": "7", "email": email}}, want: unverified},
		"another's user info":       {person: person{info: good("sub", "8")}},
		"for another client":        {person: person{token: good("aud", "other")}},
		"of another issuer":         {person: person{token: good("iss", "https://other.example.com")}},
		"expired":                   {person: person{token: good("exp", 1)}},
		"another nonce":             {person: person{token: good("nonce", "other")}},
		"another state":             {person: person{token: good("", nil)}, spoil: func(a *Attempt) { a.State = "other" }},
		"another verifier":          {person: person{token: good("", nil)}, spoil: func(a *Attempt) { a.Verifier += "x" }},
	} {
		mock.QueueUser(c.person)
		address, attempt, err := provider.Begin(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if c.spoil != nil {
			c.spoil(&attempt)
		}
		back := visit(t, address)
		got, err := provider.Finish(t.Context(), attempt, back.Get("state"), back.Get("code"))
		if c.want == nil && problem.CodeOf(err) != problem.Unauthorized || c.want != nil && got != *c.want {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
	}

	_ = mock.Shutdown()
	if _, _, err := New(provider.cfg).Begin(t.Context()); problem.CodeOf(err) != problem.Unavailable {
		t.Errorf("with the provider down: %v", err)
	}
}

// visit returns the parameters with which the provider sends a person back.
func visit(t *testing.T, address string) url.Values {
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	back, err := response.Location()
	if err != nil || back.Path != CallbackPath {
		t.Fatalf("the provider answers %s, to %v", response.Status, back)
	}
	return back.Query()
}

func TestCheck(t *testing.T) {
	for cfg, ok := range map[Config]bool{
		{}: true,
		{Issuer: "https://id.example.com", ClientID: "a"}: true,
		{Issuer: "http://127.0.0.1:9000", ClientID: "a"}:  true,
		{Issuer: "http://id.example.com", ClientID: "a"}:  false,
		{Issuer: "id.example.com", ClientID: "a"}:         false,
		{Issuer: "https://id.example.com"}:                false,
		{ClientSecret: "a"}:                               false,
	} {
		if err := cfg.Check(); (err == nil) != ok {
			t.Errorf("%+v: %v", cfg, err)
		}
	}
}
