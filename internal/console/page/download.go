package page

import (
	"log/slog"
	"mime"
	"net/http"
)

// Download is a file that is sent as it is written.
type Download struct {
	r                 *Request
	name, contentType string
	started           bool
}

// Download prepares to send a file. Until its first Write the request can still be refused.
func (r *Request) Download(name, contentType string) *Download {
	return &Download{r: r, name: name, contentType: contentType}
}

func (d *Download) Write(data []byte) (int, error) {
	if !d.started {
		d.started = true
		d.r.W.Header().Set("Content-Type", d.contentType)
		d.r.W.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.name}))
	}
	return d.r.W.Write(data)
}

// Finish takes the outcome of writing and returns the handler's. A failure half-way
// breaks the connection, so that part of a file cannot pass for the whole.
func (d *Download) Finish(err error) error {
	if err != nil && d.started {
		slog.WarnContext(d.r.Context(), "download interrupted", "file", d.name, "error", err)
		panic(http.ErrAbortHandler)
	}
	return err
}
