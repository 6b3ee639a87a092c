package records

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// Switch is a step from the live catalog to another: a release, or a change of the time zone.
type Switch struct {
	Live, Next *catalog.Catalog
	// Objects are those whose definitions differ, and Seeds those to insert.
	Objects, Seeds []string
	// By may be nil.
	By *auth.Principal
	// Admit, if set, can refuse the switch. It runs in each of its transactions, so it must be quick.
	Admit func(tx store.Reader, snap *catalogs.Snapshot) error
	// Commit saves next as the live catalog, in the last transaction. next is Next with other layouts for
	// the objects in relaid, which must be saved as changed too.
	Commit func(tx store.Writer, snap *catalogs.Snapshot, next *catalog.Catalog, relaid []metadata.Key) error
}

var (
	// ErrOvertaken means that Switch.Live is no longer live. The caller prepares the switch again.
	ErrOvertaken = errors.New("the live catalog has changed")
	// ErrConflicting means that a stored record does not fit Switch.Next. Impact says how.
	ErrConflicting = errors.New("a stored record does not fit the next catalog")

	errOtherBuild = errors.New("another build is under way")
)

const (
	// buildTask is the id of the one task of its kind, whose existence keeps other switches waiting.
	buildTask = "build"
	// A build that has shown no sign of life for buildPatience is abandoned. It shows one every heartbeat.
	buildPatience = 15 * time.Second
	heartbeat     = 500 * time.Millisecond
)

// buildState is what other nodes know of a build: enough to undo it. Its task sleeps for as long as the
// builder keeps postponing it, and abandons the build when it wakes.
type buildState struct {
	ID string `json:"id"`
	// Watched are the objects whose live layouts name the build.
	Watched   []string   `json:"watched"`
	Leftovers []leftover `json:"leftovers"`
}

// Switch builds what the next catalog needs of the stored records, checks that they fit it, and makes it
// live. With few records that takes one transaction, and with many a series of short ones, between which
// others read and write under the live catalog. If it fails, the live catalog stays. It returns how many
// records each seed inserted.
func (s *Service) Switch(ctx context.Context, sw *Switch) (seeded map[string]int, err error) {
	b, err := s.planBuild(sw)
	if err != nil {
		return nil, err
	}
	isSmall := false
	err = s.db.UpdateAlone(ctx, func(tx store.Writer) error {
		snap, err := b.admitFirst(tx)
		if err != nil {
			return err
		}
		if isSmall, err = b.isSmall(tx); err != nil {
			return err
		}
		if err := b.claimPrefixes(tx); err != nil {
			return err
		}
		if b.tx = nil; !isSmall {
			return b.announce(tx, snap)
		}
		b.tx = tx
		return b.run(ctx)
	})
	switch {
	case errors.Is(err, errOtherBuild):
		return nil, cmp.Or(s.awaitBuild(ctx), ErrOvertaken)
	case err != nil || isSmall:
		return b.seeded, err
	}
	if err = b.run(ctx); err != nil {
		b.giveUp(context.WithoutCancel(ctx))
	}
	return b.seeded, err
}

// admitFirst refuses to begin unless the catalog is as planned and no other build is under way.
func (b *build) admitFirst(tx store.Reader) (*catalogs.Snapshot, error) {
	if other, err := b.service.runningBuild(tx); other != nil || err != nil {
		return nil, cmp.Or(err, errOtherBuild)
	}
	snap, err := b.service.catalogs.At(tx)
	if err == nil && snap.Live != b.Live {
		err = ErrOvertaken
	}
	if err == nil && b.Admit != nil {
		err = b.Admit(tx, snap)
	}
	return snap, err
}

// announce has every node note its writes to the objects that the build reads. It also uses up the keys of
// the new fields, so that no later field can show the values that the build puts there.
func (b *build) announce(tx store.Writer, snap *catalogs.Snapshot) error {
	b.state = buildState{ID: b.state.ID, Leftovers: b.leftoversOfFailure()}
	for _, p := range b.parts {
		if p.before != nil {
			b.state.Watched = append(b.state.Watched, p.after.name)
		}
	}
	err := b.service.saveLayouts(tx, snap, b.state.Watched, func(name string, layout *catalog.Layout) {
		layout.Build, layout.LastKey = b.state.ID, b.next.Object(name).LastKey
	})
	return cmp.Or(err, b.showLife(tx))
}

func (b *build) showLife(tx store.Writer) error {
	b.lastShown = time.Now()
	return b.service.builds.Put(tx, &jobs.Task[buildState]{
		ID: buildTask, State: b.state, Done: min(b.done, b.total), Total: b.total, NotBefore: b.service.now().Add(buildPatience),
	})
}

