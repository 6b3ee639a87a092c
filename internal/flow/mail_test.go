package flow_test

import (
	"bufio"
	"crypto/tls"
	"encoding/base64"
	"net"
	netmail "net/mail"
	"net/textproto"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/outside/mail"
	"github.com/draftgate/draftgate/internal/services"
)

// mailServer is a loopback mail server that wants the login flows:pw.
type mailServer struct {
	// security is as in mail.Server; with any but none, the server takes no login in the clear.
	security string
	tls      *tls.Config
	// mails has the data of each mail.
	mails chan string
}

// start listens, and returns the settings with which flows reach the server.
func (s *mailServer) start(t *testing.T) mail.Server {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	s.mails = make(chan string, 10)
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			s.serve(conn)
			_ = conn.Close()
		}
	}()
	return mail.Server{Host: "127.0.0.1", Port: l.Addr().(*net.TCPAddr).Port, Security: s.security, Username: "flows", Password: "pw", From: "flows@example.com"}
}

func (s *mailServer) serve(conn net.Conn) {
	if s.security == "tls" {
		conn = tls.Server(conn, s.tls)
	}
	text := textproto.NewConn(conn)
	mustUpgrade, signedIn := s.security == "starttls", false
	for reply := "220 ready"; text.PrintfLine("%s", reply) == nil; {
		line, err := text.ReadLine()
		switch reply = "250 ok"; {
		case err != nil || line == "QUIT":
			_ = text.PrintfLine("221 bye")
			return
		case strings.HasPrefix(line, "EHLO") && mustUpgrade:
			reply = "250-hello\r\n250 STARTTLS"
		case strings.HasPrefix(line, "EHLO"):
			reply = "250-hello\r\n250 AUTH PLAIN"
		case line == "STARTTLS":
			_ = text.PrintfLine("220 go on")
			text, mustUpgrade = textproto.NewConn(tls.Server(conn, s.tls)), false
			_, _ = text.ReadLine() // the client greets again
			reply = "250-hello\r\n250 AUTH PLAIN"
		case line == "AUTH PLAIN "+base64.StdEncoding.EncodeToString([]byte("\x00flows\x00pw")) && !mustUpgrade:
			reply, signedIn = "235 welcome", true
		case line == "DATA" && signedIn:
			_ = text.PrintfLine("354 go on")
			data, _ := text.ReadDotBytes()
			s.mails <- string(data)
		}
	}
}

func TestMailIsSentAsPlainText(t *testing.T) {
	server := &mailServer{security: "none"}
	w := newWorld(t, func(cfg *services.Config) { cfg.Flows.SMTP = server.start(t) })
	w.Publish(newFlow("f", "", onCreate, "", node("tell", "notify", `{"recipients":"customer@example.com","title":"Re: {notes}","message":"<b>{subject}</b>"}`),
		node("quiet", "notify", `{"recipients":"admin@example.com","channels":["inbox"],"title":"No mail"}`)))
	w.create("ticket", `{"subject":"a","notes":"x\r\nBcc: other@example.com"}`)
	w.after(time.Second)
	w.equal("mails", len(server.mails), 1)
	message, err := netmail.ReadMessage(bufio.NewReader(strings.NewReader(<-server.mails)))
	w.must(err)
	w.contains("the recipient", message.Header.Get("To"), "customer@example.com")
	w.contains("the subject", message.Header.Get("Subject"), "Bcc: other@example.com")
	w.equal("an injected header", message.Header.Get("Bcc"), "")
	w.contains("the type", message.Header.Get("Content-Type"), "text/plain")
}
