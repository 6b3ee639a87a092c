package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/internal/server/storage"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/mcp"
	"github.com/draftgate/draftgate/oauth"
)

// Config is the flags of the serve command.
type Config struct {
	Addr         string           `default:"127.0.0.1:8787" help:"Address to listen on."`
	Storage      storage.Location `embed:""`
	PublicURL    string           `placeholder:"URL" help:"The origin at which people and clients reach the server. By default, the address it listens on."`
	TLSCert      string           `placeholder:"FILE" and:"tls" help:"Serve HTTPS with this PEM certificate chain."`
	TLSKey       string           `placeholder:"FILE" and:"tls" help:"The certificate's PEM key."`
	TrustedProxy []netip.Prefix   `placeholder:"CIDR" help:"A network of proxies, such as 127.0.0.1/32, whose X-Forwarded-For names the client. Repeatable."`
	MetricsAddr  string           `placeholder:"ADDR" help:"Serve Prometheus metrics and Go profiles, with no authentication, on this separate address."`

	App   services.Config `embed:""`
	OAuth oauth.Config    `embed:""`
	MCP   mcp.Config      `embed:""`

	Version string `kong:"-"`
}

// check refuses settings that would fail only later, or have no effect.
func (cfg *Config) check() error {
	switch {
	case cfg.OAuth.TokenLifetime < time.Second:
		return errors.New("--token-lifetime must be 1s or more")
	case cfg.OAuth.RefreshGrace < 0:
		return errors.New("--refresh-grace may not be negative")
	case cfg.App.History.HistoryRetention < 0:
		return errors.New("--history-retention may not be negative")
	case cfg.App.Access.AuditRetention < 0:
		return errors.New("--audit-retention may not be negative")
	}
	for i, allowed := range cfg.MCP.AllowOrigin {
		origin, ok := parseOrigin(allowed)
		if !ok {
			return fmt.Errorf("--allow-origin: %q is not an origin with no path, such as http://localhost:6274", allowed)
		}
		cfg.MCP.AllowOrigin[i] = origin
	}
	if err := seal.New(cfg.App.Records.SecretKey, "").Check(); err != nil {
		return fmt.Errorf("--secret-key: %w", err)
	}
	return cfg.App.SignOn.Check()
}

// resolve settles the public URL, once the port is known, and hands the
// server's own settings to the packages that need them.
func (cfg *Config) resolve(listening net.Addr) error {
	if cfg.PublicURL == "" {
		addr := listening.(*net.TCPAddr).AddrPort()
		local := url.URL{Scheme: "http", Host: addr.String()}
		if addr.Addr().IsUnspecified() {
			local.Host = fmt.Sprintf("localhost:%d", addr.Port())
		}
		if cfg.TLSCert != "" {
			local.Scheme = "https"
		}
		cfg.PublicURL = local.String()
	}
	origin, ok := parseOrigin(cfg.PublicURL)
	if !ok || !strings.HasPrefix(origin, "http://") && !strings.HasPrefix(origin, "https://") {
		return errors.New("--public-url must be an origin with no path, such as https://draftgate.example.com")
	}
	if cfg.App.Access.RequirePasskey && auth.PasskeyOrigin(origin) == "" {
		return errors.New("--require-passkey needs a --public-url with a host name and HTTPS, such as https://draftgate.example.com")
	}
	cfg.PublicURL = origin
	cfg.App.Locate(origin, cfg.Storage.Data)
	cfg.OAuth.PublicURL, cfg.OAuth.AllowEgress = origin, cfg.App.Flows.AllowEgress
	cfg.MCP.PublicURL, cfg.MCP.Version = origin, cfg.Version
	return nil
}

// parseOrigin spells an origin as browsers do, since clients compare it as text.
func parseOrigin(raw string) (origin string, ok bool) {
	u, err := url.Parse(raw)
	if err != nil || u.Scheme == "" || u.Hostname() == "" || strings.Contains(u.Host, "*") ||
		u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return "", false
	}
	_, err = strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16)
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort), err == nil
}
