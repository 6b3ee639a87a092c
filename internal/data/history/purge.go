package history

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

const purgedSpace store.Space = "hp" // id of a Removed -> the release that had removed it when it was purged

// FormerObjects visits each version of an object that a release has replaced or removed, with that release's
// number and time. An object's versions come in order.
type FormerObjects func(tx store.Reader, visit func(release uint64, at time.Time, version catalog.Item)) error

// Removed is an object or a field that a release took out of the app, and whose values are still stored.
type Removed struct {
	ID          string `json:"id"`
	ObjectName  string `json:"objectName"`
	ObjectLabel string `json:"-"`
	// Field is empty for a whole object.
	Field      string `json:"field,omitzero"`
	FieldLabel string `json:"-"`
	// Converted is set if the field is still in the app, and these are its values from before a conversion.
	Converted bool `json:"converted,omitzero"`
	// Release is the last one that removed it.
	Release uint64 `json:"release"`

	gone Gone
}

// RemovedList is the answer of Service.Removed.
type RemovedList struct {
	Removed []*Removed `json:"removed"`
}

// Removed lists what an admin can purge, the last removed first.
func (s *Service) Removed(ctx context.Context, h auth.Human) (*RemovedList, error) {
	if _, err := h.Require(auth.Admin); err != nil {
		return nil, err
	}
	var list RemovedList
	err := s.db.View(ctx, func(tx store.Reader) (err error) {
		list.Removed, err = s.removed(tx)
		return err
	})
	return &list, err
}

func (s *Service) removed(tx store.Reader) ([]*Removed, error) {
	live, err := s.catalogs.Live(tx)
	if err != nil {
		return nil, err
	}
	objects, found := objectsByID(live), map[string]*Removed{}
	err = s.former(tx, func(release uint64, at time.Time, version catalog.Item) {
		for _, r := range removedFrom(version, objects[version.Layout.ID]) {
			if earlier := found[r.ID]; earlier != nil {
				r.gone.Slots, r.gone.Fields = union(earlier.gone.Slots, r.gone.Slots), union(earlier.gone.Fields, r.gone.Fields)
			}
			r.Release, r.gone.RemovedAt, found[r.ID] = release, at, r
		}
	})
	if err != nil {
		return nil, err
	}
	var list []*Removed
	for _, id := range slices.Sorted(maps.Keys(found)) {
		purged, err := tx.Get(purgedSpace.Key(id))
		if err != nil {
			return nil, err
		}
		if purged == nil || binary.BigEndian.Uint64(purged) < found[id].Release {
			list = append(list, found[id])
		}
	}
	slices.SortStableFunc(list, func(a, b *Removed) int { return cmp.Compare(b.Release, a.Release) })
	return list, nil
}

