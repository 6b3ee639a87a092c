package server

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"github.com/draftgate/draftgate/internal/app"
	"github.com/draftgate/draftgate/internal/storage"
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
	TrustedProxy []netip.Prefix   `placeholder:"CIDR" help:"A network of proxies whose X-Forwarded-For names the client (repeatable)."`
	MetricsAddr  string           `placeholder:"ADDR" help:"Serve Prometheus metrics and Go profiles, with no authentication, on this separate address."`

	App   app.Config   `embed:""`
	OAuth oauth.Config `embed:""`
	MCP   mcp.Config   `embed:""`

	Version string `kong:"-"`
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
	origin, err := parseOrigin(cfg.PublicURL)
	if err != nil {
		return err
	}
	cfg.PublicURL = origin
	cfg.App.Locate(origin, cfg.Storage.Data)
	cfg.OAuth.PublicURL = origin
	cfg.MCP.PublicURL, cfg.MCP.Version = origin, cfg.Version
	return nil
}

// parseOrigin spells an origin as browsers do, since clients compare it as text.
func parseOrigin(raw string) (string, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return "", fmt.Errorf("--public-url must be an origin with no path, such as https://draftgate.example.com")
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort), nil
}
