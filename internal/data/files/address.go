package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// UploadPath is where upload addresses are served. The link's token follows it.
const UploadPath = "/upload/"

// UploadPurpose is the purpose of an upload address's link.
const UploadPurpose = "upload"

// AddressInput is the arguments of request_upload.
type AddressInput struct {
	Name string `json:"name,omitzero" jsonschema:"maxLength=200" jsonschema_description:"Such as quote.pdf."`
}

// Address is where one file can be sent without a credential.
type Address struct {
	FileID string `json:"fileId"`
	URL    string `json:"url"`
}

// RequestUpload returns a short-lived address for one file, and the id that the file will have.
func (s *Service) RequestUpload(_ context.Context, p *auth.Principal, in AddressInput) (*Address, error) {
	if err := p.Require(auth.DataDraft); err != nil {
		return nil, err
	}
	id := idPrefix + rand.Text()
	return &Address{FileID: id, URL: s.cfg.PublicURL + UploadPath + s.access.Link(p, UploadPurpose, id+"/"+cleanName(in.Name))}, nil
}

var errAddressUsed = problem.Refuse(problem.Conflict, "", "this address takes one file, and has it already; ask for a new address")

// Awaited returns the name that an upload address expects, if any, and the file if it has arrived.
// p and subject come from following the address's link.
func (s *Service) Awaited(ctx context.Context, p *auth.Principal, subject string) (name string, arrived *File, err error) {
	if err := p.Require(auth.DataDraft); err != nil {
		return "", nil, err
	}
	id, name, _ := strings.Cut(subject, "/")
	err = s.db.View(ctx, func(tx store.Reader) error {
		e, err := load(tx, id)
		if e != nil {
			arrived = e.file()
		}
		return err
	})
	return name, arrived, err
}

// Deliver saves the one file of an upload address. p and subject come from following the address's link.
func (s *Service) Deliver(ctx context.Context, p *auth.Principal, subject string, in Upload) (*File, error) {
	name, arrived, err := s.Awaited(ctx, p, subject)
	if err != nil {
		return nil, err
	}
	if arrived != nil && in.Form == "" {
		return nil, errAddressUsed
	}
	in.Name = cmp.Or(in.Name, name)
	id, _, _ := strings.Cut(subject, "/")
	return s.store(ctx, p, id, in)
}