func union[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// objectsByID returns a catalog's objects by their stable ids.
func objectsByID(c *catalog.Catalog) map[uint64]*catalog.Object {
	objects := map[uint64]*catalog.Object{}
	for name := range c.Names(metadata.TypeObject) {
		if o := c.Object(name); o != nil {
			objects[o.ID] = o
		}
	}
	return objects
}

// removedFrom returns what a former version of an object stored and the live one, which may be nil, does not show.
func removedFrom(version catalog.Item, live *catalog.Object) (removed []*Removed) {
	def, _ := version.Definition().(*metadata.Object)
	if def == nil {
		def = &metadata.Object{}
	}
	id := version.Layout.ID
	if live == nil {
		return []*Removed{{ID: fmt.Sprint(id), ObjectName: version.Name, ObjectLabel: def.Label.Or(plain.Name(version.Name)), gone: Gone{ObjectID: id, Object: version.Name}}}
	}
	for name, f := range def.Fields.All() {
		slot, key := records.SlotOf(version.Layout, name), version.Layout.Keys[name]
		if f.Type == metadata.FieldFormula || f.IsSystem() || isInUse(live, slot) || slices.Contains(slices.Collect(maps.Values(live.Keys)), key) {
			continue
		}
		// A field that is gone takes with it its values from before any conversion.
		slots, converted := []codec.Slot{slot}, live.NameOf(key) != ""
		if !converted {
			if live.Current(key) != key {
				continue
			}
			for _, other := range live.Family(key) {
				if other != key {
					slots = append(slots, codec.FirstField+codec.Slot(other))
				}
			}
		}
		removed = append(removed, &Removed{
			ID: fmt.Sprint(id, "-", key), ObjectName: live.Name, ObjectLabel: live.Def.Label.Or(plain.Name(live.Name)), Field: name, FieldLabel: f.Label.Or(plain.Name(name)),
			gone: Gone{ObjectID: id, Object: live.Name, Slots: slots, Key: live.FirstKey(key), Fields: []string{name}, Converted: converted}, Converted: converted,
		})
	}
	return removed
}

func isInUse(live *catalog.Object, slot codec.Slot) bool {
	for name := range live.Keys {
		if records.SlotOf(live.Layout, name) == slot {
			return true
		}
	}
	return false
}

// purge is the state of the task that purges something.
type purge struct {
	Gone Gone `json:"gone"`
}

// Purge destroys the stored values of a removed object or field, with their history and every copy. A rollback
// then brings it back empty. id is that of a Removed.
func (s *Service) Purge(ctx context.Context, h auth.Human, id string) (*Outcome, error) {
	p, err := h.RequireRecent(auth.Admin, "purge removed data for good")
	if err != nil {
		return nil, err
	}
	err = s.db.Update(ctx, func(tx store.Writer) error {
		list, err := s.removed(tx)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(list, func(r *Removed) bool { return r.ID == id })
		if at < 0 {
			return problem.Refuse(problem.NotFound, "id", "this is part of the app, or has been purged already%s", problem.ForAgents("; GET /api/v1/removed lists what can be purged"))
		}
		r := list[at]
		tx.Put(purgedSpace.Key(r.ID), binary.BigEndian.AppendUint64(nil, r.Release))
		name := strings.TrimSuffix(r.ObjectName+"."+r.Field, ".")
		if err := audit.Append(tx, p.Event(s.now(), audit.DataPurge, string(metadata.TypeObject), r.ObjectName).WithDetail("%s, removed in release %d", name, r.Release)); err != nil {
			return err
		}
		return s.purges.Put(tx, &jobs.Task[purge]{ID: r.ID, State: purge{r.gone}})
	})
	if err != nil {
		return nil, err
	}
	return await(ctx, s.purges, id)
}

func (s *Service) purgeBatch(b *jobs.Batch, task *jobs.Task[purge]) (complete bool, err error) {
	gone := &task.State.Gone
	live, err := s.catalogs.Live(b)
	if err != nil {
		return false, err
	}
	o := objectsByID(live)[gone.ObjectID]
	if o != nil && (len(gone.Slots) == 0 || slices.ContainsFunc(gone.Slots, func(slot codec.Slot) bool { return isInUse(o, slot) })) {
		return true, nil // a rollback has brought it back, and new values must stay
	}
	// A rollback may be indexing the very values, and would not notice that they go.
	if building, err := s.data.IsBuilding(b); building || err != nil {
		task.NotBefore = s.now().Add(time.Second)
		return false, err
	}
	passes := append(records.Purging(gone.ObjectID, gone.Slots), store.Pass{Prefix: []byte(logSpace), Visit: func(tx store.Writer, key, raw []byte) error {
		ref := refIn(key[len(logSpace):])
		if ref.ObjectID != gone.ObjectID {
			return nil
		}
		e := new(decoder).decode(ref, raw)
		if len(gone.Slots) == 0 {
			return e.remove(tx)
		}
		changed := e.mapValues(func(slot codec.Slot, v codec.Value) codec.Value {
			if slices.Contains(gone.Slots, slot) {
				return nil
			}
			return v
		})
		if changed {
			tx.Put(key, e.encode())
		}
		return nil
	}})
	if len(gone.Slots) == 0 {
		passes = append(passes, store.Pass{Prefix: objectNotes(gone.ObjectID), Visit: func(tx store.Writer, key, _ []byte) error {
			tx.Delete(key)
			return nil
		}})
	}
	task.Place, err = s.sweep(b, task.Place, gone, passes)
	return task.Place == nil, err
}
