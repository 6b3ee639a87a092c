// Package settings keeps what an admin chooses for the whole deployment: its time zone.
//
// The zone is stored with the catalog, and is read from there as Catalog.Zone.
package settings

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"
	"unicode"

	"github.com/thlib/go-timezone-local/tzlocal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// Config holds the package's settings; its tags make them flags of the serve command.
type Config struct {
	Timezone string `placeholder:"ZONE" help:"Store this time zone, such as Europe/Berlin, as the one in which the app decides what day it is. A new deployment otherwise takes that of the first admin's browser, or of this machine."`
}

// Service is the package's entry point.
type Service struct {
	db       store.Store
	catalogs *catalogs.Cache
	data     *records.Service
	flows    *flow.Service
	now      func() time.Time
	cfg      Config
}

// New returns the service.
func New(db store.Store, catalogs *catalogs.Cache, data *records.Service, flows *flow.Service, now func() time.Time, cfg Config) *Service {
	return &Service{db: db, catalogs: catalogs, data: data, flows: flows, now: now, cfg: cfg}
}

// ParseZone finds a zone that every node knows by that name. The files that only some
// machines have, such as localtime and posix/Europe/Berlin, begin with a small letter.
func ParseZone(name string) (*time.Location, error) {
	name = strings.TrimSpace(name)
	if zone, ok := value.Zone(name); ok && name != "" && unicode.IsUpper(rune(name[0])) {
		return zone, nil
	}
	return nil, problem.Refuse(problem.Invalid, "timezone", "%s is not a time zone; give a name such as Europe/Berlin, America/New_York or UTC", problem.Quote(name))
}

// Start stores the configured zone. Without one, a deployment that has no user yet gets the
// machine's, and any other keeps what it has: an upgraded one has none until an admin chooses.
func (s *Service) Start(ctx context.Context, isNew bool) error {
	live, err := s.live(ctx)
	if err != nil {
		return err
	}
	var zone *time.Location
	switch {
	case s.cfg.Timezone != "":
		if zone, err = ParseZone(s.cfg.Timezone); err != nil {
			return fmt.Errorf("--timezone: %s", problem.Public(ctx, err).Problems[0].Message)
		}
	case !isNew || live.HasZone():
		return nil
	default:
		name, _ := tzlocal.RuntimeTZ() // without a name there is no zone to parse
		if zone, err = ParseZone(name); err != nil {
			zone = time.UTC
		}
		slog.Info("the new deployment takes this machine's time zone", "timezone", zone.String())
	}
	if isNew && !live.HasZone() {
		return s.store(ctx, zone, nil) // where a deployment begins is no change to log
	}
	return s.store(ctx, zone, new(auth.SystemEvent(s.now(), audit.SettingChange, "setting", "timezone")))
}

// TakeBrowserZone gives a new deployment the zone of its first admin's browser, unless one
// is configured. It passes over a name that it does not know.
func (s *Service) TakeBrowserZone(ctx context.Context, name string) error {
	if zone, err := ParseZone(name); err == nil && s.cfg.Timezone == "" {
		return s.store(ctx, zone, nil)
	}
	return nil
}

// Zone describes the deployment's time zone.
type Zone struct {
	*time.Location
	// Chosen is false in an upgraded deployment that still has UTC by default.
	Chosen bool
	// Configured is the zone that this node stores at each start, if any.
	Configured string
}

// Zone returns the deployment's time zone, which is no secret.
func (s *Service) Zone(ctx context.Context) (Zone, error) {
	live, err := s.live(ctx)
	if err != nil {
		return Zone{}, err
	}
	return Zone{Location: live.Zone(), Chosen: live.HasZone(), Configured: s.cfg.Timezone}, nil
}

// SetZone changes the deployment's time zone, as an admin.
func (s *Service) SetZone(ctx context.Context, by auth.Human, name string) error {
	p, err := by.Require(auth.Admin)
	if err != nil {
		return err
	}
	zone, err := ParseZone(name)
	if err != nil {
		return err
	}
	return s.store(ctx, zone, new(p.Event(s.now(), audit.SettingChange, "setting", "timezone")))
}

func (s *Service) live(ctx context.Context) (live *catalog.Catalog, err error) {
	err = s.db.View(ctx, func(tx store.Reader) (err error) {
		live, err = s.catalogs.Live(tx)
		return err
	})
	return live, err
}

// store makes zone the deployment's, together with all that follows from it. The event may be nil.
func (s *Service) store(ctx context.Context, zone *time.Location, event *audit.Event) error {
	for {
		before, err := s.live(ctx)
		if err != nil || before.HasZone() && before.Zone().String() == zone.String() {
			return err
		}
		_, err = s.data.Switch(ctx, &records.Switch{
			Live: before, Next: before.InZone(zone),
			Commit: func(tx store.Writer, snap *catalogs.Snapshot, next *catalog.Catalog, relaid []metadata.Key) error {
				if err := s.catalogs.SaveZone(tx, snap, next, relaid); err != nil {
					return err
				}
				if before.Zone().String() != zone.String() {
					if err := s.flows.ZoneChanged(tx, next, before.Zone()); err != nil {
						return err
					}
				}
				if event == nil {
					return nil
				}
				return audit.Append(tx, event.WithDetail("from %s to %s", before.Zone(), zone))
			},
		})
		if !errors.Is(err, records.ErrOvertaken) {
			return err
		}
	}
}
