package web

import (
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/data/files"
)

// A page leads to a file through a link, since a picture's request carries no browser key. The link's subject is the
// file's id, a slash, and the id of the approval that shows the file, if one does.
const (
	FileLinkPath    = "/api/v1/file-links/"
	FileLinkPurpose = "file"
)

// stallLimit is how long a file may stand still on its way in or out. One that keeps moving may take any time.
const stallLimit = 2 * time.Minute

// Patient returns a reader that renews the request's deadlines as long as r gives bytes.
func Patient(w http.ResponseWriter, r io.Reader) io.Reader {
	return &patientReader{Reader: r, connection: http.NewResponseController(w)}
}

type patientReader struct {
	io.Reader
	connection *http.ResponseController
	renewed    time.Time
}

func (p *patientReader) Read(b []byte) (int, error) {
	if now := time.Now(); now.Sub(p.renewed) > time.Second {
		// A connection without deadlines needs no renewal.
		p.renewed = now
		_ = p.connection.SetReadDeadline(now.Add(stallLimit))
		_ = p.connection.SetWriteDeadline(now.Add(2 * stallLimit))
	}
	return p.Reader.Read(b)
}

// SendFile answers with a file, or with the ranges of it that were asked for, and closes it. A browser saves it or
// shows it as a picture or in a player, and never runs it. A cached copy is used only after rights are checked again.
func SendFile(w http.ResponseWriter, r *http.Request, content *files.Content) {
	defer func() { _ = content.Close() }() // it was only read
	header := w.Header()
	header.Set("Content-Type", harmlessType(content.MimeType))
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": content.Name}))
	header.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "private, no-cache")
	header.Set("ETag", `"`+content.ID+`"`)
	http.ServeContent(w, r, "", time.Time{}, struct {
		io.Reader
		io.Seeker
	}{Patient(w, content), content})
}

// harmlessType hides the types that a browser could take for a page or a script.
func harmlessType(mediaType string) string {
	for _, active := range []string{"html", "script", "+xml", "/xml"} {
		if strings.Contains(mediaType, active) {
			return "application/octet-stream"
		}
	}
	return mediaType
}
