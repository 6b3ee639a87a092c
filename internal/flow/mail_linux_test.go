package flow_test

import (
	"cmp"
	"crypto/tls"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/services"
)

// trustedCertificate returns a certificate for 127.0.0.1, and makes it a root of
// this process as an operator would, by a variable that macOS and Windows ignore.
func trustedCertificate(t *testing.T) *tls.Config {
	source := httptest.NewTLSServer(nil)
	source.Close()
	roots := filepath.Join(t.TempDir(), "roots.pem")
	if err := os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", roots)
	return &tls.Config{Certificates: source.TLS.Certificates}
}

func TestMailOverTLS(t *testing.T) {
	certificate := trustedCertificate(t)
	for name, c := range map[string]struct {
		server, client, host string
		mails                int
	}{
		"from the start":                 {server: "tls", client: "tls", mails: 1},
		"after STARTTLS":                 {server: "starttls", client: "starttls", mails: 1},
		"a server that offers none":      {server: "none", client: "starttls"},
		"a certificate for another name": {server: "tls", client: "tls", host: "localhost"},
		"the same after STARTTLS":        {server: "starttls", client: "starttls", host: "localhost"},
	} {
		t.Run(name, func(t *testing.T) {
			server := &mailServer{security: c.server, tls: certificate}
			settings := server.start(t)
			settings.Security, settings.Host = c.client, cmp.Or(c.host, settings.Host)
			w := newWorld(t, func(cfg *services.Config) { cfg.Flows.SMTP = settings })
			w.Publish(newFlow("f", "", onCreate, "", node("tell", "notify", `{"recipients":"customer@example.com","title":"Hello"}`)))
			w.create("ticket", `{"subject":"a"}`)
			w.after(time.Second)
			w.equal("mails", len(server.mails), c.mails)
		})
	}
}
