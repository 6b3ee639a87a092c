package flow

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/secrets"
	"github.com/draftgate/draftgate/store"
)

func infoOf(s *secrets.Secret) SecretInfo {
	return SecretInfo{Name: s.Name, Host: s.Host, UpdatedAt: s.UpdatedAt, UpdatedBy: s.UpdatedBy}
}

// SetSecret lets an admin create or replace a secret.
func (s *Service) SetSecret(ctx context.Context, h auth.Human, name string, in SecretInput) (*SecretInfo, error) {
	return s.EditSecret(ctx, h, name, func(*SecretInfo) (SecretInput, error) { return in, nil })
}

// EditSecret is like SetSecret, but calls edit inside the transaction to get the input. edit receives the
// stored secret, or nil if there is none.
func (s *Service) EditSecret(ctx context.Context, h auth.Human, name string, edit func(*SecretInfo) (SecretInput, error)) (*SecretInfo, error) {
	p, err := h.Require(auth.Admin)
	if err != nil {
		return nil, err
	}
	if !flowplan.IsSecretName(name) {
		return nil, problem.Refuse(problem.Invalid, "name", "%s is no name for a secret; use up to 64 letters, digits, _ and -, as in slack_token", problem.Quote(name))
	}
	var info SecretInfo
	err = s.db.Update(ctx, func(tx store.Writer) error {
		stored, err := secrets.Find(tx, name)
		if err != nil {
			return err
		}
		var before *SecretInfo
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
		stored = &secrets.Secret{Name: name, Host: strings.ToLower(host), UpdatedAt: s.now().UTC(), UpdatedBy: p.User.ID}
		if err := stored.Put(tx, s.data.Box(), in.Value); err != nil {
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

// DeleteSecret lets an admin remove a secret, and returns the published flows that now lack it.
func (s *Service) DeleteSecret(ctx context.Context, h auth.Human, name string) (users []SecretUser, err error) {
	p, err := h.Require(auth.Admin)
	if err != nil {
		return nil, err
	}
	// Finding the flows may compile them all, which must not hold up other writers.
	if err := s.view(ctx, func(_ store.Reader, live *catalog.Catalog) error { users = secretUsers(live)[name]; return nil }); err != nil {
		return nil, err
	}
	return users, s.db.Update(ctx, func(tx store.Writer) error {
		stored, err := secrets.Find(tx, name)
		if stored == nil {
			return cmp.Or(err, problem.Refuse(problem.NotFound, "name", "there is no secret %s; %s", problem.Quote(name), problem.Either("list the secrets to see their names", "it may be deleted already")))
		}
		stored.Delete(tx)
		return audit.Append(tx, p.Event(s.now(), audit.SecretDelete, "secret", name))
	})
}

// Secrets lists the secrets, without their values, for an admin.
func (s *Service) Secrets(ctx context.Context, h auth.Human) (list []SecretInfo, err error) {
	if _, err := h.Require(auth.Admin); err != nil {
		return nil, err
	}
	err = s.view(ctx, func(tx store.Reader, live *catalog.Catalog) error {
		all, err := secrets.All(tx)
		list = make([]SecretInfo, len(all))
		for i, stored := range all {
			list[i] = infoOf(stored)
			list[i].UsedBy = secretUsers(live)[stored.Name]
		}
		return err
	})
	return list, err
}
