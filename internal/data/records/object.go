package records

import (
	"slices"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/rights"
	"github.com/draftgate/draftgate/store"
)

// The package's key spaces, besides those of records and indexes. Each key starts with the object's id.
const (
	counterSpace store.Space = "sn" // object, slot, digest of the text before the counter -> last autonumber
	summarySpace store.Space = "ss" // object, slot, parent id, and for min and max a value and child id
	sweepSpace   store.Space = "sw" // object, slot -> lastSweep
	seededSpace  store.Space = "sd" // object, digest of a seed record's key -> record id
	lockSpace    store.Space = "sl" // object, record id, holder
	triedSpace   store.Space = "st" // object, id of a record that a dry run made; never committed
	noteSpace    store.Space = "sb" // build, then object, record id, unique end -> the record before a write
)

// object is how one object's records are stored under one catalog.
type object struct {
	name  string
	def   *metadata.Object
	id    uint64
	table *query.Table
	// lastSlot is the highest slot that any field of the object has ever had.
	lastSlot codec.Slot
	// build is the id of the build that must hear of each write, if any.
	build string
	// fields are in the order of answers: the system fields, then the declared ones.
	fields []*field
	byName map[string]*field
	rules  []*compile.Rule
	// lockedWhen is nil if the object has no such condition.
	lockedWhen *expr.Program
	// related are the formulas that read other records.
	related []*field
	// masters are the master_detail fields.
	masters []*field
	uniques [][]*field
	// usage finds the other objects' fields that depend on these records.
	usage func() *usage

	systemView *view
	views      sync.Map // user id to userView
}

// field is a field with its place in a record.
type field struct {
	*compile.CompiledField
	index int // in object.fields
	slot  codec.Slot
	// member is what precedes the value in a JSON object, comma included.
	member string
	kind   metadata.Kind
	// joined is set only in the stand-in for a path through lookups, and reads the value at its end.
	joined func(query.Row) codec.Value
}

var systemSlots = map[string]codec.Slot{
	metadata.ID:        query.ID.Slot,
	metadata.CreatedAt: codec.CreatedAt, metadata.CreatedBy: codec.CreatedBy,
	metadata.UpdatedAt: codec.UpdatedAt, metadata.UpdatedBy: codec.UpdatedBy,
	metadata.OwnerID:        codec.Owner,
	metadata.OrganizationID: codec.Organization, metadata.OwningBusinessUnitID: codec.BusinessUnit,
}

// objectIn returns nil if the catalog has no such object, or one with errors.
func objectIn(c *catalog.Catalog, name string) *object {
	if name == metadata.SysUserName {
		return users()
	}
	source := c.Object(name)
	if source == nil || source.Compiled == nil || len(source.Entry.Errors) > 0 {
		return nil
	}
	type key *catalog.Object
	return catalog.Memo(c, key(source), func() *object {
		o := newObject(source.Def, source.Compiled, source.Layout)
		o.addIndexes()
		o.usage = sync.OnceValue(func() *usage { return findUsage(c, o) })
		return o
	})
}

func newObject(def *metadata.Object, compiled *compile.CompiledObject, layout *catalog.Layout) *object {
	o := &object{name: def.Name, def: def, id: layout.ID, table: query.NewTable(layout.ID), byName: map[string]*field{}, rules: compiled.Rules, lockedWhen: compiled.LockedWhen}
	o.lastSlot, o.build = codec.FirstField+codec.Slot(layout.LastKey), layout.Build
	add := func(def *metadata.Field) {
		if def == nil || o.byName[def.Name] != nil {
			return
		}
		f := &field{CompiledField: compiled.Fields[def.Name], index: len(o.fields), member: `,"` + def.Name + `":`, kind: def.Kind()}
		if f.CompiledField == nil {
			f.CompiledField = &compile.CompiledField{Field: def}
		}
		var isSystem bool
		if f.slot, isSystem = systemSlots[def.Name]; !isSystem {
			f.slot = codec.FirstField + codec.Slot(layout.StoredKey(def.Name))
		}
		o.fields, o.byName[def.Name] = append(o.fields, f), f
		if f.Formula != nil && f.FollowsLookups {
			o.related = append(o.related, f)
		}
		if f.Type == metadata.FieldMasterDetail {
			o.masters = append(o.masters, f)
		}
	}
	for _, system := range metadata.SystemFields {
		add(def.Field(system.Name))
	}
	for _, declared := range def.Fields.All() {
		add(declared)
	}
	o.systemView = newView(o, everything, func(f *field) rights.Field { return everything.Field(f.Name) })
	return o
}

