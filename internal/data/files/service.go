// Package files stores uploads, and gives each only to its uploader and to those who may read a field that holds it.
package files

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/blobs"
	"github.com/draftgate/draftgate/store"
)

const (
	entries store.Space = "uf" // file -> entry
	reviews store.Space = "ut" // time, file -> file; when to look whether anything still holds the file
)

const defaultMaxSize = 100 << 20

// Config holds the package's settings; its tags make them flags of the serve command.
type Config struct {
	MaxFileSize Size `default:"100MiB" placeholder:"SIZE" help:"The largest file that may be uploaded, in bytes or such as 20MB."`

	// PublicURL is the origin at which people and clients reach the server.
	PublicURL string `kong:"-"`
	// Place keeps the bytes. If it is nil, the store does.
	Place blobs.Place `kong:"-"`
}

// Size is a number of bytes.
type Size int64

// UnmarshalText reads a size such as 1048576, 1MB or 1MiB.
func (s *Size) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if *s = Size(size); err != nil || *s <= 0 || size > 1<<50 {
		return fmt.Errorf("%q is not a size such as 20MB", text)
	}
	return nil
}

// String rounds the size for people, in the unit in which a limit was probably given.
func (s Size) String() string {
	if s%1024 == 0 {
		return humanize.IBytes(uint64(s))
	}
	return humanize.Bytes(uint64(s))
}

// Service is the package's entry point.
type Service struct {
	db      store.Store
	access  *auth.Service
	records *records.Service
	blobs   *blobs.Keeper
	now     func() time.Time
	cfg     Config
}

// New returns the service.
func New(db store.Store, access *auth.Service, data *records.Service, now func() time.Time, cfg Config) *Service {
	if cfg.MaxFileSize == 0 {
		cfg.MaxFileSize = defaultMaxSize
	}
	return &Service{db: db, access: access, records: data, blobs: blobs.New(db, cfg.Place, now), now: now, cfg: cfg}
}

// MaxSize is the largest file that the server takes.
func (s *Service) MaxSize() Size { return s.cfg.MaxFileSize }

// File describes an upload. Its type is told from its bytes.
type File struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	MimeType string `json:"mimeType"`
}

// entry is a stored file.
type entry struct {
	ID       string     `json:"id"`
	Name     string     `json:"name"`
	MimeType string     `json:"mimeType"`
	Bytes    blobs.Blob `json:"bytes"`
	// UserID and Writer are who uploaded it.
	UserID     string    `json:"userId"`
	Writer     string    `json:"writer"`
	UploadedAt time.Time `json:"uploadedAt"`
	// Digest tells a repeat of the same upload from another one.
	Digest string `json:"digest"`
}

func (e *entry) file() *File {
	return &File{ID: e.ID, Name: e.Name, Size: e.Bytes.Size, MimeType: e.MimeType}
}

func load(tx store.Reader, id string) (*entry, error) {
	if len(id) > 64 {
		return nil, nil
	}
	return store.GetJSON[entry](tx, entries.Key(id))
}

// Expire deletes the files that nothing holds any longer.
func (s *Service) Expire(ctx context.Context) error {
	return errors.Join(s.sweep(ctx), s.blobs.Sweep(ctx))
}
