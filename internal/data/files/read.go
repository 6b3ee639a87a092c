package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"

	"github.com/draftgate/draftgate/internal/base/problem"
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

// Open returns the bytes of a file that p may read. They can be read for as long as ctx lasts.
func (s *Service) Open(ctx context.Context, p *auth.Principal, id string) (*Content, error) {
	e, err := s.find(ctx, p, id)
	if err != nil {
		return nil, err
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
	e, err := s.find(ctx, p, id)
	if err != nil {
		return nil, err
	}
	return e.file(), nil
}

func (s *Service) find(ctx context.Context, p *auth.Principal, id string) (e *entry, err error) {
	if err := p.RequireAny(auth.DataRead, auth.DataDraft); err != nil {
		return nil, err
	}
	err = s.db.View(ctx, func(tx store.Reader) (err error) {
		e, err = load(tx, id)
		return err
	})
	if err == nil && (e == nil || !e.uploadedBy(p)) {
		return nil, noFile(id)
	}
	return e, err
}

// uploadedBy reports whether the file is p's own. An agent that may not read records has only its own uploads.
func (e *entry) uploadedBy(p *auth.Principal) bool {
	return e.UserID == p.User.ID && (e.Writer == p.Writer || p.Scopes.Has(auth.DataRead))
}

// noFile is the same for a missing file and a hidden one.
func noFile(id string) error {
	return problem.Reword(problem.Refuse(problem.NotFound, "", "there is no file %s that you may read; if it is being uploaded, wait until it has arrived", problem.Quote(id)),
		"the file is gone, or you may not see it")
}