func (o *object) addIndexes() {
	add := func(fields []*field, unique bool) {
		// Ids are unique, and end every index key.
		if at := slices.IndexFunc(fields, (*field).isID); at >= 0 {
			fields, unique = fields[:at], false
		}
		if len(fields) == 0 || slices.ContainsFunc(fields, func(f *field) bool { return f.Formula != nil }) {
			return
		}
		columns := make([]query.Column, len(fields))
		for i, f := range fields {
			columns[i] = f.stored()
		}
		o.table.AddIndex(columns, !unique && len(fields) == 1 && fields[0].IsList())
		if unique && !slices.ContainsFunc(o.uniques, func(known []*field) bool { return slices.Equal(known, fields) }) {
			o.uniques = append(o.uniques, fields)
		}
	}
	for _, index := range o.def.Indexes {
		fields := make([]*field, len(index.Fields))
		for i, name := range index.Fields {
			fields[i] = o.byName[name]
		}
		add(fields, index.Unique.On())
	}
	for _, f := range o.fields {
		if f.IsUnique() {
			add([]*field{f}, true)
		}
		if f.Target() != "" && !f.IsServerSet() {
			add([]*field{f}, false)
		}
	}
}

// inSlot returns the field whose values are in a slot, or nil. o may be nil.
func (o *object) inSlot(slot codec.Slot) *field {
	if o != nil {
		for _, f := range o.fields {
			if f.slot == slot {
				return f
			}
		}
	}
	return nil
}

func (o *object) tableOrNil() *query.Table {
	if o == nil {
		return nil
	}
	return o.table
}

// key is a key in one of the spaces above.
func (o *object) key(space store.Space, parts ...string) []byte {
	return space.Key(append([]string{store.Ordered(o.id)}, parts...)...)
}

func (f *field) isID() bool { return f.slot == query.ID.Slot }

// slotPart is the field as a part of a key.
func (f *field) slotPart() string { return store.Ordered(uint64(f.slot)) }

// encode encodes a value that is in the field's stored form.
func (f *field) encode(v any) codec.Value {
	if text, ok := v.(string); ok && f.kind.Base() == metadata.KindDateTime {
		if instant, err := time.Parse(time.RFC3339, text); err == nil {
			return codec.Instant(instant)
		}
	}
	return codec.Encode(v)
}

// stored is the field as a column, unless it is a formula.
func (f *field) stored() query.Column {
	if f.isID() {
		return query.ID
	}
	return query.Column{Slot: f.slot, Words: f.hasWords() && !f.IsList()}
}

// holds selects the records whose field is, or for a list includes, one of the values.
func (f *field) holds(column query.Column, values ...codec.Value) query.Cond {
	if f.IsList() {
		return query.HasAny(column, values...)
	}
	return query.In(column, values...)
}

// sources returns f and, if it is a formula, all that it is made from.
func (o *object) sources(f *field) []*field {
	all := []*field{f}
	for i := 0; i < len(all); i++ {
		if all[i].Formula == nil {
			continue
		}
		for _, name := range all[i].Formula.Fields(o.name) {
			if source := o.byName[name]; source != nil && !slices.Contains(all, source) {
				all = append(all, source)
			}
		}
	}
	return all
}

// usage is what in a catalog depends on one object's records.
type usage struct {
	links     []link
	summaries []*summary
	hasFlows  bool
}

// link is a field that points to an object.
type link struct {
	from  *object
	field *field
}

func findUsage(c *catalog.Catalog, o *object) *usage {
	t := &usage{hasFlows: len(c.FlowsOn(o.name)) > 0}
	related := []*object{o}
	for key := range c.Dependents(metadata.Key{Type: metadata.TypeObject, Name: o.name}) {
		if key.Type != metadata.TypeObject || key.Name == o.name {
			continue
		}
		if other := objectIn(c, key.Name); other != nil {
			related = append(related, other)
		}
	}
	for _, other := range related {
		for _, f := range other.fields {
			if f.Target() == o.name {
				t.links = append(t.links, link{other, f})
			}
			if f.Summary != nil && f.Summary.Object == o.name {
				t.summaries = append(t.summaries, newSummary(other, f, o))
			}
		}
	}
	return t
}
