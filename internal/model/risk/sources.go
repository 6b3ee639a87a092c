package risk

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// This file traces computed fields back to the fields that they are computed from.

func fieldOf(c *catalog.Catalog, f expr.Read) *metadata.Field {
	if object := c.Objects().Object(f.Object); object != nil {
		return object.Field(f.Field)
	}
	return nil
}

func compiledField(c *catalog.Catalog, f expr.Read) *compile.CompiledField {
	if object := c.Object(f.Object); object != nil {
		return object.Compiled.Fields[f.Field]
	}
	return nil
}

// readsOf returns the fields that the programs read when run on a record of the object. It skips nil programs.
func readsOf(c *catalog.Catalog, object string, programs ...*expr.Program) (reads []expr.Read) {
	tracer := &expr.Tracer{
		Read: func(read expr.Read) { reads = append(reads, read) },
		Variable: func(name string) []expr.Held {
			switch name {
			case "record", "previous":
				return []expr.Held{{Object: object}}
			case "parent":
				return []expr.Held{{Object: orZero(orZero(c.Objects().Object(object)).Master()).Reference}}
			}
			return nil
		},
	}
	for _, program := range programs {
		if program != nil {
			tracer.Whole(program.Trace(tracer))
		}
	}
	return reads
}

// sourcesOf returns the fields from which a formula, a summary or an autonumber is made directly.
func sourcesOf(c *catalog.Catalog, f expr.Read) []expr.Read {
	field := compiledField(c, f)
	if field == nil || !field.IsComputed() {
		return nil
	}
	type sources string
	return catalog.Memo(c.Object(f.Object).Entry, sources(f.Field), func() []expr.Read {
		reads := readsOf(c, f.Object, field.Formula)
		for _, name := range field.Number.Fields {
			reads = append(reads, expr.Read{Object: f.Object, Field: name})
		}
		if summary := field.Summary; summary != nil {
			reads = append(reads, summary.Filter.Reads(summary.Object, c.Objects())...)
			reads = append(reads, expr.Read{Object: summary.Object, Field: summary.Link}, expr.Read{Object: summary.Object, Field: cmp.Or(summary.Field, metadata.ID)})
		}
		return reads
	})
}

// withSources returns the fields that are read, and all that they are computed from. A read of a whole record expands
// to its computed and guarded fields only, since the others have nothing to reveal.
func (j *judgement) withSources(reads []expr.Read) (all []expr.Read) {
	seen := map[expr.Read]bool{}
	for queue := slices.Clone(reads); len(queue) > 0; queue = queue[1:] {
		f := queue[0]
		if seen[f] {
			continue
		}
		seen[f] = true
		if f.Field != "" {
			all, queue = append(all, f), append(queue, sourcesOf(j.next, f)...)
		} else if object := j.next.Objects().Object(f.Object); object != nil {
			for field := range object.AllFields() {
				if f.Field = field.Name; field.IsComputed() || j.isGuarded(f) {
					queue = append(queue, f)
				}
			}
		}
	}
	return all
}

// isGuarded reports whether some readers of a record may not see the field in full, either before or after the release.
// It follows renames.
func (j *judgement) isGuarded(f expr.Read) bool {
	id, exists := j.next.FieldID(f.Object, f.Field)
	return exists && (guardedIn(j.next, f.Object)[id] || guardedIn(j.live, f.Object)[id])
}

// becomesGuarded reports whether the release guards a field that was open.
func (j *judgement) becomesGuarded(f expr.Read) bool {
	id, _ := j.next.FieldID(f.Object, f.Field)
	return guardedIn(j.next, f.Object)[id] && !guardedIn(j.live, f.Object)[id]
}

// guardedIn returns the fields of an object that a catalog guards, by their own settings or a permission set's.
func guardedIn(c *catalog.Catalog, object string) map[catalog.FieldID]bool {
	type guards string
	return catalog.Memo(c, guards(object), func() map[catalog.FieldID]bool {
		def := lookup[metadata.Object](c, metadata.TypeObject, object)
		if def == nil {
			return nil
		}
		var sets []*metadata.Permission
		for key := range c.Dependents(objectKey(object)) {
			if key.Type == metadata.TypePermission {
				sets = append(sets, orZero(lookup[metadata.Permission](c, key.Type, key.Name)))
			}
		}
		guarded := map[catalog.FieldID]bool{}
		for field := range def.AllFields() {
			hides := func(set *metadata.Permission) bool {
				rule, ruled := set.Fields.Get(object + "." + field.Name)
				return ruled && !rule.Readable.On()
			}
			if guardsItself(field) || slices.ContainsFunc(sets, hides) {
				id, _ := c.FieldID(object, field.Name)
				guarded[id] = true
			}
		}
		return guarded
	})
}

func guardsItself(field *metadata.Field) bool {
	return field.Internal || field.MaskingRule != nil || len(field.RequiredPermissions) > 0
}

// computingFrom returns an object and every object whose formulas or summaries may read it, directly or indirectly.
func computingFrom(c *catalog.Catalog, name string) []string {
	readsOtherRecords := func(field *metadata.Field) bool { return field.FollowsLookups || field.SummaryOperations != nil }
	objects, seen := []string{name}, map[string]bool{name: true}
	for i := 0; i < len(objects); i++ {
		for key := range c.Dependents(objectKey(objects[i])) {
			if key.Type != metadata.TypeObject || seen[key.Name] {
				continue
			}
			seen[key.Name] = true
			if other := orZero(lookup[metadata.Object](c, key.Type, key.Name)); slices.ContainsFunc(slices.Collect(other.AllFields()), readsOtherRecords) {
				objects = append(objects, key.Name)
			}
		}
	}
	return objects
}
