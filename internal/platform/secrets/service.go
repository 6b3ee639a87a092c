package secrets

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/store"
)

// Service lets admins manage the secrets.
type Service struct {
	db       store.Store
	catalogs *catalogs.Cache
	box      *seal.Box
	now      func() time.Time
}

// New returns the service. box seals the values.
func New(db store.Store, catalogs *catalogs.Cache, box *seal.Box, now func() time.Time) *Service {
	return &Service{db: db, catalogs: catalogs, box: box, now: now}
}

// Input sets a secret.
type Input struct {
	Value string  `json:"value" jsonschema:"required,minLength=1,maxLength=16384"`
	Host  *string `json:"host,omitzero" jsonschema_description:"The one host, or host:port, to which flows may send it. Left out, a stored host is kept. With an empty one it only signs and verifies."`
}

// Info is all that can be read of a secret.
type Info struct {
	Name      string    `json:"name"`
	Host      string    `json:"host,omitzero"`
	UpdatedAt time.Time `json:"updatedAt"`
	UpdatedBy string    `json:"updatedBy"`
	// UsedBy is set only in a list.
	UsedBy []User `json:"usedBy,omitempty"`
}

func infoOf(s *Secret) Info {
	return Info{Name: s.Name, Host: s.Host, UpdatedAt: s.UpdatedAt, UpdatedBy: s.UpdatedBy}
}

// Set lets an admin create or replace a secret.
func (s *Service) Set(ctx context.Context, h auth.Human, name string, in Input) (*Info, error) {
	return s.Edit(ctx, h, name, func(*Info) (Input, error) { return in, nil })
}

// Edit is like Set, but calls edit inside the transaction to get the input. edit receives the
// stored secret, or nil if there is none.
func (s *Service) Edit(ctx context.Context, h auth.Human, name string, edit func(*Info) (Input, error)) (*Info, error) {
	p, err := h.RequireRecent(auth.Admin, "set a secret")
	if err != nil {
		return nil, err
	}
	if !flowplan.IsSecretName(name) {
		return nil, problem.Refuse(problem.Invalid, "name", "%s is no name for a secret; use up to 64 letters, digits, _ and -, as in slack_token", problem.Quote(name))
	}
	var info Info
	err = s.db.Update(ctx, func(tx store.Writer) error {
		stored, err := Find(tx, name)
		if err != nil {
			return err
		}
		var before *Info
		if stored != nil {
			before = new(infoOf(stored))
		}
		in, err := edit(before)
		if err != nil {
			return err
		}
		var host string
		if in.Host != nil {
			host = *in.Host
		} else if stored != nil {
			host = stored.Host
		}
		if err := checkSecret(in.Value, host); err != nil {
			return err
		}
		stored = &Secret{Name: name, Host: strings.ToLower(host), UpdatedAt: s.now().UTC(), UpdatedBy: p.User.ID}
		if err := stored.Put(tx, s.box, in.Value); err != nil {
			return err
		}
		info = infoOf(stored)
		return audit.Append(tx, p.Event(s.now(), audit.SecretSet, "secret", name).WithDetail("for %s", cmp.Or(stored.Host, "signing only")))
	})
	return &info, err
}

func checkSecret(value, host string) error {
	var problems problem.List
	if value == "" {
		problems.Add(problem.Invalid, "value", "it is empty; give the secret's value")
	}
	if u, err := url.Parse("//" + host); err != nil || u.Host != host || strings.Contains(host, "*") || host != "" && u.Hostname() == "" {
		problems.Add(problem.Invalid, "host", "%s is no host; give one name with no scheme or path, such as api.example.com or api.example.com:8443", problem.Quote(host))
	}
	return problems.Err()
}

// Delete lets an admin remove a secret, and returns the published flows that now lack it.
func (s *Service) Delete(ctx context.Context, h auth.Human, name string) (users []User, err error) {
	p, err := h.RequireRecent(auth.Admin, "delete a secret")
	if err != nil {
		return nil, err
	}
	// Finding the flows may compile them all, which must not hold up other writers.
	err = s.db.View(ctx, func(tx store.Reader) error {
		live, err := s.catalogs.Live(tx)
		if err == nil {
			users = usersOf(live)[name]
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return users, s.db.Update(ctx, func(tx store.Writer) error {
		stored, err := Find(tx, name)
		if stored == nil {
			return cmp.Or(err, problem.Refuse(problem.NotFound, "name", "there is no secret %s; %s", problem.Quote(name), problem.Either("list the secrets to see their names", "it may be deleted already")))
		}
		stored.Delete(tx)
		return audit.Append(tx, p.Event(s.now(), audit.SecretDelete, "secret", name))
	})
}

// List lists the secrets, without their values, for an admin.
func (s *Service) List(ctx context.Context, h auth.Human) (list []Info, err error) {
	if _, err := h.Require(auth.Admin); err != nil {
		return nil, err
	}
	err = s.db.View(ctx, func(tx store.Reader) error {
		live, err := s.catalogs.Live(tx)
		if err != nil {
			return err
		}
		all, err := All(tx)
		list = make([]Info, len(all))
		for i, stored := range all {
			list[i] = infoOf(stored)
			list[i].UsedBy = usersOf(live)[stored.Name]
		}
		return err
	})
	return list, err
}
