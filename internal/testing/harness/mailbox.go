package harness

import (
	"bytes"
	"fmt"
	"io"
	"mime/quotedprintable"
	"net"
	"net/textproto"
	"slices"
	"strings"
	"sync"
)

// Mailbox is an SMTP server on loopback that takes every mail.
type Mailbox struct {
	// Flags make a server send its mail here.
	Flags []string

	t     T
	mu    sync.Mutex
	mails map[string][]string
}

// NewMailbox starts a mail server, which stops when the test ends.
func NewMailbox(t T) *Mailbox {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("start a mail server: %v", err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	box := &Mailbox{t: t, mails: map[string][]string{}, Flags: []string{
		"--smtp-host=127.0.0.1", fmt.Sprint("--smtp-port=", listener.Addr().(*net.TCPAddr).Port), "--smtp-security=none", "--smtp-from=draftgate@example.com",
	}}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go box.serve(textproto.NewConn(conn))
		}
	}()
	return box
}

func (box *Mailbox) serve(conn *textproto.Conn) {
	defer func() { _ = conn.Close() }()
	var to string
	for reply := "220 ready"; conn.PrintfLine("%s", reply) == nil; {
		line, err := conn.ReadLine()
		switch reply = "250 ok"; {
		case err != nil:
			return
		case strings.HasPrefix(line, "RCPT TO:"):
			to = strings.Trim(strings.TrimPrefix(line, "RCPT TO:"), "<>")
		case line == "DATA":
			_ = conn.PrintfLine("354 go on") // a broken connection ends the next round
			raw, _ := conn.ReadDotBytes()
			header, body, _ := bytes.Cut(raw, []byte("\n\n"))
			text, _ := io.ReadAll(quotedprintable.NewReader(bytes.NewReader(body)))
			box.mu.Lock()
			box.mails[to] = append(box.mails[to], fmt.Sprintf("%s\n\n%s", header, text))
			box.mu.Unlock()
		case line == "QUIT":
			reply = "221 bye"
		}
	}
}

// Received returns the mails to an address so far, each as its header and its decoded text.
func (box *Mailbox) Received(to string) []string {
	box.mu.Lock()
	defer box.mu.Unlock()
	return slices.Clone(box.mails[to])
}

// Await waits for the nth mail to an address, counting from 1.
func (box *Mailbox) Await(to string, n int) string {
	box.t.Helper()
	Eventually(box.t, fmt.Sprintf("mail %d to %s arrives", n, to), func() bool { return len(box.Received(to)) >= n })
	return box.Received(to)[n-1]
}
