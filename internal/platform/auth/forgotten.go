package auth

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

const (
	resetLifetime = time.Hour
	// maxResetLinks is how many links a user can have at a time, and so how many mails a stranger can cause in an hour.
	maxResetLinks = 3
	// One network may ask resetBurst times at once, and then once a minute.
	resetBurst = 20
)

// forgotten holds the requests for a new password until Run mails them. So the time that an answer takes does not tell
// whether an address has an account.
type forgotten struct {
	waiting chan resetRequest
	limits  *lru.Cache[netip.Prefix, *rate.Limiter]
}

type resetRequest struct{ email, remoteAddr string }

func newForgotten() *forgotten {
	return &forgotten{make(chan resetRequest, 256), NewCache[netip.Prefix, *rate.Limiter]()}
}

// ForgotPassword has a link mailed to an address, if that is an account's. Its answer is the same either way.
func (s *Service) ForgotPassword(remoteAddr, email string) error {
	if !s.CanMail() {
		return problem.Refuse(problem.Forbidden, "", "this server sends no mail; ask an admin for a new invitation")
	}
	limit := rate.NewLimiter(rate.Every(time.Minute), resetBurst)
	if earlier, known, _ := s.forgotten.limits.PeekOrAdd(Network(remoteAddr), limit); known {
		limit = earlier
	}
	if len(email) > maxEmailBytes {
		return nil
	}
	if limit.AllowN(s.now(), 1) {
		select {
		case s.forgotten.waiting <- resetRequest{email, remoteAddr}:
			return nil
		default:
		}
	}
	return problem.Refuse(problem.RateLimited, "", "too many links have been asked for; try again in a few minutes")
}

// mailResetLinks works through the requests until ctx ends.
func (s *Service) mailResetLinks(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case asked := <-s.forgotten.waiting:
			if err := s.mailResetLink(ctx, asked); err != nil && ctx.Err() == nil {
				slog.ErrorContext(ctx, "could not make a link for a forgotten password", "error", err)
			}
		}
	}
}

func (s *Service) mailResetLink(ctx context.Context, asked resetRequest) error {
	var user *User
	var token string
	err := s.db.Update(ctx, func(tx store.Writer) (err error) {
		token = ""
		// Without a password there is none to forget. A link would revive an invitation, or go round single sign-on.
		if user, err = UserByEmail(tx, asked.email); user == nil || user.Disabled || user.NoPassword {
			return err
		}
		held := 0
		err = store.ScanJSON(tx, store.Prefix(tickets.Key(user.ID, string(forPassword))), func(_ []byte, link *expiry) bool {
			if s.now().Before(link.ExpiresAt) {
				held++
			}
			return true
		})
		if err != nil || held >= maxResetLinks {
			return err
		}
		if token, err = s.issueTicket(tx, user.ID, forPassword, resetLifetime); err != nil {
			return err
		}
		return audit.Append(tx, SystemEvent(s.now(), audit.UserForgot, "user", user.Email).WithDetail("from %s", Network(asked.remoteAddr).Addr()))
	})
	if err != nil || token == "" {
		return err
	}
	if s.mail(ctx, user, "Choose a new password for Draftgate", fmt.Sprintf(
		"Someone asked for a new password for your account at %s.\n\nOpen this link to choose one. It works once, for an hour:\n\n%s\n\n"+
			"If that was not you, do nothing, and your password stays as it is.\n", s.cfg.PublicURL, s.joinURL(token))) {
		return nil
	}
	// A link that reached nobody must not count against the next request.
	return s.db.Update(ctx, func(tx store.Writer) error {
		tx.Delete(tickets.Key(user.ID, string(forPassword), Digest(token)))
		return nil
	})
}
