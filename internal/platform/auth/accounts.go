package auth

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

const (
	maxNameLength = 200
	// maxListed bounds a list of names: permission sets, positions or scopes.
	maxListed = 200
)

// NewUser asks for an account. Without a password, it asks for an invitation.
type NewUser struct {
	Email          string   `json:"email" jsonschema:"required"`
	Password       string   `json:"password,omitzero"`
	Role           Role     `json:"role" jsonschema:"required,enum=member,enum=author,enum=publisher,enum=admin"`
	Name           string   `json:"name,omitzero"`
	PermissionSets []string `json:"permissionSets,omitzero"`
	Positions      []string `json:"positions,omitzero"`
	Manager        string   `json:"manager,omitzero"`
	Disabled       bool     `json:"disabled,omitzero"`
}

// UserPatch changes the members that are not nil. An empty list or text clears one.
type UserPatch struct {
	Email          *string  `json:"email,omitzero"`
	Password       *string  `json:"password,omitzero"`
	Role           *Role    `json:"role,omitzero" jsonschema:"enum=member,enum=author,enum=publisher,enum=admin"`
	Name           *string  `json:"name,omitzero"`
	PermissionSets []string `json:"permissionSets,omitzero"`
	Positions      []string `json:"positions,omitzero"`
	Manager        *string  `json:"manager,omitzero"`
	Disabled       *bool    `json:"disabled,omitzero"`
	// CurrentPassword is needed with Password if the account is the admin's own.
	CurrentPassword string `json:"currentPassword,omitzero"`
	// RemoteAddr is the request's, by which wrong guesses at CurrentPassword are counted.
	RemoteAddr string `json:"-"`
	// Narrow, if set, is called in the write transaction with the stored user. The patch that it returns is applied
	// instead of this one, except for the password.
	Narrow func(stored *User) (UserPatch, error) `json:"-"`
}

// Users lists every user for an admin, by email address.
func (s *Service) Users(ctx context.Context, h Human) ([]*User, error) {
	if _, err := h.Require(Admin); err != nil {
		return nil, err
	}
	all, err := view(ctx, s.db, AllUsers)
	slices.SortFunc(all, func(a, b *User) int { return collation.Compare(a.Email, b.Email) })
	return all, err
}

// User returns one user to an admin.
func (s *Service) User(ctx context.Context, h Human, id string) (*User, error) {
	if _, err := h.Require(Admin); err != nil {
		return nil, err
	}
	return view(ctx, s.db, func(tx store.Reader) (*User, error) { return existingUser(tx, id) })
}

func existingUser(tx store.Reader, id string) (*User, error) {
	user, err := UserByID(tx, id)
	if user == nil && err == nil {
		err = problem.Refuse(problem.NotFound, "id", "there is no %s", problem.Either("user "+problem.Quote(id)+"; list the users for their ids", "such user"))
	}
	return user, err
}

// CreateUser lets an admin add an account. One that is enabled and has no password gets an invitation.
func (s *Service) CreateUser(ctx context.Context, h Human, in NewUser) (*Invitee, error) {
	p, err := h.Require(Admin)
	if err != nil {
		return nil, err
	}
	user, hash, err := s.prepareUser(ctx, in, in.Password == "")
	if err != nil {
		return nil, err
	}
	added := &Invitee{User: user}
	err = s.db.Update(ctx, func(tx store.Writer) error {
		if err := s.insertUser(tx, user, hash, p.Event(s.now(), audit.UserCreate, "user", user.Email)); err != nil {
			return err
		}
		if user.NoPassword && !user.Disabled {
			if err := s.invite(tx, p, added); err != nil {
				return err
			}
		}
		return h.confirmAccount(user, true, Act{
			What:  fmt.Sprintf("add %s with the role %s", user.Email, user.Role),
			Facts: []string{describeChanges(&User{}, user), s.passwordFact(&in.Password)},
		})
	})
	if err != nil {
		return nil, err
	}
	s.mailInvitation(ctx, p.User, added)
	return added, nil
}

