package flow

import (
	"context"
	"errors"
	"fmt"

	"github.com/wneessen/go-mail"
)

// SMTP says how notifications reach e-mail. Without a host they go to the inbox alone.
type SMTP struct {
	Host     string `help:"The mail server for notifications."`
	Port     int    `default:"587" help:"The mail server's port."`
	Security string `default:"starttls" enum:"starttls,tls,none" help:"How the connection to the mail server is protected: starttls, tls or none."`
	Username string `help:"The user name for the mail server."`
	Password string `help:"The password for the mail server."`
	From     string `help:"The sender's address."`
}

func (c SMTP) check() error {
	if c.Host == "" {
		return nil
	}
	if err := mail.NewMsg().From(c.From); err != nil {
		return errors.New("--smtp-from must be an e-mail address when --smtp-host is set")
	}
	if _, err := c.client(); err != nil {
		return fmt.Errorf("the --smtp flags: %w", err)
	}
	return nil
}

func (c SMTP) client() (*mail.Client, error) {
	options := []mail.Option{mail.WithPort(c.Port)}
	auth := mail.SMTPAuthAutoDiscover
	switch c.Security {
	case "tls":
		options = append(options, mail.WithSSL())
	case "none":
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
		auth = mail.SMTPAuthPlainNoEnc // discovery would find nothing that it trusts without TLS
	}
	if c.Username != "" {
		options = append(options, mail.WithSMTPAuth(auth), mail.WithUsername(c.Username), mail.WithPassword(c.Password))
	}
	return mail.NewClient(c.Host, options...)
}

// letter is a queued mail, which is plain text.
type letter struct {
	To      string `json:"to"`
	Subject string `json:"subject"`
	Body    string `json:"body"`
}

// send delivers a letter. Its id makes the Message-ID, by which a repeat is recognised.
func (c SMTP) send(ctx context.Context, id string, l *letter) outcome {
	message := mail.NewMsg()
	message.Subject(oneLine(l.Subject))
	message.SetBodyString(mail.TypeTextPlain, l.Body)
	message.SetMessageIDWithValue(id + "@draftgate")
	client, err := c.client()
	if err = errors.Join(err, message.From(c.From), message.To(l.To)); err != nil {
		return outcome{failed: fault("the mail to %s cannot be sent: %v", l.To, err)}
	}
	if err := client.DialAndSendWithContext(ctx, message); err != nil {
		refused, answered := errors.AsType[*mail.SendError](err)
		return outcome{failed: fault("the mail to %s was not accepted: %v", l.To, err), transient: !answered || refused.ErrorCode() < 500}
	}
	return outcome{}
}
