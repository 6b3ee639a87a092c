package files

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/blobs"
	"github.com/draftgate/draftgate/store"
)

// Content is an open file. It is an io.ReadSeekCloser and an io.ReaderAt.
type Content struct {
	File
	reader
}

type reader interface {
	io.ReadSeekCloser
	io.ReaderAt
}

// Request asks for a file's bytes.
type Request struct {
	ID string `json:"id"`
	// Thumbnail asks for a small copy of a picture.
	Thumbnail bool `json:"thumbnail,omitzero"`
	// Shown, if set, returns records that the caller is shown beyond their rights, as an approver is. Its files
	// can be read too.
	Shown func(*records.Session) (*records.Dossier, error) `json:"-"`
}

// Open returns the bytes of a file that p may read. They can be read for as long as ctx lasts.
func (s *Service) Open(ctx context.Context, p *auth.Principal, id string) (*Content, error) {
	return s.Fetch(ctx, p, Request{ID: id})
}

// Fetch is Open with more choices.
func (s *Service) Fetch(ctx context.Context, p *auth.Principal, in Request) (*Content, error) {
	e, err := s.find(ctx, p, in)
	if err != nil {
		return nil, err
	}
	if in.Thumbnail {
		return s.openThumbnail(ctx, e)
	}
	return s.open(ctx, e.file(), e.Bytes)
}

// OpenAttached returns the bytes of a file that was admitted to a mail. It checks nobody's rights.
func (s *Service) OpenAttached(ctx context.Context, id string) (io.ReadSeekCloser, error) {
	var e *entry
	if err := s.db.View(ctx, func(tx store.Reader) (err error) { e, err = load(tx, id); return err }); err != nil || e == nil {
		return nil, cmp.Or(err, noFile(id))
	}
	return s.open(ctx, e.file(), e.Bytes)
}

func (s *Service) open(ctx context.Context, file *File, bytes blobs.Blob) (*Content, error) {
	opened, err := s.blobs.Open(ctx, bytes)
	if errors.Is(err, fs.ErrNotExist) {
		slog.ErrorContext(ctx, "the bytes of a file are missing", "file", file.ID, "blob", bytes.Name)
		return nil, problem.Refuse(problem.Unavailable, "", "the file is missing from the server's storage; tell whoever runs the server")
	} else if err != nil {
		return nil, err
	}
	return &Content{File: *file, reader: opened}, nil
}

// Describe returns what is known of a file that p may read.
func (s *Service) Describe(ctx context.Context, p *auth.Principal, id string) (*File, error) {
	e, err := s.find(ctx, p, Request{ID: id})
	if err != nil {
		return nil, err
	}
	return e.file(), nil
}

func (s *Service) find(ctx context.Context, p *auth.Principal, in Request) (e *entry, err error) {
	if err := p.RequireAny(auth.DataRead, auth.DataDraft); err != nil {
		return nil, err
	}
	readable := false
	err = s.db.View(ctx, func(tx store.Reader) error {
		live, err := s.catalogs.Live(tx)
		if err != nil {
			return err
		}
		if e, err = load(tx, in.ID); e == nil {
			return err
		}
		session := s.records.Session(store.NewOverlay(tx), live, live, records.Actor{User: p})
		if readable, err = e.readableBy(session, p); readable || err != nil || in.Shown == nil {
			return err
		}
		dossier, err := in.Shown(session)
		readable = dossier != nil && dossier.ShowsUpload(in.ID)
		return err
	})
	if err != nil || !readable {
		return nil, cmp.Or(err, noFile(in.ID))
	}
	return e, nil
}

// noFile is the same for a missing file and a hidden one.
func noFile(id string) error {
	return problem.Reword(problem.Refuse(problem.NotFound, "", "there is no file %s that you may read; if it is being uploaded, wait until it has arrived", problem.Quote(id)),
		"the file is gone, or you may not see it")
}
