// Package harness drives the built binary as its users do, for the end-to-end
// tests and the benchmarks.
package harness

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/draftgate/draftgate/store/storetest"
)

// The admin that Start creates. Every user of the harness has this password.
const (
	AdminEmail = "admin@example.com"
	Password   = "correct horse battery staple"
)

// SecretKeyEnv gives a server the key without which PostgreSQL stores no secret.
const SecretKeyEnv = "DRAFTGATE_SECRET_KEY=a key that is kept apart from the data"

// T is the part of testing.TB that the harness needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	TempDir() string
}

// Server is a running server. Its exported settings may be changed before a Restart.
type Server struct {
	// Flags follow "serve".
	Flags []string
	// Env is added to the environment, as NAME=value.
	Env []string
	// Data is the data folder.
	Data string
	// DatabaseURL puts the store in PostgreSQL. With TEST_STORE=postgres in the
	// environment, a server that is given neither this nor Data gets a new database.
	DatabaseURL string
	// Adjust, if set, may change the command before each start.
	Adjust func(*exec.Cmd)
	// Addr is where the server listens, and URL is that as an http origin.
	Addr, URL string
	// Admin is signed in with a cookie. It is nil after Launch.
	Admin *Client

	t      T
	cmd    *exec.Cmd
	exited chan struct{}
	output lockedBuffer
}

// Start runs a server on a new store and a free port, and signs its admin in.
func Start(t T, flags ...string) *Server {
	t.Helper()
	return StartWith(t, &Server{Flags: flags})
}

// StartWith is Start for a server with settings.
func StartWith(t T, s *Server) *Server {
	t.Helper()
	s.Env = append(s.Env, "DRAFTGATE_ADMIN_EMAIL="+AdminEmail, "DRAFTGATE_ADMIN_PASSWORD="+Password)
	s.Admin = Launch(t, s).SignIn(AdminEmail)
	return s
}

// Launch runs a server just as configured, with no admin. When the test ends it
// stops the server, and fails if that logged a panic or a data race.
func Launch(t T, s *Server) *Server {
	t.Helper()
	s.t = t
	if os.Getenv("TEST_STORE") == "postgres" && s.Data == "" && s.DatabaseURL == "" {
		s.DatabaseURL, s.Env = storetest.NewDatabase(t), append(s.Env, SecretKeyEnv)
	}
	s.Data = cmp.Or(s.Data, filepath.Join(t.TempDir(), "data"))
	s.Addr = cmp.Or(s.Addr, "127.0.0.1:0")
	t.Cleanup(func() {
		s.Kill()
		test, isTest := t.(interface{ Failed() bool })
		if output := s.Output(); strings.Contains(output, "DATA RACE") || strings.Contains(output, "panic") || isTest && test.Failed() {
			t.Fatalf("the server logged:\n%.20000s", output)
		}
	})
	s.Restart()
	return s
}

var listening = regexp.MustCompile(`"msg":"listening","addr":"([^"]+)"`)

// Restart starts the server again on the same data and port, stopping it first if it runs.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	logged := len(s.Output())
	cmd, exited := Command(slices.Concat([]string{"serve", "--addr", s.Addr}, s.StorageFlags(), s.Flags)...), make(chan struct{})
	cmd.Env = append(cmd.Env, s.Env...)
	cmd.Stdout, cmd.Stderr = &s.output, &s.output
	if s.Adjust != nil {
		s.Adjust(cmd)
	}
	if err := cmd.Start(); err != nil {
		s.t.Fatalf("start the server: %v", err)
	}
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // Stop reads the exit code
		close(exited)
	}()
	for deadline := time.After(2 * time.Minute); ; {
		if match := listening.FindStringSubmatch(s.Output()[logged:]); match != nil {
			s.Addr, s.URL = match[1], "http://"+match[1]
			return
		}
		select {
		case <-time.After(time.Millisecond):
		case <-exited:
			s.t.Fatalf("the server ended at start:\n%s", s.Output()[logged:])
		case <-deadline:
			s.t.Fatalf("the server did not start:\n%s", s.Output()[logged:])
		}
	}
}

// Stop shuts the server down, and fails unless it ends cleanly.
func (s *Server) Stop() {
	s.t.Helper()
	if cmd := s.signal(syscall.SIGTERM); cmd != nil && !cmd.ProcessState.Success() {
		s.t.Fatalf("the server ended with %v:\n%s", cmd.ProcessState, s.Output())
	}
}

// Kill ends the server as a crash would.
func (s *Server) Kill() { s.signal(syscall.SIGKILL) }

func (s *Server) signal(signal syscall.Signal) *exec.Cmd {
	cmd := s.cmd
	if cmd != nil {
		transport.CloseIdleConnections()
		_ = cmd.Process.Signal(signal) // it may have ended already
		<-s.exited
		s.cmd = nil
	}
	return cmd
}

// StorageFlags tell a command where the server keeps its data.
func (s *Server) StorageFlags() []string {
	return []string{"--data", s.Data, "--database-url=" + s.DatabaseURL}
}

// PID is the server's process id.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Output is all that the server has printed and logged.
func (s *Server) Output() string {
	s.output.mu.Lock()
	defer s.output.mu.Unlock()
	return s.output.text.String()
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// Eventually waits for what happens in the background.
func Eventually(t T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
