package rights

import (
	"slices"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Field is a user's rights on one field. That a field is read-only, computed or
// a secret is part of its definition, and not repeated here.
type Field struct {
	Read, Edit bool
	// Mask is set if the user sees only a part of each value: see Masked. They
	// may not filter, sort, group or search by such a field.
	Mask *metadata.MaskingRule

	forAll bool // the field is hidden from admins too
}

var openField = Field{Read: true, Edit: true}

// Plain reports whether the user reads the field's values in full.
func (f Field) Plain() bool { return f.Read && f.Mask == nil }

func (w *walk) field(object, name string) Field {
	key := expr.Read{Object: object, Field: name}
	if known, ok := w.fieldsOf[key]; ok {
		return known
	}
	w.fieldsOf[key] = Field{}
	def := w.schema.Objects().Object(object)
	if def == nil || def.Field(name) == nil {
		return Field{}
	}
	field := def.Field(name)
	rights := w.assigned(object, field)
	if published := w.published(object, field); published != nil {
		rights = w.onLive.Object(object).Field(published.Name)
		rights.Read = rights.Read && !field.Internal && (field.IsMasked() || !published.IsMasked())
	}
	if rights.Read && field.IsComputed() {
		// A total over a tree depends on itself. It counts as readable until one of its other sources turns out to be
		// hidden.
		w.fieldsOf[key] = rights
		before := len(w.seen)
		if rights.Read, rights.forAll = w.seesSources(w.schema.Object(object), field); rights.Read {
			w.seen = append(w.seen, key)
		} else {
			for _, doubtful := range w.seen[before:] {
				delete(w.fieldsOf, doubtful)
			}
			w.seen = w.seen[:before]
		}
	}
	w.fieldsOf[key] = rights
	return rights
}

// published returns, in a preview, the live field whose stored values a field shows. Otherwise it is nil.
func (w *walk) published(object string, field *metadata.Field) *metadata.Field {
	if w.schema == w.live {
		return nil
	}
	live, drafted := w.live.Object(object), w.schema.Object(object)
	if live == nil || drafted == nil {
		return nil
	}
	if field.IsSystem() {
		return live.Def.Field(field.Name)
	}
	for name, key := range live.Keys {
		if drafted.Current(key) == drafted.Keys[field.Name] {
			return live.Def.Field(name)
		}
	}
	return nil
}

// assigned applies the field's own requirements and the held sets' field rules.
func (w *walk) assigned(object string, field *metadata.Field) Field {
	if field.Name == metadata.ID {
		return openField
	}
	if w.lent[object] && isGuarded(w.live, object, field) {
		return Field{}
	}
	rights := openField
	if !w.user.Admin {
		rights = w.byFieldRules(object + "." + field.Name)
		// On a masked field, the required capabilities lift the mask. On any other field, they are needed to read it at
		// all.
		qualified := w.Has(field.RequiredPermissions...)
		if field.MaskingRule != nil && (!qualified || len(field.RequiredPermissions) == 0) {
			rights.Mask = field.MaskingRule
		}
		rights.Read = rights.Read && (qualified || rights.Mask != nil)
		rights.Edit = rights.Edit && qualified
	}
	if field.Internal {
		rights.Read, rights.forAll = false, true
	}
	return rights
}

func (w *walk) byFieldRules(key string) Field {
	var rights Field
	mentioned := false
	for _, set := range w.sets {
		if rule, ok := set.Fields.Get(key); ok {
			mentioned = true
			rights.Read = rights.Read || rule.Readable.On()
			rights.Edit = rights.Edit || rule.Editable
		}
	}
	if !mentioned {
		return openField
	}
	return rights
}

// seesSources reports whether the user may read everything that a computed
// field is made from, and if not, whether that holds for admins too.
func (w *walk) seesSources(object *catalog.Object, field *metadata.Field) (sees, forAll bool) {
	if object == nil || object.Compiled == nil || object.Compiled.Fields[field.Name] == nil {
		return false, false
	}
	from, sources := object.Def, []string(nil)
	switch compiled := object.Compiled.Fields[field.Name]; {
	case compiled.Formula != nil:
		sources = compiled.Formula.Fields(object.Name)
		for _, far := range compiled.Formula.Followed() {
			if rights := w.field(far.Object, far.Name); !rights.Plain() {
				return false, rights.forAll
			}
		}
	case compiled.Summary != nil:
		summary := compiled.Summary
		if from = w.schema.Objects().Object(summary.Object); from == nil || !w.seesChildren(object.Name, summary) {
			return false, false
		}
		sources = append(slices.Collect(summary.Filter.Fields()), summary.Link, summary.Field)
	case field.Type == metadata.FieldAutonumber:
		sources = compiled.Number.Fields
	}
	for _, name := range sources {
		source := from.Field(name)
		if source == nil {
			continue
		}
		if rights := w.field(from.Name, name); !rights.Plain() || source.IsMasked() {
			return false, rights.forAll || source.IsMasked()
		}
	}
	return true, false
}

// seesChildren reports whether the user reads all children of each parent that they read.
func (w *walk) seesChildren(parent string, summary *compile.CompiledSummary) bool {
	if w.lent[parent] && w.schema.Objects().Object(summary.Object).Field(summary.Link).Type == metadata.FieldMasterDetail {
		return true // an approval shows the details too
	}
	rows := w.rows(summary.Object).ReadRows
	alternatives := []*filter.Filter{rows}
	if rows != nil && rows.Op == filter.OpOr {
		alternatives = rows.Children
	}
	// Only controlled_by_parent tests exactly the parent's ReadRows. Another rule through the same lookup may admit
	// fewer records.
	return slices.ContainsFunc(alternatives, func(f *filter.Filter) bool {
		return f.IsAll() || f.Op == filter.OpRelated && f.Field == summary.Link && f.Children[0] == w.rows(parent).ReadRows
	})
}
