package blobs

import (
	"context"
	"errors"
	"io"
	"sync"
)

// Reader reads a blob at any offset. Reads that follow each other share one stream.
type Reader struct {
	*io.SectionReader
	stream *stream
}

// Open returns a reader of a blob, which lasts as long as ctx. It fails at once if the bytes are missing.
func (k *Keeper) Open(ctx context.Context, b Blob) (*Reader, error) {
	s := &stream{open: func(offset int64) (io.ReadCloser, error) { return k.place.read(ctx, b.Name, offset) }}
	if err := s.moveTo(0); err != nil {
		return nil, err
	}
	return &Reader{SectionReader: io.NewSectionReader(s, 0, b.Size), stream: s}, nil
}

// Close ends the reading.
func (r *Reader) Close() error {
	r.stream.mu.Lock()
	defer r.stream.mu.Unlock()
	return r.stream.close()
}

type stream struct {
	open func(offset int64) (io.ReadCloser, error)

	mu     sync.Mutex
	body   io.ReadCloser
	offset int64
}

func (s *stream) ReadAt(p []byte, offset int64) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.moveTo(offset); err != nil {
		return 0, err
	}
	n, err := io.ReadFull(s.body, p)
	if s.offset += int64(n); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // nobody reads past the blob's size, so bytes are lost
	}
	return n, err
}

func (s *stream) moveTo(offset int64) error {
	if s.body != nil && s.offset == offset {
		return nil
	}
	if err := s.close(); err != nil {
		return err
	}
	body, err := s.open(offset)
	if err == nil {
		s.body, s.offset = body, offset
	}
	return err
}

func (s *stream) close() error {
	body := s.body
	if s.body = nil; body == nil {
		return nil
	}
	return body.Close()
}

// fill reads until p is full or r ends. Unlike io.ReadFull, it tells a short end from a body that was cut off.
func fill(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}
