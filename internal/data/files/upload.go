package files

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"io"
	"path"
	"strings"
	"unicode"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/blobs"
	"github.com/draftgate/draftgate/store"
)

// Upload is a file on its way in.
type Upload struct {
	Name string
	Body io.Reader
	// Size is the length that the sender announced, or 0 or less if they announced none.
	Size int64
	// MaxSize, if set, is a limit below the server's.
	MaxSize Size
	// Form is the token of the form that sent the file, if one did. A repeat of the form then gives the same file.
	Form string
}

const idPrefix = metadata.UploadIDPrefix

// Store saves an upload. If it is refused, nothing stays.
func (s *Service) Store(ctx context.Context, p *auth.Principal, in Upload) (*File, error) {
	return s.store(ctx, p, "", in)
}

// store saves an upload under an id, or under a new one if id is "".
func (s *Service) store(ctx context.Context, p *auth.Principal, id string, in Upload) (*File, error) {
	if err := p.Require(auth.DataDraft); err != nil {
		return nil, err
	}
	if err := s.db.View(ctx, func(tx store.Reader) error { return s.checkAllowance(tx, p) }); err != nil {
		return nil, err
	}
	e, err := s.receive(ctx, in)
	if err != nil {
		return nil, err
	}
	if e.ID = id; id == "" && in.Form != "" {
		e.ID = idPrefix + shortDigest(p.User.ID, e.Digest)
	} else if id == "" {
		e.ID = idPrefix + rand.Text()
	}
	e.UserID, e.Writer, e.UploadedAt = p.User.ID, p.Writer, s.now().UTC()

	lifetime := unusedLifetime
	if p.IsGuest() {
		lifetime = guestLifetime
	}

	var earlier *entry
	// Once the bytes are here they are kept, even if the sender has gone: a form's repeat will ask for them.
	err = s.db.Update(context.WithoutCancel(ctx), func(tx store.Writer) (err error) {
		if earlier, err = load(tx, e.ID); earlier != nil || err != nil {
			return err
		}
		return errors.Join(blobs.Keep(tx, e.Bytes), addUnused(tx, e.UserID, e.Bytes.Size), e.keepUntil(tx, e.UploadedAt.Add(lifetime)))
	})
	switch {
	case err != nil:
		return nil, err // the commit may have happened, so only the sweep can tell whether the bytes are loose
	case earlier == nil:
		return e.file(), nil
	}
	if s.blobs.Discard(ctx, e.Bytes); in.Form == "" || earlier.Digest != e.Digest {
		return nil, errAddressUsed
	}
	return earlier.file(), nil
}

// receive writes an upload's bytes as a loose blob, and describes them.
func (s *Service) receive(ctx context.Context, in Upload) (*entry, error) {
	body := &limitedBody{Reader: in.Body, limit: min(cmp.Or(in.MaxSize, s.cfg.MaxFileSize), s.cfg.MaxFileSize)}
	if in.Size > int64(body.limit) {
		return nil, tooLarge(body.limit)
	}
	content := sha256.New()
	buffered := bufio.NewReaderSize(io.TeeReader(body, content), sniffBytes)
	start, _ := buffered.Peek(sniffBytes) // body keeps any failure
	if body.refusal != nil {
		return nil, body.refusal
	}
	if len(start) == 0 {
		return nil, problem.Refuse(problem.Invalid, "", "the file is empty; %s", problem.Either("check that it was saved, and that its bytes are sent as the request's body", "choose another"))
	}
	e := &entry{Name: cleanName(in.Name)}
	e.MimeType = mediaTypeOf(e.Name, start)
	e.Name = cmp.Or(e.Name, "file"+usualExtension(e.MimeType))

	var err error
	if e.Bytes, err = s.blobs.Write(ctx, buffered); err != nil {
		return nil, cmp.Or(body.refusal, err)
	}
	e.Digest = shortDigest(in.Form, e.Name, string(content.Sum(nil)))
	return e, nil
}

// shortDigest looks like the result of rand.Text.
func shortDigest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return base32.StdEncoding.EncodeToString(sum[:])[:26]
}

func tooLarge(limit Size) error {
	return problem.Refuse(problem.TooLarge, "", "the file is larger than the limit of %s; send a smaller one", limit)
}

// limitedBody fails once it has given too much, and remembers why the sender is at fault.
type limitedBody struct {
	io.Reader
	limit, size Size
	refusal     error
}

func (b *limitedBody) Read(p []byte) (int, error) {
	if b.refusal != nil {
		return 0, b.refusal
	}
	n, err := b.Reader.Read(p)
	switch b.size += Size(n); {
	case b.size > b.limit:
		b.refusal = tooLarge(b.limit)
	case err != nil && !errors.Is(err, io.EOF):
		b.refusal = problem.Refuse(problem.Invalid, "", "the file did not arrive whole, and nothing was stored; send it again")
	}
	return n, cmp.Or(b.refusal, err)
}

const maxNameRunes = 200

// cleanName drops folders, and the characters that could make a name look like another.
func cleanName(name string) string {
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	name = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, name))
	if runes := []rune(name); len(runes) > maxNameRunes {
		extension := []rune(path.Ext(name))
		extension = extension[:min(len(extension), 16)]
		return string(runes[:maxNameRunes-len(extension)]) + string(extension)
	}
	return name
}
