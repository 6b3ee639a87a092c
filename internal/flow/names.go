package flow

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// A waiting run keeps using the field names that were current when it first waited. Each release that
// renames or removes fields adds a numbered rename to a log. The run stores the latest number, so that it
// can work out the old names from the later entries.

// rename maps each object and field name that a release changed to the field that had the name before.
type rename map[string]map[string]fieldID

// fieldID identifies a field whatever it is called. A system field's is its name.
type fieldID = string

// naming gives the names of one object's declared fields at some time.
type naming struct {
	ids   map[string]fieldID
	names map[fieldID]string
}

var noNames = new(naming)

// id returns the id of the field with the given name.
func (n *naming) id(name string) fieldID { return cmp.Or(n.ids[name], name) }

// name returns what a field is called, or "" if it has been removed.
func (n *naming) name(id fieldID) string {
	if id != "" && id[0] == '#' {
		return n.names[id]
	}
	return id
}

// add gives a field a name, unless the name is taken or the field already has one.
func (n *naming) add(name string, id fieldID) {
	if n.ids == nil {
		n.ids, n.names = map[string]fieldID{}, map[fieldID]string{}
	}
	if n.ids[name] == "" && n.names[id] == "" {
		n.ids[name], n.names[id] = id, name
	}
}

// namingIn returns an object's names in a catalog.
func namingIn(c *catalog.Catalog, object string) *naming {
	o := c.Object(object)
	if o == nil {
		return noNames
	}
	type key struct{}
	return catalog.Memo(o.Entry, key{}, func() *naming {
		n := new(naming)
		for name, key := range o.Keys {
			n.add(name, fmt.Sprintf("#%d.%d", o.ID, o.FirstKey(key)))
		}
		return n
	})
}

// renameBetween returns the field names that the change to items renames, removes or gives to another field.
func renameBetween(before, after *catalog.Catalog, items []metadata.Key) rename {
	taken := rename{}
	for _, key := range items {
		if key.Type != metadata.TypeObject {
			continue
		}
		names, now := maps.Clone(namingIn(before, key.Name).ids), namingIn(after, key.Name)
		maps.DeleteFunc(names, func(name string, id fieldID) bool { return now.ids[name] == id })
		if len(names) > 0 {
			taken[key.Name] = names
		}
	}
	return taken
}

// logRename appends r to the log of renames. It does nothing if no run is waiting or can be retried.
func logRename(tx store.Writer, r rename) error {
	if len(r) == 0 {
		return nil
	}
	anyWaits, first := false, store.Prefix(states.Key())
	first.Expect = 1
	if err := tx.Scan(first, func(_, _ []byte) bool { anyWaits = true; return false }); err != nil || !anyWaits {
		return err
	}
	last, err := lastRename(tx)
	if err != nil {
		return err
	}
	return store.PutJSON(tx, renames.Key(store.Ordered(last+1)), r)
}

func lastRename(tx store.Reader) (number uint64, err error) {
	newest := store.Prefix(renames.Key())
	newest.Reverse, newest.Expect = true, 1
	err = tx.Scan(newest, func(key, _ []byte) bool {
		number = binary.BigEndian.Uint64(key[len(renames):])
		return false
	})
	return number, err
}

// renamesAfter returns the log after a number, oldest first.
func renamesAfter(tx store.Reader, number uint64) (log []rename, err error) {
	later := store.Prefix(renames.Key())
	later.Start = renames.Key(store.Ordered(number + 1))
	err = store.ScanJSON(tx, later, func(_ []byte, r *rename) bool {
		log = append(log, *r)
		return true
	})
	return log, err
}

// oldNames holds, by object, the field names that a waiting flow uses instead of the live ones. It is nil
// for most flows.
type oldNames map[string]*naming

// namesBefore returns the names that a catalog's fields had before some renames.
func namesBefore(c *catalog.Catalog, log []rename) (old oldNames) {
	for _, r := range log {
		for object, taken := range r {
			if old == nil {
				old = oldNames{}
			}
			old[object] = cmp.Or(old[object], new(naming))
			for name, id := range taken {
				old[object].add(name, id)
			}
		}
	}
	for object, n := range old {
		for name, id := range namingIn(c, object).ids {
			// If the flow knows this name as another field, give the newer field an unused name.
			for n.add(name, id); n.names[id] == ""; n.add(name, id) {
				name += "_new"
			}
		}
	}
	return old
}

// in returns the names by which the flow knows an object's fields.
func (old oldNames) in(c *catalog.Catalog, object string) *naming {
	if n := old[object]; n != nil {
		return n
	}
	return namingIn(c, object)
}

// live returns the present name of the field that the flow calls by a name, or "" if it has been removed.
func (old oldNames) live(c *catalog.Catalog, object, name string) string {
	if n := old[object]; n != nil {
		return namingIn(c, object).name(n.id(name))
	}
	return name
}

// definitions returns the catalog's objects under the old names.
func (old oldNames) definitions(c *catalog.Catalog) map[metadata.Key]any {
	replaced := map[metadata.Key]any{}
	for object, n := range old {
		if o := c.Object(object); o != nil {
			live := namingIn(c, object)
			replaced[o.Entry.Key] = o.Def.WithFieldNames(c.Objects(), func(name string) string { return n.name(live.id(name)) })
		}
	}
	return replaced
}

// byID returns a record's values by their fields' ids.
func (n *naming) byID(fields iter.Seq2[string, any]) map[fieldID]any {
	values := map[fieldID]any{}
	for name, v := range fields {
		values[n.id(name)] = v
	}
	return values
}

// byName undoes byID.
func (n *naming) byName(values map[fieldID]any) map[string]any {
	named := make(map[string]any, len(values))
	for id, v := range values {
		named[n.name(id)] = v
	}
	return named
}