// prepareUser does the part of creating a user that needs no transaction.
func (s *Service) prepareUser(ctx context.Context, in NewUser, noPassword bool) (*User, *passwordHash, error) {
	user := &User{
		ID: strings.ToLower(rand.Text()[:userIDLength]), Email: canonicalEmail(in.Email), Name: strings.TrimSpace(in.Name),
		Role: in.Role, PermissionSets: in.PermissionSets, Positions: in.Positions, Manager: in.Manager, Disabled: in.Disabled,
		NoPassword: noPassword, CreatedAt: s.now().UTC(),
	}
	problems := user.check()
	if noPassword {
		return user, nil, problems.Err()
	}
	checkPassword(in.Password, "password", &problems)
	if err := problems.Err(); err != nil {
		return nil, nil, err
	}
	hash, err := s.hashPassword(ctx, in.Password)
	return user, hash, err
}

func (s *Service) insertUser(tx store.Writer, user *User, hash *passwordHash, event audit.Event) error {
	if err := s.saveUser(tx, &User{}, user); err != nil {
		return err
	}
	if hash != nil {
		if err := store.PutJSON(tx, passwords.Key(user.ID), hash); err != nil {
			return err
		}
	}
	return audit.Append(tx, event.WithDetail("%s", describeChanges(&User{Email: user.Email}, user)))
}

// UpdateUser lets an admin change an account. The change applies from the user's next call. Setting a password or
// disabling the account also ends their sessions.
func (s *Service) UpdateUser(ctx context.Context, h Human, id string, in UserPatch) (*User, error) {
	p, err := h.Require(Admin)
	if err != nil {
		return nil, err
	}
	var hash *passwordHash
	if in.Password != nil {
		if id == p.User.ID {
			if err := s.checkCurrentPassword(ctx, p.User, in.RemoteAddr, in.CurrentPassword); err != nil {
				return nil, err
			}
		}
		if hash, err = s.newPassword(ctx, *in.Password, "password"); err != nil {
			return nil, err
		}
	}
	var after *User
	err = s.db.Update(ctx, func(tx store.Writer) error {
		before, err := existingUser(tx, id)
		if err != nil {
			return err
		}
		patch := in
		if in.Narrow != nil {
			if patch, err = in.Narrow(before); err != nil {
				return err
			}
		}
		after = patch.applyTo(*before)
		if err := after.check().Err(); err != nil {
			return err
		}
		if after.Email != before.Email {
			after.SignOnID = ""
		}
		if hash != nil {
			after.NoPassword = false
			if err := s.setPassword(tx, id, hash, h.sessionID, p.Event(s.now(), audit.UserPassword, "user", after.Email)); err != nil {
				return err
			}
		}
		if changes := describeChanges(before, after); changes != "" {
			if err := s.saveUser(tx, before, after); err != nil {
				return err
			}
			if err := audit.Append(tx, p.Event(s.now(), audit.UserUpdate, "user", after.Email).WithDetail("%s", changes)); err != nil {
				return err
			}
		}
		return s.confirmUpdate(h, before, after, in.Password)
	})
	if err != nil {
		return nil, err
	}
	return after, nil
}

// confirmUpdate refuses a change to a user that lacks the touch which it needs.
func (s *Service) confirmUpdate(h Human, before, after *User, password *string) error {
	changesSignIn := password != nil || after.Email != before.Email
	if changesSignIn {
		if err := h.checkMayTakeOver(before); err != nil {
			return err
		}
	}
	letsIn := changesSignIn || !before.Role.AtLeast(after.Role) || before.Disabled && !after.Disabled
	return h.confirmAccount(after, letsIn, Act{
		What:  "change the account of " + before.Email,
		Facts: []string{after.ID, after.Email, describeChanges(before, after), s.passwordFact(password)},
	})
}

func (in *UserPatch) applyTo(user User) *User {
	if in.Email != nil {
		user.Email = canonicalEmail(*in.Email)
	}
	if in.Name != nil {
		user.Name = strings.TrimSpace(*in.Name)
	}
	if in.Role != nil {
		user.Role = *in.Role
	}
	if in.PermissionSets != nil {
		user.PermissionSets = in.PermissionSets
	}
	if in.Positions != nil {
		user.Positions = in.Positions
	}
	if in.Manager != nil {
		user.Manager = *in.Manager
	}
	if in.Disabled != nil {
		user.Disabled = *in.Disabled
	}
	return &user
}

