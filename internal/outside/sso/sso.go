// Package sso asks an OpenID Connect provider who someone is.
package sso

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// CallbackPath is where the provider sends people back to.
const CallbackPath = "/console/login/sso/callback"

// Config names the provider; its tags make it flags of the serve command.
type Config struct {
	Issuer       string `placeholder:"URL" help:"The OpenID Connect provider with which people may sign in, such as https://accounts.google.com."`
	ClientID     string `placeholder:"ID" help:"This server's client id at the provider."`
	ClientSecret string `placeholder:"SECRET" help:"Its secret. Prefer the environment variable."`

	// PublicURL is the origin at which people reach the server.
	PublicURL string `kong:"-"`
}

// Check refuses settings that cannot work, or are not safe.
func (cfg Config) Check() error {
	if cfg.Issuer == "" && cfg.ClientID == "" && cfg.ClientSecret == "" {
		return nil
	}
	issuer, err := url.Parse(cfg.Issuer)
	if err != nil || issuer.Host == "" || cfg.ClientID == "" {
		return errors.New("single sign-on needs --oidc-issuer, which is a URL, and --oidc-client-id")
	}
	addr, _ := netip.ParseAddr(issuer.Hostname()) // a name gives the zero address
	if issuer.Scheme != "https" && (issuer.Scheme != "http" || !addr.IsLoopback() && issuer.Hostname() != "localhost") {
		return errors.New("--oidc-issuer must begin with https://, unless it is on this machine")
	}
	return nil
}

// Provider is the configured provider. It is first called at the first sign-in, so the server starts while it is down.
type Provider struct {
	cfg        Config
	client     *http.Client
	discovered atomic.Pointer[oidc.Provider]
}

// New returns the provider, or nil if none is configured.
func New(cfg Config) *Provider {
	if cfg.Issuer == "" {
		return nil
	}
	return &Provider{cfg: cfg, client: &http.Client{Timeout: 15 * time.Second}}
}

func (p *Provider) discover(ctx context.Context) (provider *oidc.Provider, client *oauth2.Config, err error) {
	if provider = p.discovered.Load(); provider == nil {
		if provider, err = oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.cfg.Issuer); err != nil {
			return nil, nil, err
		}
		p.discovered.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: p.cfg.ClientID, ClientSecret: p.cfg.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: p.cfg.PublicURL + CallbackPath, Scopes: []string{oidc.ScopeOpenID, "email", "profile"},
	}, nil
}

// Attempt is the secrets of one sign-in, which the caller keeps from Begin to Finish.
type Attempt struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
}

// Begin returns the provider's address to which the person goes.
func (p *Provider) Begin(ctx context.Context) (address string, attempt Attempt, err error) {
	_, client, err := p.discover(ctx)
	if err != nil {
		return "", attempt, fmt.Errorf("%w: %w", problem.Refuse(problem.Unavailable, "", "the sign-in provider could not be reached; try again, or sign in another way"), err)
	}
	attempt = Attempt{rand.Text(), rand.Text(), oauth2.GenerateVerifier()}
	return client.AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)), attempt, nil
}

// Finish turns the state and code with which the person came back into their identity.
func (p *Provider) Finish(ctx context.Context, attempt Attempt, state, code string) (auth.Identity, error) {
	who, err := p.identify(oidc.ClientContext(ctx, p.client), attempt, state, code)
	if err != nil {
		slog.WarnContext(ctx, "single sign-on failed", "error", err)
		return auth.Identity{}, problem.Refuse(problem.Unauthorized, "", "the sign-in provider's answer was not accepted; try again, and if it persists see the server's log")
	}
	return who, nil
}

// claims are what a provider says of a person.
type claims struct {
	Email string `json:"email"`
	// Verified is a boolean, which some providers write as text.
	Verified any    `json:"email_verified"`
	Name     string `json:"name"`
}

func (p *Provider) identify(ctx context.Context, attempt Attempt, state, code string) (who auth.Identity, err error) {
	if state != attempt.State {
		return who, errors.New("the state is not that of the browser's last attempt")
	}
	provider, client, err := p.discover(ctx)
	if err != nil {
		return who, err
	}
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return who, err
	}
	raw, _ := tokens.Extra("id_token").(string) // an absent one does not verify
	token, err := provider.Verifier(&oidc.Config{ClientID: p.cfg.ClientID}).Verify(ctx, raw)
	if err != nil {
		return who, err
	}
	if token.Nonce != attempt.Nonce || token.Subject == "" {
		return who, errors.New("the ID token has another nonce, or no subject")
	}
	var said claims
	if err := token.Claims(&said); err != nil {
		return who, err
	}
	// Some providers give the address only on request. It and its mark are always taken from the same answer.
	if (said.Email == "" || said.Verified == nil) && provider.UserInfoEndpoint() != "" {
		info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
		if err != nil {
			return who, err
		}
		if info.Subject != token.Subject {
			return who, errors.New("the user info is of another subject than the ID token")
		}
		name := said.Name
		said = claims{}
		if err := info.Claims(&said); err != nil {
			return who, err
		}
		said.Name = cmp.Or(said.Name, name)
	}
	return auth.Identity{
		Issuer: token.Issuer, Subject: token.Subject, Email: said.Email, Name: said.Name, EmailVerified: said.Verified == true || said.Verified == "true",
	}, nil
}
