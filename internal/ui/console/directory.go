package console

import (
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/ui/page"
	"github.com/draftgate/draftgate/store"
)

// directory names the users on one page by their email addresses. Unlike a name,
// which people choose freely, an address cannot pass for someone else's.
type directory struct {
	emails map[string]string
	find   func(id string) (*auth.User, error)
}

// directory returns a directory that reads each user on first use. It opens its own transactions, so it must not be
// used inside one.
func (c *Console) directory(r *page.Request) directory {
	reader := r.Principal.User
	return directory{map[string]string{reader.ID: reader.Email}, func(id string) (user *auth.User, err error) {
		err = c.app.DB.View(r.Context(), func(tx store.Reader) error {
			user, err = auth.UserByID(tx, id)
			return err
		})
		return user, err
	}}
}

// Email returns a user's email address, or "" if there is no such user.
func (d directory) Email(id string) (string, error) {
	if email, known := d.emails[id]; known || id == "" {
		return email, nil
	}
	user, err := d.find(id)
	if user != nil {
		d.emails[id] = user.Email
	}
	return d.emails[id], err
}

// writer is an author as the template "writers" shows one.
type writer struct{ User, Kind, Client string }

// Writers names the authors of a draft or a blueprint.
func (d directory) Writers(authors []catalogs.Author) ([]writer, error) {
	writers := make([]writer, len(authors))
	for i, author := range authors {
		email, err := d.Email(author.UserID)
		if err != nil {
			return nil, err
		}
		writers[i] = writer{email, author.PrincipalKind, wording.Visible(author.Client)}
	}
	return writers, nil
}

// allEmails returns every user's address by id, for the pages of an admin.
func (c *Console) allEmails(r *page.Request) (map[string]string, error) {
	users, err := c.app.Access.Users(r.Context(), r.Human)
	emails := make(map[string]string, len(users))
	for _, user := range users {
		emails[user.ID] = user.Email
	}
	return emails, err
}
