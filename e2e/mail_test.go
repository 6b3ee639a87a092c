package e2e

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/textproto"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// moodyMailServer treats each mail as its recipient's name says, and counts what it is asked.
type moodyMailServer struct {
	mu     sync.Mutex
	counts map[string]int
	// last is the data of the latest mail.
	last atomic.Value
}

// startMoodyMailServer listens on loopback, and returns the flags with which mail goes there. The password comes last.
func startMoodyMailServer(t *testing.T) (*moodyMailServer, []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	server := &moodyMailServer{counts: map[string]int{}}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go server.serve(conn)
		}
	}()
	return server, []string{
		"--smtp-host=127.0.0.1", fmt.Sprint("--smtp-port=", listener.Addr().(*net.TCPAddr).Port),
		"--smtp-security=none", "--smtp-from=flows@example.com", "--smtp-username=flows", "--smtp-password=right",
	}
}

func (m *moodyMailServer) add(what string, n int) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts[what] += n
	return m.counts[what]
}

func (m *moodyMailServer) serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	text, to := textproto.NewConn(conn), ""
	for reply := "220 ready"; text.PrintfLine("%s", reply) == nil; {
		line, err := text.ReadLine()
		command, rest, _ := strings.Cut(line, " ")
		switch reply = "250 ok"; {
		case err != nil:
			return
		case command == "EHLO":
			reply = "250-hello\r\n250 AUTH PLAIN"
		case command == "AUTH" && rest == "PLAIN "+base64.StdEncoding.EncodeToString([]byte("\x00flows\x00right")):
			reply = "235 welcome"
		case command == "AUTH":
			m.add("wrong logins", 1)
			reply = "535 5.7.8 wrong password"
		case command == "RCPT":
			to, _, _ = strings.Cut(strings.TrimPrefix(rest, "TO:<"), "@")
			if tries := m.add("tried "+to, 1); to == "unknown" {
				reply = "550 5.1.1 no such user"
			} else if to == "greylisted" && tries == 1 {
				reply = "451 4.7.1 try again"
			}
		case command == "DATA":
			_ = text.PrintfLine("354 go on")
			data, _ := text.ReadDotBytes()
			m.last.Store(string(data))
			if to == "spam" {
				reply = "554 5.7.1 not wanted"
				continue
			}
			if m.add("got "+to, 1); to == "hangup" {
				_ = text.PrintfLine("250 queued")
				return
			}
		case to == "grumpy":
			reply = "421 closing"
		case to == "silent":
			_, _ = text.ReadLine() // until the client has gone
		case command == "QUIT":
			reply = "221 bye"
		}
	}
}

func TestMailIsSentOnceAndRefusalsAreFinal(t *testing.T) {
	server, flags := startMoodyMailServer(t)
	s := harness.Start(t, flags...)
	s.Admin.Publish(append(dealAndCase(), harness.LineFlow("tell", `"type":"record_change"`, onOpportunity("create"),
		`"type":"notify","config":{"title":"Hello","recipients":["hangup@example.com","grumpy@example.com","silent@example.com",
		"unknown@example.com","spam@example.com","greylisted@example.com"]}`))...)
	sendUntil := func(failures int64) {
		s.Admin.Must("POST", "/api/v1/data/opportunity", `{"name":"Deal"}`)
		harness.Eventually(t, "the refusals are in the history, and the greylisted mail has arrived", func() bool {
			return s.Admin.Must("GET", "/api/v1/runs?status=failed", nil).Get("runs.#").Int() == failures && server.add("got greylisted", 0) > 0
		})
	}
	sendUntil(2)
	s.Flags[len(s.Flags)-1] = "--smtp-password=wrong"
	s.Restart()
	sendUntil(2 + 6)
	s.Stop()
	for what, want := range map[string]int{
		"got hangup": 1, "got grumpy": 1, "got silent": 1, "got greylisted": 1, "tried greylisted": 2, "tried unknown": 1, "tried spam": 1, "wrong logins": 6,
	} {
		if got := server.add(what, 0); got != want {
			t.Errorf("%s: %d times, want %d", what, got, want)
		}
	}
}

func TestWhoeverSendsAPublicFormGetsAMailWithTheirFile(t *testing.T) {
	t.Parallel()
	server, flags := startMoodyMailServer(t)
	s, _ := frontDesk(t, flags...)
	agent := s.Admin.NewKey()
	agent.MustTool("create_metadata", harness.NewItem("email_template", "thanks", `{"label":"Thanks","subject":"Thanks, {{record.name}}",
		"bodyHtml":"<p>You owe <b>{{ fee | currency:USD }}</b>.</p><p>See <a href='https://example.com/terms'>our terms</a>.</p>"}`))
	agent.MustTool("create_metadata", harness.LineFlow("thank", `"type":"record_change","runAs":"system"`, `{"objectName":"lead","triggerType":"record-after-create"}`,
		`"type":"notify","config":{"recipients":"{{ record.email }}","template":"thanks","templateData":{"fee":1234.5},"attachments":"{record.cv}"}`))
	if review := s.Admin.Do("GET", "/console/review", nil).Body; !strings.Contains(review, "You owe") || !strings.Contains(review, "mails the files in") {
		t.Errorf("the review does not show the mail: %s", review)
	}
	s.Admin.Publish()

	tab := browser.Open(t, s.URL)
	tab.Visit("/forms/contact")
	tab.Fill("#f-name", "Ada")
	tab.Fill("#f-email", "ada@example.com")
	tab.Choose("[type=file]", onDisk(t, "cv.pdf", pdf(100)))
	tab.Follow("#submit")
	tab.Expect("Thanks!")
	harness.Eventually(t, "the mail arrives", func() bool { return server.add("got ada", 0) == 1 })
	mail := server.last.Load().(string)
	for _, want := range []string{"Subject: Thanks, Ada", "multipart/alternative", "You owe $1,234.50.", "<b>$1,234.50</b>", `filename="cv.pdf"`} {
		if !strings.Contains(mail, want) || strings.Contains(mail, "console") {
			t.Fatalf("the mail lacks %s, or links to the console: %s", want, mail)
		}
	}
}
