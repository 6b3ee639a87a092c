// Package packages keeps the packages that group items, and drafts the changes of those that are read from files.
package packages

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// Service keeps the packages.
type Service struct {
	base   *authoring.Base
	drafts *draft.Service
}

// New returns the service.
func New(base *authoring.Base, drafts *draft.Service) *Service { return &Service{base, drafts} }

// Settings are the settings of a package that an admin can change. An empty value leaves its setting unchanged.
type Settings struct {
	Name         string `json:"name,omitzero" jsonschema:"maxLength=200"`
	AIAuthoring  string `json:"aiAuthoring,omitzero" jsonschema:"enum=live,enum=gitops"`
	SourceFormat string `json:"sourceFormat,omitzero" jsonschema:"enum=json,enum=ts"`
}

func (in Settings) applyTo(pkg *catalogs.Package) {
	pkg.Name = cmp.Or(in.Name, pkg.Name)
	pkg.AIAuthoring = cmp.Or(in.AIAuthoring, pkg.AIAuthoring)
	pkg.SourceFormat = cmp.Or(in.SourceFormat, pkg.SourceFormat)
}

// Input is a package to create or change.
type Input struct {
	ID string `json:"id,omitzero" jsonschema:"pattern=^[A-Za-z0-9@][A-Za-z0-9_./-]*$,maxLength=128"`
	Settings
	// Narrow, if set, is called in the write transaction with the stored package. The settings that it returns are
	// written instead of Settings.
	Narrow func(stored *catalogs.Package) (Settings, error) `json:"-"`
}

// validate applies the input's tags for callers, such as a form, that did not decode it from JSON.
func (in Input) validate() error {
	if in.ID == "" {
		return problem.Refuse(problem.Invalid, "id", "the package's id is missing; give one such as org.example.helpdesk")
	}
	raw, err := json.Marshal(in, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, problems := shape.Decode[Input](raw, "")
	return problems.Err()
}

// List is all packages.
type List struct {
	Packages []*catalogs.Package `json:"packages"`
}

// List lists the packages, the default one first.
func (s *Service) List(ctx context.Context, p *auth.Principal, _ struct{}) (*List, error) {
	return authoring.ReadAs(ctx, s.base, p, func(tx store.Reader, _ *catalogs.Snapshot) (*List, error) {
		all, err := catalogs.Packages(tx)
		return &List{all}, err
	})
}

// Create lets an admin add a database package.
func (s *Service) Create(ctx context.Context, h auth.Human, in Input) (*catalogs.Package, error) {
	return s.savePackage(ctx, h, in, audit.PackageCreate, func(tx store.Reader) (*catalogs.Package, error) {
		existing, err := catalogs.FindPackage(tx, in.ID)
		if existing != nil {
			err = problem.Refuse(problem.Exists, "id", "the package %s already exists; change it, or choose another id", problem.Quote(in.ID))
		}
		return catalogs.NewPackage(in.ID), err
	})
}

// Update lets an admin change a package's settings. Updating a file package that the server no longer reads
// turns it into a database package.
func (s *Service) Update(ctx context.Context, h auth.Human, in Input) (*catalogs.Package, error) {
	return s.savePackage(ctx, h, in, audit.PackageUpdate, func(tx store.Reader) (*catalogs.Package, error) {
		if s.drafts.IsMounted(in.ID) {
			return nil, problem.Refuse(problem.ReadOnly, "id", "the package %s is read from files; change its manifest and restart the server", problem.Quote(in.ID))
		}
		return catalogs.GetPackage(tx, in.ID)
	})
}

func (s *Service) savePackage(ctx context.Context, h auth.Human, in Input, action audit.Action, find func(store.Reader) (*catalogs.Package, error)) (*catalogs.Package, error) {
	p, err := h.Require(auth.Admin)
	if err != nil {
		return nil, err
	}
	if err := in.validate(); err != nil {
		return nil, err
	}
	return authoring.Write(ctx, s.base, func(tx store.Writer, _ *catalogs.Snapshot) (*catalogs.Package, error) {
		pkg, err := find(tx)
		if err != nil {
			return nil, err
		}
		settings := in.Settings
		if in.Narrow != nil {
			if settings, err = in.Narrow(pkg); err != nil {
				return nil, err
			}
		}
		settings.applyTo(pkg)
		pkg.FromFiles = false
		if err := catalogs.PutPackage(tx, pkg); err != nil {
			return nil, err
		}
		return pkg, audit.Append(tx, p.Event(s.base.Now(), action, "package", pkg.ID).WithDetail("aiAuthoring %s", pkg.AIAuthoring))
	})
}
