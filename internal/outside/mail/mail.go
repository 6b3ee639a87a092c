// Package mail sends mail through an SMTP server.
package mail

import (
	"context"
	"errors"
	"fmt"
	"net/textproto"
	"time"

	gomail "github.com/wneessen/go-mail"
)

const (
	// patience is how long the server may take to greet, and then to take the mail.
	// Some scan it before they answer, and giving up then would send it twice.
	patience = 2 * time.Minute
	// lastWait is how long a mail that is on its way holds up a shutdown.
	lastWait = 5 * time.Second
)

// Server says how notifications reach e-mail. Without a host they go to the inbox alone.
type Server struct {
	Host     string `help:"The mail server for notifications."`
	Port     int    `default:"587" help:"The mail server's port."`
	Security string `default:"starttls" enum:"starttls,tls,none" help:"How the connection to the mail server is protected: starttls, tls or none."`
	Username string `help:"The user name for the mail server."`
	Password string `help:"The password for the mail server."`
	From     string `help:"The sender's address."`
}

// Check refuses settings that cannot work.
func (s Server) Check() error {
	if s.Host == "" {
		return nil
	}
	if err := gomail.NewMsg().From(s.From); err != nil {
		return errors.New("--smtp-from must be an e-mail address when --smtp-host is set")
	}
	if _, err := s.client(); err != nil {
		return fmt.Errorf("the --smtp flags: %w", err)
	}
	return nil
}

func (s Server) client() (*gomail.Client, error) {
	options := []gomail.Option{gomail.WithPort(s.Port), gomail.WithTimeout(patience), gomail.WithoutNoop(), gomail.WithoutRset()}
	auth := gomail.SMTPAuthAutoDiscover
	switch s.Security {
	case "tls":
		options = append(options, gomail.WithSSL())
	case "none":
		options = append(options, gomail.WithTLSPolicy(gomail.NoTLS))
		auth = gomail.SMTPAuthPlainNoEnc // discovery would find nothing that it trusts without TLS
	}
	if s.Username != "" {
		options = append(options, gomail.WithSMTPAuth(auth), gomail.WithUsername(s.Username), gomail.WithPassword(s.Password))
	}
	return gomail.NewClient(s.Host, options...)
}

// Send delivers a letter, whose id makes the Message-ID. It succeeds as soon as the
// server has accepted the mail, whatever follows. final marks a failure that another attempt would repeat.
func (s Server) Send(ctx context.Context, id string, l *Letter) (final bool, err error) {
	message, faulty := l.message(s.From)
	message.SetMessageIDWithValue(id + "@draftgate")
	client, err := s.client()
	if err = errors.Join(err, faulty); err != nil {
		return true, fmt.Errorf("the mail to %s cannot be sent: %w", l.To, err)
	}
	sent := make(chan error, 2)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWait, func() { sent <- ctx.Err() }) })()
	go func() {
		session, err := client.DialToSMTPClientWithContext(ctx)
		if err != nil {
			sent <- err
			return
		}
		if err = client.SendWithSMTPClient(session, message); message.IsDelivered() {
			err = nil
		}
		sent <- err
		if session.Quit() != nil {
			_ = session.Close() // the outcome is settled
		}
	}()
	if err := <-sent; err != nil {
		return replyCode(err) >= 500, fmt.Errorf("the mail to %s was not accepted: %w", l.To, err)
	}
	return false, nil
}

// replyCode is the code with which the server refused, or 0 if it did not answer.
func replyCode(err error) int {
	if refused, ok := errors.AsType[*gomail.SendError](err); ok {
		return refused.ErrorCode()
	}
	if refused, ok := errors.AsType[*textproto.Error](err); ok { // at the greeting or the login
		return refused.Code
	}
	return 0
}
