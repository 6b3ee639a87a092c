package e2e

import (
	"bufio"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// pdf returns a file of that many bytes, no two lines of which are alike.
func pdf(size int) string {
	var text strings.Builder
	for text.WriteString("%PDF-1.7\n"); text.Len() < size; {
		fmt.Fprintln(&text, text.Len())
	}
	return text.String()[:size]
}

func wantAnswer(t *testing.T, what string, got harness.Response, status int) {
	t.Helper()
	if got.Status != status {
		t.Errorf("%s: want status %d, got %.300s", what, status, got)
	}
}

func filesOnDisk(s *harness.Server) (count int) {
	_ = filepath.WalkDir(filepath.Join(s.Data, "files"), func(_ string, entry fs.DirEntry, err error) error { // there may be no folder
		if err == nil && !entry.IsDir() {
			count++
		}
		return nil
	})
	return count
}

// sendRaw posts a file with its own framing, stops sending, and returns the answer's status.
func sendRaw(t *testing.T, agent *harness.Client, framing, body string) int {
	t.Helper()
	host := strings.TrimPrefix(agent.URL, "http://")
	conn, err := net.Dial("tcp", host)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	_, _ = fmt.Fprintf(conn, "POST /api/v1/files HTTP/1.1\r\nHost: %s\r\nX-Api-Key: %s\r\n%s\r\n\r\n%s", host, agent.Key, framing, body) // the answer may come first
	_ = conn.(*net.TCPConn).CloseWrite()
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = answer.Body.Close() }()
	return answer.StatusCode
}

func TestAFileGoesInAndOutOverREST(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--max-file-size", "600000")
	agent, content := s.Admin.NewKey(), pdf(600000)

	wantAnswer(t, "too large", agent.Do("POST", "/api/v1/files", pdf(600001)), http.StatusRequestEntityTooLarge)
	wantAnswer(t, "empty", agent.Do("POST", "/api/v1/files", nil), http.StatusUnprocessableEntity)
	wantAnswer(t, "without the scope", s.Admin.NewKey("data:read").Do("POST", "/api/v1/files", "x"), http.StatusForbidden)
	for _, c := range []struct {
		framing, body string
		status        int
	}{
		{"Content-Length: 9000000000", "", http.StatusRequestEntityTooLarge},
		{"Content-Length: 500000", pdf(300000), http.StatusUnprocessableEntity},
		{"Content-Length: 500", pdf(100), http.StatusUnprocessableEntity},
		{"Transfer-Encoding: chunked", fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", 600001, pdf(600001)), http.StatusRequestEntityTooLarge},
	} {
		if got := sendRaw(t, agent, c.framing, c.body); got != c.status {
			t.Errorf("%s with %d bytes: status %d", c.framing, len(c.body), got)
		}
	}
	if left := filesOnDisk(s); left != 0 {
		t.Errorf("the refusals left %d files", left)
	}

	file := agent.Must("POST", "/api/v1/files?name=..%2Fq%C3%BC%22ote.pdf", content)
	if got := file.Get("[name,size,mimeType]").Raw; got != `["qü\"ote.pdf",600000,"application/pdf"]` {
		t.Errorf("the file is %s", file)
	}
	address := "/api/v1/files/" + file.Get("id").Str
	if whole := s.Admin.Do("GET", address, nil); whole.Body != content || whole.Header.Get("Content-Type") != "application/pdf" {
		t.Errorf("the file comes back with %d bytes and %v", len(whole.Body), whole.Header)
	}
	if part := agent.With("Range", "bytes=262100-524300").Do("GET", address, nil); part.Status != http.StatusPartialContent || part.Body != content[262100:524301] {
		t.Errorf("a range gives %.200s", part)
	}
	wantAnswer(t, "another user", s.NewUser("other", "admin").Do("GET", address, nil), http.StatusNotFound)
	wantAnswer(t, "a key that may not read", s.Admin.NewKey("data:draft").Do("GET", address, nil), http.StatusNotFound)
	wantAnswer(t, "a stranger", s.Anonymous().Do("GET", address, nil), http.StatusUnauthorized)

	for _, page := range []string{"<!doctype html><script>1</script>", `<svg xmlns="http://www.w3.org/2000/svg"><script>1</script></svg>`} {
		header := agent.Do("GET", "/api/v1/files/"+agent.Must("POST", "/api/v1/files?name=a.png", page).Get("id").Str, nil).Header
		if header.Get("Content-Type") != "application/octet-stream" || !strings.HasPrefix(header.Get("Content-Disposition"), "attachment") ||
			!strings.Contains(header.Get("Content-Security-Policy"), "sandbox") {
			t.Errorf("%s is served with %v", page, header)
		}
	}
}

func onDisk(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnUploadAddressTakesOneFile(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	agent := s.Admin.NewKey()
	request := func() (address, file string) {
		answer := agent.MustTool("request_upload", `{"name":"quote.pdf"}`)
		return strings.TrimPrefix(answer.Get("url").Str, s.URL), "/api/v1/files/" + answer.Get("fileId").Str
	}

	address, file := request()
	wantAnswer(t, "before the upload", agent.Do("GET", file, nil), http.StatusNotFound)
	wantAnswer(t, "a link that was cut", s.Anonymous().Do("PUT", address[:len(address)-1], "x"), http.StatusForbidden)
	if got := s.Anonymous().Must("PUT", address, pdf(100000)); got.Get("name").Str != "quote.pdf" {
		t.Errorf("the upload gives %s", got)
	}
	wantAnswer(t, "a second file", s.Anonymous().Do("PUT", address, pdf(100000)), http.StatusConflict)
	if got := agent.Do("GET", file, nil); got.Body != pdf(100000) {
		t.Errorf("the file is %.200s", got)
	}

	late, _ := request()
	address, file = request()
	t.Run("in a browser", func(t *testing.T) {
		tab := browser.Open(t, s.URL)
		other := tab.Another()
		other.Visit(address)
		tab.Front().Visit(address)
		tab.Expect("test key", "quote.pdf")
		tab.CheckUsable("upload")
		tab.Choose("#file", onDisk(t, "mine.pdf", pdf(5000)))
		tab.PressTwice("main button")
		tab.Expect("The file has arrived", "mine.pdf")
		other.Front().Choose("#file", onDisk(t, "second.pdf", pdf(6000)))
		if status := other.Follow("main button"); status != http.StatusConflict || agent.Do("GET", file, nil).Body != pdf(5000) {
			t.Errorf("a second file gives status %d: %s", status, other.Text("main"))
		}
	})

	s.Admin.Must("DELETE", "/api/v1/keys/"+s.Admin.Must("GET", "/api/v1/keys", nil).Get("keys.0.id").Str, nil)
	wantAnswer(t, "after the key is revoked", s.Anonymous().Do("PUT", late, "x"), http.StatusForbidden)
}
