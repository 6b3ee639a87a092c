// Package authoring holds drafts and the gate through which a person publishes them.
package authoring

import (
	"context"
	"net/url"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

const (
	counterSpace store.Space = "dn" // -> counters
	releaseSpace store.Space = "dr" // release -> Release
	versionSpace store.Space = "dv" // release, type, name -> storedChange
	historySpace store.Space = "dh" // type, name, release -> nothing
	lastKeySpace store.Space = "dk" // id of a deleted object -> its last field key
	commentSpace store.Space = "dc" // type, name -> thread
	editingSpace store.Space = "de" // user id -> ItemRef
)

// Config holds the package's settings; its tags make them flags of the serve command.
type Config struct {
	FourEyes     bool     `help:"Whoever wrote a draft, in person or through an agent, cannot publish it."`
	FilePackages []string `name:"package" sep:"none" placeholder:"DIR" help:"A read-only package on disk, whose changes arrive as drafts. Repeatable."`
	PublicURL    string   `kong:"-"`
}

// Service is the package's entry point.
type Service struct {
	db       store.Store
	catalogs *catalogs.Cache
	data     *records.Service
	flows    *flow.Service
	now      func() time.Time
	cfg      Config

	builtIn func(live *catalog.Catalog) []catalog.Item

	// releasing serializes this node's releases, so only another node can change the live catalog while one is being
	// prepared.
	releasing sync.Mutex
	// mounted holds the file packages that Start read. It maps a package id and an item to the item's path within the
	// package's folder.
	mounted map[string]map[metadata.Key]string
}

// New returns the service.
func New(db store.Store, catalogs *catalogs.Cache, data *records.Service, flows *flow.Service, now func() time.Time, cfg Config) *Service {
	return &Service{db: db, catalogs: catalogs, data: data, flows: flows, now: now, cfg: cfg, mounted: map[string]map[metadata.Key]string{}}
}

// ItemRef names a metadata item.
type ItemRef struct {
	Type metadata.Type `json:"type" jsonschema:"required" jsonschema_description:"Such as object, view or flow; describe_type lists all."`
	Name string        `json:"name" jsonschema:"required"`
}

// Key is the item's key in a catalog.
func (r ItemRef) Key() metadata.Key { return metadata.Key{Type: r.Type, Name: r.Name} }

// Ref names the item with that key.
func Ref(key metadata.Key) ItemRef { return ItemRef{Type: key.Type, Name: key.Name} }

// ReviewURL is the console's page for all pending drafts.
func (s *Service) ReviewURL() string { return s.cfg.PublicURL + "/console/review" }

func (s *Service) itemReviewURL(key metadata.Key) string {
	return s.ReviewURL() + "/" + string(key.Type) + "/" + url.PathEscape(key.Name)
}

// read runs fn in a read transaction, with that transaction's snapshot of the metadata.
func read[T any](ctx context.Context, s *Service, fn func(store.Reader, *catalogs.Snapshot) (T, error)) (T, error) {
	return within(ctx, s, s.db.View, fn)
}

// readAs is read for a caller who needs metadata:read.
func readAs[T any](ctx context.Context, s *Service, p *auth.Principal, fn func(store.Reader, *catalogs.Snapshot) (T, error)) (none T, err error) {
	if err := p.Require(auth.MetadataRead); err != nil {
		return none, err
	}
	return read(ctx, s, fn)
}

// write runs fn in a write transaction, with that transaction's snapshot of the metadata.
func write[T any](ctx context.Context, s *Service, fn func(store.Writer, *catalogs.Snapshot) (T, error)) (T, error) {
	return within(ctx, s, s.db.Update, fn)
}

func within[T any, Tx store.Reader](ctx context.Context, s *Service, begin func(context.Context, func(Tx) error) error, fn func(Tx, *catalogs.Snapshot) (T, error)) (T, error) {
	var answer T
	err := begin(ctx, func(tx Tx) error {
		snap, err := s.catalogs.At(tx)
		if err == nil {
			answer, err = fn(tx, snap)
		}
		return err
	})
	if err != nil {
		var none T
		return none, err
	}
	return answer, nil
}

// snapshot returns the metadata as of now, for work that needs nothing else from the store.
func (s *Service) snapshot(ctx context.Context) (*catalogs.Snapshot, error) {
	return read(ctx, s, func(_ store.Reader, snap *catalogs.Snapshot) (*catalogs.Snapshot, error) { return snap, nil })
}

// getAll decodes the values of several keys, all of which exist, in one round trip.
func getAll[T any](tx store.Reader, keys [][]byte) ([]T, error) {
	raws, err := tx.GetMany(keys)
	values := make([]T, len(raws))
	for i := 0; err == nil && i < len(raws); i++ {
		err = json.Unmarshal(raws[i], &values[i])
	}
	return values, err
}

// about attributes problems to an item.
func about(key metadata.Key, problems problem.List) problem.List {
	return problems.In(string(key.Type), key.Name)
}

// itemOf is the item that a problem is about.
func itemOf(p problem.Problem) metadata.Key {
	return metadata.Key{Type: metadata.Type(p.Type), Name: p.Name}
}

// finding is one problem with an item as a whole.
func finding(code problem.Code, key metadata.Key, format string, args ...any) problem.List {
	return about(key, problem.List{problem.New(code, "", format, args...)})
}
