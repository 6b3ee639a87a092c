// Package seal encrypts secrets at rest, with a key that is kept outside the store.
package seal

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// KeyFile is the name of the generated key in the data folder.
const KeyFile = "secret.key"

const minKeyLength = 24

// Box encrypts with AES-256-GCM.
type Box struct {
	cipher func() (cipher.AEAD, error)
	// withheld is set if the operator has given no key, and the server has nowhere to keep one apart from the data.
	withheld bool
}

// Without the operator's key a box refuses to seal with ErrNoKey, and to open what is under that key with ErrKeyWithheld.
var (
	ErrNoKey = problem.Refuse(problem.Unsupported, "", "no secret can be stored until the server has a key to encrypt it with; "+
		"ask whoever runs the server to start it with --secret-key")
	ErrKeyWithheld = problem.Refuse(problem.Unavailable, "", "a secret is encrypted with a key that this server was not given; start it with the same --secret-key as before")
)

// OpenOnly returns a box that seals nothing. It opens what is under key, which may be empty.
func OpenOnly(key string) *Box {
	box := New(key, "")
	box.withheld = true
	return box
}

// CanSeal reports whether the box takes new secrets.
func (b *Box) CanSeal() bool { return !b.withheld }

// New returns a box that uses key. Without one it uses KeyFile in dataDir,
// made on first use; with neither, a key that lasts as long as the box.
func New(key, dataDir string) *Box {
	return &Box{cipher: sync.OnceValues(func() (cipher.AEAD, error) {
		material, err := keyMaterial(key, dataDir)
		if err != nil {
			return nil, fmt.Errorf("secret key: %w", err)
		}
		if len(material) < minKeyLength {
			return nil, fmt.Errorf("the secret key needs at least %d characters; make one with openssl rand -hex 32", minKeyLength)
		}
		digest := sha256.Sum256(material)
		block, err := aes.NewCipher(digest[:])
		if err != nil {
			return nil, err
		}
		return cipher.NewGCMWithRandomNonce(block)
	})}
}

// Check loads or makes the key now, so that a bad one stops the server from starting.
func (b *Box) Check() error {
	_, err := b.cipher()
	return err
}

// Seal encrypts plain. It opens only under the same context, which says what the value is for.
func (b *Box) Seal(plain []byte, context string) ([]byte, error) {
	if b.withheld {
		return nil, ErrNoKey
	}
	aead, err := b.cipher()
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, plain, []byte(context)), nil
}

// Open decrypts what Seal returned.
func (b *Box) Open(sealed []byte, context string) ([]byte, error) {
	aead, err := b.cipher()
	if err != nil {
		return nil, err
	}
	plain, err := aead.Open(nil, nil, sealed, []byte(context))
	if err != nil && b.withheld {
		return nil, ErrKeyWithheld
	} else if err != nil {
		return nil, problem.Refuse(problem.Unavailable, "", "a secret was encrypted with another key; start the server with the original --secret-key or %s, or set the secret again", KeyFile)
	}
	return plain, nil
}

func keyMaterial(key, dataDir string) ([]byte, error) {
	switch {
	case key != "":
		return []byte(key), nil
	case dataDir == "":
		return newKey(), nil
	}
	path := filepath.Join(dataDir, KeyFile)
	material, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := createKeyFile(path); err != nil {
			return nil, err
		}
		material, err = os.ReadFile(path)
	}
	return bytes.TrimSpace(material), err
}

func newKey() []byte { return []byte(rand.Text() + rand.Text()) }

// createKeyFile makes the file appear whole and durable, or not at all. If
// another process is first, its key stays.
func createKeyFile(path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, KeyFile+".*")
	if err != nil {
		return err
	}
	_, err = file.Write(newKey())
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		if err = os.Link(file.Name(), path); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	if err := errors.Join(err, os.Remove(file.Name())); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
