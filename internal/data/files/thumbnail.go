package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/disintegration/imaging"
	_ "golang.org/x/image/webp" // imaging registers the other formats

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/blobs"
	"github.com/draftgate/draftgate/store"
)

const (
	// thumbnailSide bounds a thumbnail's width and height.
	thumbnailSide = 480
	// maxPixels bounds the memory that decoding takes. It admits the pictures of most cameras.
	maxPixels = 26_000_000
)

// HasThumbnail reports whether the server can make small copies of the files of a type.
func HasThumbnail(mediaType string) bool {
	return slices.Contains([]string{"image/jpeg", "image/png", "image/gif", "image/webp", "image/bmp"}, mediaType)
}

type thumbnail struct {
	MimeType string     `json:"mimeType"`
	Bytes    blobs.Blob `json:"bytes"`
}

func (s *Service) openThumbnail(ctx context.Context, e *entry) (*Content, error) {
	if !HasThumbnail(e.MimeType) {
		return nil, problem.Refuse(problem.Invalid, "thumbnail", "only a JPEG, PNG, GIF, WebP or BMP picture has one; leave it out")
	}
	small := e.Thumbnail
	if small == nil {
		var err error
		if small, err = s.makeThumbnail(ctx, e.ID); err != nil {
			return nil, err
		}
	}
	name := strings.TrimSuffix(e.Name, path.Ext(e.Name)) + usualExtension(small.MimeType)
	return s.open(ctx, &File{ID: e.ID, Name: name, Size: small.Bytes.Size, MimeType: small.MimeType}, small.Bytes)
}

// makeThumbnail stores a file's thumbnail when it is first asked for. A node decodes one picture at a time.
func (s *Service) makeThumbnail(ctx context.Context, id string) (*thumbnail, error) {
	select {
	case s.decoding <- struct{}{}:
		defer func() { <-s.decoding }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var e *entry
	err := s.db.View(ctx, func(tx store.Reader) (err error) {
		e, err = load(tx, id)
		return err
	})
	if e == nil {
		return nil, cmp.Or(err, noFile(id))
	} else if e.Thumbnail != nil { // it was made during the wait
		return e.Thumbnail, nil
	}
	made, err := s.writeThumbnail(ctx, e)
	if err != nil {
		return nil, err
	}
	err = s.db.Update(ctx, func(tx store.Writer) (err error) {
		if e, err = load(tx, id); e == nil || e.Thumbnail != nil {
			return err
		}
		e.Thumbnail = made
		return errors.Join(blobs.Keep(tx, made.Bytes), e.put(tx))
	})
	if err != nil {
		return nil, err
	}
	if e == nil || e.Thumbnail != made { // the file was erased meanwhile, or another node was first
		s.blobs.Discard(ctx, made.Bytes)
	}
	if e == nil {
		return nil, noFile(id)
	}
	return e.Thumbnail, nil
}

func (s *Service) writeThumbnail(ctx context.Context, e *entry) (*thumbnail, error) {
	original, err := s.open(ctx, e.file(), e.Bytes)
	if err != nil {
		return nil, err
	}
	source := &watched{ReaderAt: original}
	small := shrink(source, e.Bytes.Size)
	if err := errors.Join(source.failure, original.Close()); err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	made := &thumbnail{MimeType: "image/png"}
	if small.Opaque() {
		made.MimeType, err = "image/jpeg", jpeg.Encode(&encoded, small, &jpeg.Options{Quality: 82})
	} else {
		err = png.Encode(&encoded, small)
	}
	if err == nil {
		made.Bytes, err = s.blobs.Write(ctx, &encoded)
	}
	return made, err
}

// shrink returns a small, upright copy of a picture, or a grey square if it is damaged or has too many pixels.
func shrink(picture io.ReaderAt, size int64) *image.NRGBA {
	header, _, err := image.DecodeConfig(io.NewSectionReader(picture, 0, size))
	if err == nil && header.Width > 0 && header.Height > 0 && header.Width <= maxPixels/header.Height {
		if whole, err := imaging.Decode(io.NewSectionReader(picture, 0, size), imaging.AutoOrientation(true)); err == nil {
			if small := imaging.Fit(whole, thumbnailSide, thumbnailSide, imaging.Box); !small.Rect.Empty() {
				return small
			}
		}
	}
	return imaging.New(64, 64, color.NRGBA{128, 128, 128, 64})
}

// watched tells a failure of the storage from a damaged picture.
type watched struct {
	io.ReaderAt
	failure error
}

func (w *watched) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.ReaderAt.ReadAt(p, offset)
	if !errors.Is(err, io.EOF) {
		w.failure = cmp.Or(w.failure, err)
	}
	return n, err
}
