// Package files stores uploads, and gives each only to its uploader and to those who may read a field that holds it.
package files

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/blobs"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

const (
	entries       store.Space = "uf" // file -> entry
	reviews       store.Space = "ut" // time, file -> file; when an unused upload runs out
	holds         store.Space = "uh" // file, object, record -> hold
	holdsByRecord store.Space = "ur" // object, record, file
	unused        store.Space = "un" // user -> bytes of their uploads that no record has held yet
	releases      store.Space = "ux" // time, key in holdsByRecord -> that key; when a record lost a file
)

const defaultMaxSize = 100 << 20

// Config holds the package's settings; its tags make them flags of the serve command.
type Config struct {
	MaxFileSize Size `default:"100MiB" placeholder:"SIZE" help:"The largest file that may be uploaded, in bytes or such as 20MB."`

	// PublicURL is the origin at which people and clients reach the server.
	PublicURL string `kong:"-"`
	// Place keeps the bytes. If it is nil, the store does.
	Place blobs.Place `kong:"-"`
	// Allowance, if set, replaces the default limit on one user's uploads that are in no record.
	Allowance Size `kong:"-"`
	// Retention is how long the history of records is kept, and so the files in it. With 0 that is for good.
	Retention time.Duration `kong:"-"`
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

// String rounds the size for people.
func (s Size) String() string { return metadata.SizeText(int64(s)) }

// Service is the package's entry point.
type Service struct {
	db       store.Store
	catalogs *catalogs.Cache
	access   *auth.Service
	records  *records.Service
	blobs    *blobs.Keeper
	now      func() time.Time
	cfg      Config
	// decoding is held while a picture is in memory. dropped wakes Run.
	decoding, dropped chan struct{}
}

// New returns the service, which from then on keeps the files of data's records.
func New(db store.Store, catalogs *catalogs.Cache, access *auth.Service, data *records.Service, now func() time.Time, cfg Config) *Service {
	cfg.MaxFileSize = cmp.Or(cfg.MaxFileSize, defaultMaxSize)
	cfg.Allowance = cmp.Or(cfg.Allowance, max(defaultAllowance, 10*cfg.MaxFileSize))
	s := &Service{
		db: db, catalogs: catalogs, access: access, records: data, blobs: blobs.New(db, cfg.Place, now), now: now, cfg: cfg,
		decoding: make(chan struct{}, 1), dropped: make(chan struct{}, 1),
	}
	data.SetUploads(s)
	data.AddObserver(s)
	return s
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
	// UnusedUntil is set until a record holds the file.
	UnusedUntil time.Time  `json:"unusedUntil,omitzero"`
	Thumbnail   *thumbnail `json:"thumbnail,omitzero"`
}

func (e *entry) put(tx store.Writer) error { return store.PutJSON(tx, entries.Key(e.ID), e) }

func (e *entry) file() *File {
	return &File{ID: e.ID, Name: e.Name, Size: e.Bytes.Size, MimeType: e.MimeType}
}

func load(tx store.Reader, id string) (*entry, error) {
	if !metadata.IsUploadID(id) {
		return nil, nil
	}
	return store.GetJSON[entry](tx, entries.Key(id))
}
