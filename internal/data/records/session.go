package records

import (
	"cmp"
	"time"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/rights"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/store"
)

// Actor says whose rights a session has.
type Actor struct {
	// User is named in created_by and owner_id, and has the rights unless System is set. It may be nil.
	User *auth.Principal
	// System bypasses permissions, read-only fields and locks. Validations still apply.
	System bool
	// Reader, set in a dry run, also limits the stored records to those that it may read.
	Reader *auth.Principal
	// obeysLocks is set where the system only completes a user's write.
	obeysLocks bool
}

// Session reads and writes records inside one transaction. It checks rights but not scopes. It is a small
// value: copy it to change Tx, Actor or Cause. A failed write may leave part of its work in Tx, so a
// caller that continues after a failure must use an overlay as Tx.
type Session struct {
	Tx store.Writer
	// Catalog is the schema: the live catalog, or the draft view.
	Catalog *catalog.Catalog
	// Live is the published catalog. Rights come from it, and only its indexes are stored.
	Live  *catalog.Catalog
	Actor Actor
	// Now is the current time in the deployment's time zone, which the app's rules and formulas use.
	Now time.Time
	// Viewer, if set, is another zone for the days of the caller's own filters and date buckets.
	Viewer *time.Location
	// Triggers may be nil, which fires none.
	Triggers Triggers
	// SkipAfterTriggers keeps the flows that run after a write from starting.
	SkipAfterTriggers bool
	// Cause says why the session writes. Read it through FullCause.
	Cause Cause
	// Observer is told of every write. It starts as the service's observers, and must not be nil.
	Observer Observer
	// Warnings is set where a caller waits to hear how the writes went.
	Warnings *Warnings
	// Spent, if set, grows by the cost of the formulas that are computed.
	Spent *int

	box *seal.Box
	// uploads is nil in a trial, which takes the values of file fields as they are.
	uploads *sessionUploads
	// stamps is nil in a session whose writes leave no history.
	stamps *stamps
	// grants, if set, takes the place of Live as the source of the actor's rights.
	grants *catalog.Catalog
	// drafts, if set, lets a refusal say that a name awaits publishing.
	drafts *catalogs.Snapshot
	// settingUp is set while publishing or placing a trial's records. A refreshed summary then does not
	// count as an edit: it skips rules and locks, and leaves updated_at alone.
	settingUp bool
	// waivesRules is set where an undo's writes are not refused for what they do to the summaries of other records.
	waivesRules bool
	// unsaved is the write whose row rules are being checked, to which a lookup may lead back.
	unsaved *pending
	// surveys is set where stored values are converted.
	surveys *surveys
	// postponed is set inside Together.
	postponed *postponed
}

// NewSession returns a session that needs no Service, for trials on an empty store.
func NewSession(tx store.Writer, schema, live *catalog.Catalog, actor Actor, now time.Time) *Session {
	return &Session{Tx: tx, Catalog: schema, Live: live, Actor: actor, Now: now.In(live.Zone()), Observer: Observers(nil), box: seal.New("", "")}
}

// As returns a copy of the session with another actor.
func (s *Session) As(actor Actor) *Session {
	other := *s
	other.Actor = actor
	return &other
}

// ViewerNow is Now in the zone of whoever looks at the records.
func (s *Session) ViewerNow() time.Time { return s.Now.In(cmp.Or(s.Viewer, s.Now.Location())) }

// Rights returns what the live catalog grants the actor's user, or nil if there is none.
func (s *Session) Rights() *rights.Rights {
	if s.Actor.User == nil {
		return nil
	}
	return s.Actor.User.User.Rights(cmp.Or(s.grants, s.Live))
}

// system is the session with the system's rights. A dry run's Reader still limits it.
func (s *Session) system() *Session {
	if s.Actor.System {
		return s
	}
	return s.As(Actor{User: s.Actor.User, System: true, Reader: s.Actor.Reader, obeysLocks: true})
}

// Op is a kind of write.
type Op string

// The kinds of write.
const (
	Create Op = "create"
	Update Op = "update"
	Delete Op = "delete"
)

// Triggers runs flows around a write. It is called only for objects that have
// flows, and not for seeds.
type Triggers interface {
	// Before refuses the write by returning an error. It is not called for a
	// refreshed summary or a cleared lookup.
	Before(s *Session, c *Change) error
	// After fails the write by returning an error, so it should return only store errors.
	After(s *Session, c *Change) error
}

// Change is a write as its triggers see it: with every field, or in a dry run
// those that Actor.Reader may read.
type Change struct {
	Op         Op
	Object, ID string
	// Record has the new values, or on delete the old. Previous is nil on create.
	Record, Previous *Record

	pending *pending
}
