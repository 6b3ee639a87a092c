//go:build linux && !race

package faults

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// begin opens a connection and sends the start of a request.
func begin(t *testing.T, s *harness.Server, text string) net.Conn {
	conn, err := net.Dial("tcp", s.Addr)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, text)
	must(t, err)
	return conn
}

func head(path, contentType string, length int, more string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: %s\r\nContent-Length: %d\r\n%s\r\n", path, contentType, length, more)
}

const jsonType, formType = "application/json", "application/x-www-form-urlencoded"

// useNormally does what a flood must not hinder: sign in, connect a client, publish and write.
func useNormally(s *harness.Server, object string) {
	person := s.SignIn(harness.AdminEmail)
	agent := person.NewToken(harness.AllScopes...)
	person.Publish(textObject(object))
	agent.MustTool("create_record", `{"objectName":"`+object+`","data":{"text":"`+strings.Repeat("x", mib)+`"}}`)
}

func TestALargeBodyIsNotReadBeforeAuthentication(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	for _, path := range []string{"/api/v1/import", "/api/v1/data/note", "/api/v1/mcp"} {
		// No body follows, so an answer proves that none was awaited.
		response, err := http.ReadResponse(bufio.NewReader(begin(t, s, head(path, jsonType, 60*mib, ""))), nil)
		must(t, err)
		must(t, response.Body.Close())
		if response.StatusCode != http.StatusUnauthorized {
			t.Errorf("%s: %s", path, response.Status)
		}
	}
}

func TestSlowClientsHoldLittleAndAreDropped(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	key := "X-Api-Key: " + s.Admin.NewKey(harness.AllScopes...).Key + "\r\n"
	s.Admin.Publish(textObject("large"))
	s.Admin.Must("POST", "/api/v1/data/large", "["+list(8, padded(`{"text":"~"}`, "x", mib))+"]")
	within(t, s, "slow clients", usage{300, 10 * time.Second}, func() {
		var silent []net.Conn
		for range 200 {
			silent = append(silent, begin(t, s, ""), begin(t, s, "GET /healthz HTTP/1.1\r\nHost: loc"))
			begin(t, s, head("/api/v1/import", jsonType, 64*mib, key)+"{")
		}
		// A reader that never reads must hold no transaction open.
		for range 4 {
			begin(t, s, "GET /api/v1/data/large HTTP/1.1\r\nHost: localhost\r\n"+key+"\r\n")
		}
		useNormally(s, "note")
		for _, conn := range silent {
			if _, err := io.ReadAll(conn); err != nil {
				t.Fatalf("a client that sends no header is not dropped: %v", err)
			}
		}
	})
}

func TestStrangersUnfinishedBodiesDoNotFillMemory(t *testing.T) {
	t.Parallel()
	s := startCapped(t, "--trusted-proxy", "127.0.0.1/32")
	body := []byte(padded("a=~", "x", 4*mib-1))
	within(t, s, "unfinished bodies", usage{350, 10 * time.Second}, func() {
		var senders sync.WaitGroup
		for path, contentType := range map[string]string{
			"/api/v1/auth/login": jsonType, "/api/v1/hooks/any": jsonType, "/oauth/register": jsonType,
			"/oauth/token": formType, "/console/login": formType, "/console/setup": formType,
		} {
			for n := range 60 {
				start := head(path, contentType, 4*mib, fmt.Sprintf("X-Forwarded-For: 198.18.0.%d\r\n", n))
				if n%2 == 1 {
					start = strings.Replace(start, fmt.Sprint("Content-Length: ", 4*mib), "Transfer-Encoding: chunked", 1) + fmt.Sprintf("%x\r\n", 4*mib)
				}
				conn := begin(t, s, start)
				senders.Go(func() {
					_ = conn.SetDeadline(time.Now().Add(3 * time.Second))
					_, _ = conn.Write(body) // the server may refuse it, or stop reading
				})
			}
		}
		senders.Wait()
		useNormally(s, "note")
	})
}

