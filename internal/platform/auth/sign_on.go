package auth

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/store"
)

// Identity is who a provider of single sign-on says that someone is.
type Identity struct {
	Issuer, Subject, Email, Name string
	// EmailVerified is set if the provider vouches that the address is theirs.
	EmailVerified bool
}

// SignInWithIdentity starts a session for the user who has an identity's address. It makes no account and gives no role.
// The first such sign-in ties the account to the identity, so whoever is given the address later does not get in.
func (s *Service) SignInWithIdentity(ctx context.Context, remoteAddr string, who Identity, key BrowserKey) (session *Session, err error) {
	if !who.EmailVerified || who.Email == "" {
		return nil, problem.Refuse(problem.Unauthorized, "", "your sign-in provider has not verified your email address; verify it there, or ask an admin")
	}
	id := who.Issuer + " " + who.Subject
	err = s.db.Update(ctx, func(tx store.Writer) error {
		user, err := UserByEmail(tx, who.Email)
		switch {
		case err != nil:
			return err
		case user == nil || user.Disabled || user.Email != lowerASCII(who.Email):
			return problem.Refuse(problem.Unauthorized, "", "%s has no account here, or it is disabled; ask an admin to invite you", problem.Quote(who.Email))
		case user.SignOnID != id && strings.HasPrefix(user.SignOnID, who.Issuer+" "):
			return problem.Refuse(problem.Unauthorized, "", "%s has signed in from another account at your provider before; ask an admin for a new invitation", user.Email)
		}
		user, err = editUser(tx, user.ID, func(user *User) {
			var problems problem.List
			if checkName(who.Name, &problems); user.Name == "" && len(problems) == 0 {
				user.Name = strings.TrimSpace(who.Name)
			}
			user.SignOnID = id
		})
		if err != nil {
			return err
		}
		if err := endLinks(tx, user.ID); err != nil {
			return err
		}
		session, err = s.startSession(tx, user, remoteAddr, key, signInMethod{detail: ", with single sign-on"})
		return err
	})
	if err != nil {
		return nil, err
	}
	return session, nil
}

// lowerASCII leaves other letters alone, since some of them, such as the Kelvin sign, would turn into another address's.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToLower(r)
		}
		return r
	}, text)
}
