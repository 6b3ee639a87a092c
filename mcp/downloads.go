package mcp

import (
	"bytes"
	"io"
	"net/http"

	"github.com/draftgate/draftgate/internal/client/install"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/skill"
)

func (e *Endpoint) installed() install.Server {
	return install.Server{Endpoint: e.cfg.PublicURL + web.MCPPath, Version: e.cfg.Version}
}

// download serves a file that is written as it is sent.
func (e *Endpoint) download(name, mimeType string, write func(io.Writer, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", mimeType)
		w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if err := write(w, r); err != nil {
			w.Header().Del("Content-Disposition")
			e.refuse(w, r, err)
		}
	}
}

func (e *Endpoint) writePlugin(w io.Writer, _ *http.Request) error {
	var manual bytes.Buffer
	if err := skill.Render(&manual, e.tools, nil); err != nil {
		return err
	}
	return e.installed().WritePlugin(w, manual.Bytes())
}

// writeBundle needs a credential, since a bundle is as large as the server's program.
func (e *Endpoint) writeBundle(w io.Writer, r *http.Request) error {
	if _, _, err := e.auth.Caller(r); err != nil {
		return err
	}
	return e.installed().WriteBundle(w)
}

func (e *Endpoint) writeRegistryEntry(w io.Writer, _ *http.Request) error {
	return e.installed().WriteRegistryEntry(w)
}