func (u *User) check() problem.List {
	var problems problem.List
	if parsed, err := mail.ParseAddress(u.Email[:min(len(u.Email), maxEmailBytes)]); err != nil || parsed.Address != u.Email {
		problems.Add(problem.Invalid, "email", "%s is not an email address; write it as name@example.com", problem.Quote(u.Email))
	}
	checkName(u.Name, &problems)
	if !slices.Contains(Roles, u.Role) {
		problems.Add(problem.Invalid, "role", "unknown role %s; use member, author, publisher or admin", problem.Quote(string(u.Role)))
	}
	return problems
}

func checkName(name string, problems *problem.List) {
	if utf8.RuneCountInString(name) > maxNameLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		problems.Add(problem.Invalid, "name", "%sis too long or holds control characters; use one line of at most %d characters", problem.ForPeople("the name "), maxNameLength)
	}
}

// saveUser stores a new or changed user. It first checks their assignments and their manager, that their email address
// is free, and that an admin remains.
func (s *Service) saveUser(tx store.Writer, before, after *User) error {
	if err := s.checkAssignments(tx, before, after); err != nil {
		return err
	}
	if err := checkManager(tx, before, after); err != nil {
		return err
	}
	if after.Email != before.Email {
		taken, err := UserByEmail(tx, after.Email)
		if err != nil {
			return err
		}
		if taken != nil && taken.ID != after.ID {
			return problem.Refuse(problem.Exists, "email", "%s has an account already; change that one, or use another address", after.Email)
		}
		if before.Email != "" {
			tx.Delete(emails.Key(before.Email))
		}
	}
	if after.Email != before.Email || after.Disabled {
		if err := deleteUnder(tx, tickets.Key(after.ID)); err != nil {
			return err
		}
	}
	if before.Role == Admin && !before.Disabled && (after.Role != Admin || after.Disabled) {
		admins, err := UsersWithRole(tx, Admin)
		if err != nil {
			return err
		}
		if len(admins) == 1 {
			return problem.Refuse(problem.Conflict, "", "%s is the last admin; make someone else an admin first", before.Email)
		}
	}
	if after.Disabled {
		if err := s.endSessions(tx, after.ID, ""); err != nil {
			return err
		}
	}
	return PutUser(tx, after)
}

// checkManager refuses a new manager who could not decide for the user. Two people may manage each other, as partners do.
func checkManager(tx store.Reader, before, after *User) error {
	if after.Manager == "" || after.Manager == before.Manager {
		return nil
	}
	switch manager, err := UserByID(tx, after.Manager); {
	case err != nil:
		return err
	case after.Manager == after.ID:
		return problem.Refuse(problem.Invalid, "manager", "nobody can be their own manager; choose someone else, or nobody")
	case manager == nil:
		return problem.Refuse(problem.Invalid, "manager", "there is no %s", problem.Either("user "+problem.Quote(after.Manager)+"; list the users for their ids", "such user"))
	case manager.Disabled:
		return problem.Refuse(problem.Invalid, "manager", "%s is disabled; choose someone else, or nobody", manager.Email)
	}
	return nil
}

// describeChanges gives the new values for the audit log, or "" if there are none.
func describeChanges(before, after *User) string {
	var changes []string
	note := func(changed bool, format string, value any) {
		if changed {
			changes = append(changes, fmt.Sprintf(format, value))
		}
	}
	note(before.Email != after.Email, "email was %s", before.Email)
	note(before.Name != after.Name, "name %q", after.Name)
	note(before.Role != after.Role, "role %s", after.Role)
	note(!slices.Equal(before.PermissionSets, after.PermissionSets), "permission sets %v", after.PermissionSets)
	note(!slices.Equal(before.Positions, after.Positions), "positions %v", after.Positions)
	note(before.Manager != after.Manager, "manager [%s]", after.Manager)
	note(before.Disabled != after.Disabled, "disabled %t", after.Disabled)
	return strings.Join(changes, ", ")
}
