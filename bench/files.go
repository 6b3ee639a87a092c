package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"mime/multipart"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store/storetest"
)

type filesCommand struct {
	Postgres bool   `help:"Keep the store in the PostgreSQL database of TEST_DATABASE_URL."`
	FilesURL string `placeholder:"URL" help:"Give the server this --files-url."`
}

// fileBench sends one large file through a server.
type fileBench struct {
	*bench
	server *harness.Server
	size   int64
}

func (cmd *filesCommand) run(b *bench) {
	size := int64(100e6 / b.Shrink)
	s := &harness.Server{Data: filepath.Join(b.TempDir(), "data"), Flags: []string{"--max-file-size", fmt.Sprint(size)}}
	if cmd.Postgres {
		if os.Getenv(storetest.PostgresVariable) == "" {
			b.Fatalf("--postgres needs %s", storetest.PostgresVariable)
		}
		s.DatabaseURL = storetest.NewDatabase(b)
	}
	if cmd.FilesURL != "" {
		s.Flags = append(s.Flags, "--files-url", cmd.FilesURL)
	}
	b.startServer(s).Admin.Publish(object("bench_paper", "Paper", `"scan":{"type":"file"}`, ""))
	f := fileBench{b, s, size}

	printHeader(fmt.Sprintf("A file of %g MB", float64(size)/1e6), "Takes, ms", "Server's CPU, ms", "Memory before, MB", "Added at the peak, MB")
	var id string
	f.measure("Upload over REST", func() {
		id = gjson.Get(f.post("/api/v1/files", "", f.content(size), size, http.StatusCreated), "id").Str
	})
	f.measure("Download", func() { f.wantBytes(id) })
	f.measure("Upload in a form", f.postForm)
	f.wantBytes(s.Admin.Must("GET", "/api/v1/data/bench_paper", nil).Get("records.0.scan.id").Str)

	stored := f.storedBytes()
	f.measure("Refuse one that announces a byte too many", func() {
		f.post("/api/v1/files", "", f.content(size+1), size+1, http.StatusRequestEntityTooLarge)
	})
	f.measure("Refuse one that has a byte too many", func() {
		f.post("/api/v1/files", "", f.content(size+1), -1, http.StatusRequestEntityTooLarge)
	})
	f.measure("Refuse one that ends half way", f.cutShort)
	if left := f.storedBytes() - stored; left != 0 {
		b.Fatalf("the refusals left %d bytes in the data folder", left)
	}
}

// content is the same random bytes each time.
func (f fileBench) content(size int64) io.Reader {
	return io.LimitReader(rand.NewChaCha8([32]byte{}), size)
}

// measure runs work on a server that has just started, so that it counts no memory of earlier work.
func (f fileBench) measure(name string, work func()) {
	f.server.Restart()
	f.server.Admin.Must("GET", "/api/v1/data/bench_paper", nil)
	pid, done, peak := f.server.PID(), make(chan struct{}), make(chan memory)
	before, cpu := memoryOf(pid), cpuTime(pid)
	go func() {
		for most := before; ; most = most.max(memoryOf(pid)) {
			select {
			case <-done:
				peak <- most.max(memoryOf(pid))
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	start := time.Now()
	work()
	took := time.Since(start)
	close(done)
	printRow(name, took, cpuTime(pid)-cpu, before.own, (<-peak).own-before.own)
}

func (f fileBench) do(method, path, contentType string, body io.Reader, size int64) *http.Response {
	request, err := http.NewRequest(method, f.server.URL+path, body)
	f.check(err)
	request.ContentLength = size
	request.Header = http.Header{"Cookie": f.server.Admin.Header["Cookie"], "Content-Type": {contentType}, "Expect": {"100-continue"}}
	response, err := (&http.Transport{ExpectContinueTimeout: time.Minute, DisableKeepAlives: true}).RoundTrip(request)
	f.check(err)
	return response
}

func (f fileBench) post(path, contentType string, body io.Reader, size int64, status int) string {
	response := f.do("POST", path, contentType, body, size)
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(response.Body) // the status is what counts
	if response.StatusCode != status {
		f.Fatalf("%s %s: HTTP %d: %.500s", "POST", path, response.StatusCode, answer)
	}
	return string(answer)
}

func (f fileBench) wantBytes(id string) {
	response := f.do("GET", "/api/v1/files/"+id, "", nil, 0)
	defer func() { _ = response.Body.Close() }()
	if f.digest(response.Body) != f.digest(f.content(f.size)) {
		f.Fatalf("the file comes back changed, with HTTP %d", response.StatusCode)
	}
}

func (f fileBench) digest(r io.Reader) string {
	sum := sha256.New()
	_, err := io.Copy(sum, r)
	f.check(err)
	return string(sum.Sum(nil))
}

func (f fileBench) postForm() {
	var start strings.Builder
	form := multipart.NewWriter(&start)
	f.check(form.WriteField("was.scan", ""))
	_, err := form.CreateFormFile("f.scan", "scan.bin")
	f.check(err)
	body := io.MultiReader(strings.NewReader(start.String()), f.content(f.size), strings.NewReader("\r\n--"+form.Boundary()+"--\r\n"))
	f.post("/console/app/create/bench_paper", form.FormDataContentType(), body, -1, http.StatusSeeOther)
}

// cutShort needs a connection of its own, since Go's client drops one whose body ends early.
func (f fileBench) cutShort() {
	conn, err := net.Dial("tcp", f.server.Addr)
	f.check(err)
	defer func() { _ = conn.Close() }()
	head := fmt.Sprintf("POST /api/v1/files HTTP/1.1\r\nHost: %s\r\nCookie: %s\r\nContent-Length: %d\r\n\r\n", f.server.Addr, f.server.Admin.Header.Get("Cookie"), f.size)
	_, err = io.Copy(conn, io.MultiReader(strings.NewReader(head), f.content(f.size/2)))
	f.check(errors.Join(err, conn.(*net.TCPConn).CloseWrite()))
	if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), "did not arrive whole") {
		f.Fatalf("a file that ends half way gives %.500s", answer)
	}
}

// storedBytes is the size of the uploads in the data folder.
func (f fileBench) storedBytes() (size int64) {
	paths, err := filepath.Glob(filepath.Join(f.server.Data, "files", "*", "*"))
	f.check(err)
	for _, path := range paths {
		info, err := os.Stat(path)
		f.check(err)
		size += info.Size()
	}
	return size
}
