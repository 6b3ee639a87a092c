package flow

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/audit"
	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/store"
)

// secret is a stored secret.
type secret struct {
	Name      string    `json:"name"`
	Sealed    []byte    `json:"sealed"`
	Host      string    `json:"host,omitzero"`
	UpdatedAt time.Time `json:"updatedAt"`
	UpdatedBy string    `json:"updatedBy"`
}

func (s *secret) info() SecretInfo { return SecretInfo{s.Name, s.Host, s.UpdatedAt, s.UpdatedBy} }

// purpose binds the encrypted value to its name and host, so that editing the store cannot redirect it.
func (s *secret) purpose() string { return "secret " + s.Name + " " + s.Host }

// goesTo reports whether the secret may be sent to an address. A host without a port allows every port.
func (s *secret) goesTo(to *url.URL) bool {
	bound := url.URL{Host: s.Host}
	port := cmp.Or(to.Port(), map[string]string{"http": "80", "https": "443"}[to.Scheme])
	return s.Host != "" && strings.EqualFold(bound.Hostname(), to.Hostname()) && cmp.Or(bound.Port(), port) == port
}

// SetSecret lets an admin create or replace a secret.
func (s *Service) SetSecret(ctx context.Context, h access.Human, name string, in SecretInput) (*SecretInfo, error) {
	p, err := h.Require(access.Admin)
	if err != nil {
		return nil, err
	}
	var problems problem.List
	if !flowplan.IsSecretName(name) {
		problems.Add(problem.Invalid, "name", "%s is no name for a secret; use up to 64 letters, digits, _ and -, as in slack_token", problem.Quote(name))
	}
	if in.Value == "" {
		problems.Add(problem.Invalid, "value", "it is empty; give the secret's value")
	}
	if u, err := url.Parse("//" + in.Host); err != nil || u.Host != in.Host || strings.Contains(in.Host, "*") || in.Host != "" && u.Hostname() == "" {
		problems.Add(problem.Invalid, "host", "%s is no host; give one name with no scheme or path, such as api.example.com or api.example.com:8443", problem.Quote(in.Host))
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	stored := &secret{Name: name, Host: strings.ToLower(in.Host), UpdatedAt: s.now().UTC(), UpdatedBy: p.User.ID}
	if stored.Sealed, err = s.data.Box().Seal([]byte(in.Value), stored.purpose()); err != nil {
		return nil, err
	}
	info := stored.info()
	return &info, s.db.Update(ctx, func(tx store.Writer) error {
		if err := store.PutJSON(tx, secrets.Key(name), stored); err != nil {
			return err
		}
		return audit.Append(tx, p.Event(s.now(), audit.SecretSet, "secret", name).WithDetail("for %s", cmp.Or(stored.Host, "signing only")))
	})
}

// DeleteSecret lets an admin remove a secret.
func (s *Service) DeleteSecret(ctx context.Context, h access.Human, name string) error {
	p, err := h.Require(access.Admin)
	if err != nil {
		return err
	}
	return s.db.Update(ctx, func(tx store.Writer) error {
		stored, err := findSecret(tx, name)
		if stored == nil {
			return cmp.Or(err, problem.Refuse(problem.NotFound, "name", "there is no secret %s; list the secrets to see their names", problem.Quote(name)))
		}
		tx.Delete(secrets.Key(name))
		return audit.Append(tx, p.Event(s.now(), audit.SecretDelete, "secret", name))
	})
}

// Secrets lists the secrets, without their values, for an admin.
func (s *Service) Secrets(ctx context.Context, h access.Human) (list []SecretInfo, err error) {
	if _, err := h.Require(access.Admin); err != nil {
		return nil, err
	}
	err = s.db.View(ctx, func(tx store.Reader) error {
		list = []SecretInfo{}
		return store.ScanJSON(tx, store.Prefix(secrets.Key()), func(_ []byte, stored *secret) bool {
			list = append(list, stored.info())
			return true
		})
	})
	return list, err
}

func findSecret(tx store.Reader, name string) (*secret, error) {
	if !flowplan.IsSecretName(name) {
		return nil, nil
	}
	return store.GetJSON[secret](tx, secrets.Key(name))
}

func (s *Service) reveal(stored *secret) (string, error) {
	plain, err := s.data.Box().Open(stored.Sealed, stored.purpose())
	return string(plain), err
}
