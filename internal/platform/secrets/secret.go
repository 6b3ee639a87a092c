// Package secrets stores the secrets that flows name, and hides their echoes.
package secrets

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/store"
)

const byName store.Space = "fk" // name -> Secret

// Secret is a stored secret.
type Secret struct {
	Name      string    `json:"name"`
	Sealed    []byte    `json:"sealed"`
	Host      string    `json:"host,omitzero"`
	UpdatedAt time.Time `json:"updatedAt"`
	UpdatedBy string    `json:"updatedBy"`
}

// Find returns the secret of that name, or nil.
func Find(tx store.Reader, name string) (*Secret, error) {
	if !flowplan.IsSecretName(name) {
		return nil, nil
	}
	return store.GetJSON[Secret](tx, byName.Key(name))
}

// All returns every secret, by name.
func All(tx store.Reader) (all []*Secret, err error) {
	err = store.ScanJSON(tx, store.Prefix(byName.Key()), func(_ []byte, s *Secret) bool {
		all = append(all, s)
		return true
	})
	return all, err
}

// Put stores the secret with this value.
func (s *Secret) Put(tx store.Writer, box *seal.Box, value string) (err error) {
	if s.Sealed, err = box.Seal([]byte(value), s.purpose()); err != nil {
		return err
	}
	return store.PutJSON(tx, byName.Key(s.Name), s)
}

// Delete removes the secret.
func (s *Secret) Delete(tx store.Writer) { tx.Delete(byName.Key(s.Name)) }

// Reveal decrypts the secret's value.
func (s *Secret) Reveal(box *seal.Box) (string, error) {
	plain, err := box.Open(s.Sealed, s.purpose())
	return string(plain), err
}

// purpose binds the encrypted value to its name and host, so that editing the store cannot redirect it.
func (s *Secret) purpose() string { return "secret " + s.Name + " " + s.Host }

// GoesTo reports whether the secret may be sent to an address. A host without a port allows every port.
func (s *Secret) GoesTo(to *url.URL) bool {
	bound := url.URL{Host: s.Host}
	port := cmp.Or(to.Port(), map[string]string{"http": "80", "https": "443"}[to.Scheme])
	return s.Host != "" && strings.EqualFold(bound.Hostname(), to.Hostname()) && cmp.Or(bound.Port(), port) == port
}

// Reseal moves the secrets that one key opens under another.
func Reseal(tx store.Writer, from, to *seal.Box) error {
	all, err := All(tx)
	if err != nil {
		return err
	}
	for _, s := range all {
		if value, err := s.Reveal(from); err == nil {
			if err := s.Put(tx, to, value); err != nil {
				return err
			}
		}
	}
	return nil
}
