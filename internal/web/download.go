package web

import (
	"io"
	"log/slog"
	"mime"
	"net/http"
	"time"

	"github.com/draftgate/draftgate/internal/data/exporter"
)

// Download is an answer that is saved as a file, and made while it is sent. Nothing is sent before its first
// byte, so an error until then can still be the answer.
type Download struct {
	Name, ContentType string

	w       http.ResponseWriter
	renewed time.Time
}

// Send answers with what write writes to the Download. If that fails midway, it breaks
// the connection, so that half a file does not pass for a whole one.
func (d *Download) Send(w http.ResponseWriter, r *http.Request, write func(io.Writer) error) error {
	d.w = w
	err := write(d)
	if err != nil && !d.renewed.IsZero() {
		if r.Context().Err() == nil {
			slog.WarnContext(r.Context(), "a download was broken off", "error", err)
		}
		panic(http.ErrAbortHandler)
	}
	return err
}

// Write implements io.Writer. It renews the request's deadline for as long as the client keeps reading.
func (d *Download) Write(b []byte) (int, error) {
	if d.renewed.IsZero() {
		header := d.w.Header()
		header.Set("Content-Type", d.ContentType)
		header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.Name}))
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
	}
	if now := time.Now(); now.Sub(d.renewed) > time.Second {
		d.renewed = now
		_ = http.NewResponseController(d.w).SetWriteDeadline(now.Add(stallLimit)) // a connection without deadlines needs no renewal
	}
	return d.w.Write(b)
}

// SendSheet answers with an export.
func SendSheet(w http.ResponseWriter, r *http.Request, s *exporter.Sheet) error {
	return (&Download{Name: s.FileName, ContentType: s.Format.ContentType()}).Send(w, r, s.Write)
}