func TestLargeWebhooksTakeTurnsAndArriveWhole(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	s.Admin.Must("PUT", "/api/v1/secrets/intake", `{"value":"`+hookKey+`"}`)
	s.Admin.Publish(textObject("note"), intakeFlow())
	var senders sync.WaitGroup
	for _, size := range []int{kib, 64 * kib, 64*kib + 1, mib, mib, mib} {
		body := padded(`{"text":"hooked"~}`, " ", size)
		senders.Go(func() {
			if refusal := stream("/hooks/intake", `{"text":"hooked"`, `}`)(s.Anonymous().With("X-Signature", harness.Signature(hookKey, body)), size); refusal != "" {
				t.Errorf("%d bytes: %s", size, refusal)
			}
		})
	}
	senders.Wait()

	// A body that breaks off is not taken for a whole one, though what came is signed.
	conn := begin(t, s, "POST /api/v1/hooks/intake HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\nX-Signature: "+harness.Signature(hookKey, hookBody)+
		fmt.Sprintf("\r\n\r\n%x\r\n%s\r\n", len(hookBody), hookBody))
	must(t, conn.(*net.TCPConn).CloseWrite())
	if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), "did not arrive whole") {
		t.Errorf("a broken body: %s", answer)
	}
	awaitRuns(t, s.Admin.NewKey())
	if notes := count(s.Admin.NewKey(), "note", `{}`); notes != 6 {
		t.Errorf("there are %d notes, want 6", notes)
	}
}

// flood sends requests from 16 connections, and does the real user's work in the midst of them.
func flood(t *testing.T, s *harness.Server, requests int64, send func(n int64) (harness.Response, error)) (statuses map[int]int) {
	var mu sync.Mutex
	var sent atomic.Int64
	var senders sync.WaitGroup
	statuses = map[int]int{}
	within(t, s, "the flood", usage{250, 30 * time.Second}, func() {
		defer senders.Wait()
		for range 16 {
			senders.Go(func() {
				for n := sent.Add(1); n <= requests; n = sent.Add(1) {
					response, _ := send(n) // no answer counts as status 0
					mu.Lock()
					statuses[response.Status]++
					mu.Unlock()
				}
			})
		}
		harness.Eventually(t, "the flood is under way", func() bool { return sent.Load() > requests/3 })
		useNormally(s, "during")
	})
	useNormally(s, "after")
	t.Logf("statuses: %v", statuses)
	return statuses
}

// stranger calls from one of the addresses that are set aside for benchmarks, as a proxy reports it.
func stranger(s *harness.Server, n int64) *harness.Client {
	return s.Anonymous().With("X-Forwarded-For", fmt.Sprintf("198.18.%d.%d", n/256, n%256))
}

func TestFloodsDoNotLockOutTheRealUser(t *testing.T) {
	t.Parallel()
	register := func(s *harness.Server, address int64) (harness.Response, error) {
		return stranger(s, address).Try("POST", "/oauth/register", padded(`{"redirect_uris":["http://localhost/~"]}`, "x", 4000))
	}
	guess := func(s *harness.Server, address int64, email string) (harness.Response, error) {
		return stranger(s, address).Try("POST", "/api/v1/auth/login", `{"email":"`+email+`","password":"a wrong guess"}`)
	}
	for name, c := range map[string]struct {
		requests int64
		send     func(s *harness.Server, n int64) (harness.Response, error)
		// passed is the status of a request that is not throttled, and most how many may be.
		passed, most int
	}{
		"registrations from one address":    {3000, func(s *harness.Server, _ int64) (harness.Response, error) { return register(s, 0) }, http.StatusCreated, 300},
		"registrations from many addresses": {6000, register, http.StatusCreated, 6000},
		"guesses from one address":          {3000, func(s *harness.Server, _ int64) (harness.Response, error) { return guess(s, 0, harness.AdminEmail) }, http.StatusUnauthorized, 5},
		"guesses from many addresses":       {64, func(s *harness.Server, n int64) (harness.Response, error) { return guess(s, n, harness.AdminEmail) }, http.StatusUnauthorized, 30},
	} {
		t.Run(name, func(t *testing.T) {
			s := startCapped(t, "--trusted-proxy", "127.0.0.1/32")
			statuses := flood(t, s, c.requests, func(n int64) (harness.Response, error) { return c.send(s, n) })
			if passed := statuses[c.passed]; passed == 0 || passed > c.most || passed+statuses[http.StatusTooManyRequests] != int(c.requests) {
				t.Errorf("the statuses are %v, want 1 to %d of %d and the rest 429", statuses, c.most, c.passed)
			}
		})
	}
	t.Run("authenticated calls are not throttled", func(t *testing.T) {
		s := startCapped(t)
		agent := s.Admin.NewKey()
		statuses := flood(t, s, 3000, func(int64) (harness.Response, error) {
			return agent.Try("POST", agent.MCPPath, harness.ToolCall("list_objects", nil))
		})
		if statuses[http.StatusOK] != 3000 {
			t.Errorf("the statuses are %v", statuses)
		}
	})
}