// goOn refuses a further batch of a build that has been abandoned or is no longer admitted.
func (b *build) goOn(tx store.Writer) error {
	if task, err := b.service.runningBuild(tx); task == nil || task.State.ID != b.state.ID {
		return cmp.Or(err, ErrOvertaken)
	}
	snap, err := b.service.catalogs.At(tx)
	if err == nil && b.Admit != nil {
		err = b.Admit(tx, snap)
	}
	if err == nil && time.Since(b.lastShown) >= heartbeat {
		err = b.showLife(tx)
	}
	return err
}

// commit makes the next catalog live. The build is complete in this transaction.
func (b *build) commit(batch *jobs.Batch) error {
	s := b.service
	snap, err := s.catalogs.At(batch)
	if err != nil {
		return err
	}
	relaid := objectKeys(b.moved)
	if b.tx == nil {
		relaid = append(relaid, objectKeys(b.state.Watched)...)
		if _, err := s.builds.Cancel(batch, buildTask); err != nil {
			return err
		}
	}
	if err := b.retire(batch); err != nil {
		return err
	}
	if s.switched != nil {
		if err := s.switched(batch.Writer, snap.Live, b.next, b.changed); err != nil {
			return err
		}
	}
	seeding := s.publishingSession(batch.Writer, b.next, b.By)
	seeding.surveys = b.surveys
	if b.seeded, err = seeding.insertSeeds(b.Seeds, false); err != nil {
		return err
	}
	return b.Commit(batch.Writer, snap, b.next, relaid)
}

// giveUp abandons a failed build at once. If even that fails, the build's task does it later.
func (b *build) giveUp(ctx context.Context) {
	s := b.service
	err := s.db.UpdateAlone(ctx, func(tx store.Writer) error {
		task, err := s.runningBuild(tx)
		if task == nil || task.State.ID != b.state.ID {
			return err
		}
		if _, err := s.abandonBuild(jobs.NewBatch(tx), task); err != nil {
			return err
		}
		_, err = s.builds.Cancel(tx, buildTask)
		return err
	})
	if err != nil {
		slog.WarnContext(ctx, "a failed build will be cleaned up later", "error", err)
	}
}

// abandonBuild stops the noting of writes, and discards all that the build has made.
func (s *Service) abandonBuild(batch *jobs.Batch, task *jobs.Task[buildState]) (complete bool, err error) {
	snap, err := s.catalogs.At(batch)
	if err != nil {
		return false, err
	}
	if err := s.saveLayouts(batch, snap, task.State.Watched, func(_ string, layout *catalog.Layout) { layout.Build = "" }); err != nil {
		return false, err
	}
	return true, s.discard(batch, task.State.Leftovers)
}

// runningBuild returns nil unless a build is under way.
func (s *Service) runningBuild(tx store.Reader) (*jobs.Task[buildState], error) {
	task, err := s.builds.Get(tx, buildTask)
	if task == nil || !task.Ended.IsZero() {
		return nil, err
	}
	return task, nil
}

// awaitBuild returns once no build is under way. It abandons one whose builder has died.
func (s *Service) awaitBuild(ctx context.Context) error {
	for {
		if task, err := s.builds.Wait(ctx, buildTask); task == nil || !task.Ended.IsZero() || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(heartbeat):
		}
	}
}

// BuildProgress reports whether a switch is working through records on any node, and how many percent it has done.
func (s *Service) BuildProgress(ctx context.Context) (underWay bool, percent int, err error) {
	err = s.db.View(ctx, func(tx store.Reader) error {
		task, err := s.runningBuild(tx)
		if underWay = task != nil; underWay {
			percent = min(100*task.Done/max(task.Total, 1), 99)
		}
		return err
	})
	return underWay, percent, err
}

// saveLayouts changes the layouts of some live objects, and nothing else of them.
func (s *Service) saveLayouts(tx store.Writer, snap *catalogs.Snapshot, objects []string, change func(name string, layout *catalog.Layout)) error {
	return s.catalogs.Save(tx, snap.Published(withLayouts(snap.Live, objects, change), objectKeys(objects), nil, nil))
}

func withLayouts(c *catalog.Catalog, objects []string, change func(name string, layout *catalog.Layout)) *catalog.Catalog {
	items := make([]catalog.Item, len(objects))
	for i, key := range objectKeys(objects) {
		items[i], _ = c.Item(key)
		items[i].Layout = new(*items[i].Layout)
		change(key.Name, items[i].Layout)
	}
	return c.With(items...)
}

func objectKeys(names []string) []metadata.Key {
	keys := make([]metadata.Key, len(names))
	for i, name := range names {
		keys[i] = metadata.Key{Type: metadata.TypeObject, Name: name}
	}
	return keys
}

// noteForBuild tells a running build that a record has been written, and what it held before. Each note has
// a key of its own, so writers neither read nor meet.
func (o *object) noteForBuild(tx store.Writer, id string, before codec.Record) {
	if o.build != "" {
		tx.Put(noteSpace.Key(o.build, store.Ordered(o.id), id, codec.NewID()), append([]byte{}, before...))
	}
}
