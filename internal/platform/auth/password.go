package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

// MinPasswordLength is the fewest characters that a password may have.
const MinPasswordLength = 8

const maxPasswordBytes = 1024

func checkPassword(password string, at problem.Path, problems *problem.List) {
	if utf8.RuneCountInString(password) < MinPasswordLength {
		problems.Add(problem.Invalid, at, "%sis too short; use at least %d characters", problem.ForPeople("the password "), MinPasswordLength)
	} else if len(password) > maxPasswordBytes {
		problems.Add(problem.Invalid, at, "%sis too long; use at most %d bytes", problem.ForPeople("the password "), maxPasswordBytes)
	}
}

// passwordHash is an argon2id hash with its parameters, which are stored so
// that a later release can raise them.
type passwordHash struct {
	MemoryKiB uint32 `json:"memoryKiB"`
	Passes    uint32 `json:"passes"`
	Salt      []byte `json:"salt"`
	Argon2id  []byte `json:"argon2id"`
}

// blankHash has OWASP's recommended parameters, and matches no password.
func (s *Service) blankHash() *passwordHash {
	return &passwordHash{MemoryKiB: cmp.Or(s.cfg.HashKiB, 19<<10), Passes: 2, Salt: []byte(rand.Text())}
}

func (s *Service) hashPassword(ctx context.Context, password string) (*passwordHash, error) {
	h := s.blankHash()
	var err error
	h.Argon2id, err = h.derive(ctx, password)
	return h, err
}

func (h *passwordHash) matches(ctx context.Context, password string) (bool, error) {
	derived, err := h.derive(ctx, password)
	return err == nil && subtle.ConstantTimeCompare(derived, h.Argon2id) == 1, err
}

// hashSlots bounds the memory and the processors that hashing can take.
var hashSlots = make(chan struct{}, 2)

func (h *passwordHash) derive(ctx context.Context, password string) ([]byte, error) {
	select {
	case hashSlots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { <-hashSlots }()
	return argon2.IDKey([]byte(password), h.Salt, h.Passes, h.MemoryKiB, 1, 32), nil
}

// PasswordChange is a person's change of their own password.
type PasswordChange struct {
	CurrentPassword string `json:"currentPassword" jsonschema:"required"`
	NewPassword     string `json:"newPassword" jsonschema:"required"`
}

// ChangePassword sets the person's own password and ends their other sessions.
// A wrong current password counts as a failed sign-in.
func (s *Service) ChangePassword(ctx context.Context, h Human, remoteAddr string, in PasswordChange) error {
	p, err := h.requireRecentOfHolder(Member, "change your password")
	if err != nil {
		return err
	}
	if err := s.checkCurrentPassword(ctx, p.User, remoteAddr, in.CurrentPassword); err != nil {
		return err
	}
	hash, err := s.newPassword(ctx, in.NewPassword, "newPassword")
	if err != nil {
		return err
	}
	return s.db.Update(ctx, func(tx store.Writer) error {
		return s.setPassword(tx, p.User.ID, hash, h.sessionID, p.Event(s.now(), audit.UserPassword, "user", p.User.Email))
	})
}

// checkCurrentPassword keeps whoever finds an open session from taking over the account.
func (s *Service) checkCurrentPassword(ctx context.Context, user *User, remoteAddr, password string) error {
	if user.NoPassword {
		return problem.Refuse(problem.Invalid, "currentPassword", "you have no password; to get one, ask an admin for a new invitation")
	}
	if password == "" {
		return problem.Refuse(problem.Invalid, "currentPassword", "a change of your own password needs the current one; give it too")
	}
	_, _, err := s.verify(ctx, remoteAddr, Login{Email: user.Email, Password: password})
	if problem.CodeOf(err) == problem.Unauthorized {
		return problem.Refuse(problem.Invalid, "currentPassword", "%s; type the password with which you signed in", problem.Term{Agent: "is wrong", Person: "this is not your password"})
	}
	return err
}

// Recovery is what ResetPassword did besides setting the password.
type Recovery struct {
	RemovedPasskeys bool
	// Code lets the user add a passkey, should the server require them.
	Code string
}

// ResetPassword sets a user's password, removes their passkeys and ends their sessions. It is for the
// operator, who holds the store itself: no route may call it.
func (s *Service) ResetPassword(ctx context.Context, email, password string) (done Recovery, err error) {
	hash, err := s.newPassword(ctx, password, "password")
	if err != nil {
		return done, err
	}
	err = s.db.Update(ctx, func(tx store.Writer) error {
		user, err := UserByEmail(tx, email)
		if err != nil {
			return err
		}
		if user == nil {
			return problem.Refuse(problem.NotFound, "", "no user has the email address %s; check it, and that this is the server's store", problem.Quote(email))
		}
		if err := s.setPassword(tx, user.ID, hash, "", SystemEvent(s.now(), audit.UserPassword, "user", user.Email)); err != nil {
			return err
		}
		code, err := s.Passkeys.resetPasskeys(tx, user)
		if err != nil {
			return err
		}
		if done = (Recovery{user.HasPasskey, code.Code}); !user.HasPasskey {
			return nil
		}
		return audit.Append(tx, SystemEvent(s.now(), audit.PasskeyReset, "user", user.Email))
	})
	return done, err
}

func (s *Service) newPassword(ctx context.Context, password string, at problem.Path) (*passwordHash, error) {
	var problems problem.List
	checkPassword(password, at, &problems)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return s.hashPassword(ctx, password)
}

func (s *Service) setPassword(tx store.Writer, userID string, hash *passwordHash, keepSession string, event audit.Event) error {
	if err := store.PutJSON(tx, passwords.Key(userID), hash); err != nil {
		return err
	}
	_, err := editUser(tx, userID, func(user *User) { user.NoPassword = false })
	return cmp.Or(err, endLinks(tx, userID), s.endSessions(tx, userID, keepSession), audit.Append(tx, event))
}
