package risk

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// A field is guarded if some readers of its record may not see it in full. If a guarded value can affect an outlet,
// only an admin may release a change to that outlet or to a field that it depends on.

// ownOutlets notes what the item's new and changed outlets expose.
func (j *judgement) ownOutlets() {
	for _, o := range j.outlets(j.key, true) {
		j.exposedBy(o)
	}
}

func (j *judgement) exposedBy(o *outlet) {
	subject := o.term()
	subject.Agent, subject.Person = capital(subject.Agent), capital(subject.Person)
	if guarded := j.guardedAmong(j.withSources(o.reads), o.seesSecrets); len(guarded) > 0 {
		j.risk(AccessWidened, o.at, "%s can pass on %s, which not everyone may read.", subject, list(guarded, j.field))
	}
	if guarded := j.guardedAmong(o.writes, false); len(guarded) > 0 {
		j.risk(AccessWidened, o.at, "%s can change %s, which not everyone may read.", subject, list(guarded, j.field))
	}
	if guarded := j.guardedAmong(j.probedBy(o), true); len(guarded) > 0 {
		j.risk(AccessWidened, o.at, "%s can learn of %s from whether its writes are refused. Not everyone may read that.", subject, list(guarded, j.field))
	}
	if shown := j.shownToApprovers(o.approvals); len(shown) > 0 {
		j.risk(AccessWidened, o.at, "%s shows records of %s to approvers who might not otherwise read them.", subject, j.items(metadata.TypeObject, shown))
	}
}

// outlets returns the item's new and changed outlets if changed is true, and its unchanged ones otherwise.
func (j *judgement) outlets(key metadata.Key, changed bool) []*outlet {
	was, _ := j.live.Item(key)
	if is, _ := j.next.Item(key); bytes.Equal(was.Raw, is.Raw) {
		if changed {
			return nil
		}
		return outletsOf(j.next, key)
	}
	live := map[problem.Path]any{}
	for _, o := range outletsOf(j.live, key) {
		live[o.at] = o.definition
	}
	return slices.DeleteFunc(slices.Clone(outletsOf(j.next, key)), func(o *outlet) bool { return reflect.DeepEqual(live[o.at], o.definition) == changed })
}

func (j *judgement) guardedAmong(fields []expr.Read, withSecrets bool) (guarded []expr.Read) {
	for _, f := range fields {
		if (j.isGuarded(f) || withSecrets && orZero(fieldOf(j.next, f)).IsMasked()) && !slices.Contains(guarded, f) {
			guarded = append(guarded, f)
		}
	}
	return guarded
}

// fieldChanges lists the fields of one object whose values or visibility the item changes.
type fieldChanges struct {
	object string
	// redefined holds the fields whose values may change, and guarded those that become guarded.
	redefined, guarded map[string]bool
	// at returns the path, within the item, of the change to a field.
	at func(field string) problem.Path
}

// changesUnder notes the risks that field changes cause in the row policies, sharing rules and unchanged outlets that
// depend on those fields.
func (j *judgement) changesUnder(changes fieldChanges) {
	if len(changes.redefined)+len(changes.guarded) == 0 {
		return
	}
	for _, key := range j.readersOf(computingFrom(j.next, changes.object)) {
		for _, o := range j.outlets(key, false) {
			j.changesUnderOutlet(changes, o)
			j.changesUnderLock(changes, o)
		}
		for _, f := range j.withSources(policyReads(j.next, key)) {
			if f.Object == changes.object && changes.redefined[f.Field] && j.live.Object(f.Object) != nil {
				j.risk(AccessWidened, changes.at(f.Field), "A row policy or sharing rule depends on %s, whose values change.", j.field(f))
			}
		}
	}
}

// readersOf returns the keys of the objects and of the items that use them.
func (j *judgement) readersOf(objects []string) (readers []metadata.Key) {
	for _, name := range objects {
		readers = slices.AppendSeq(append(readers, objectKey(name)), j.next.Dependents(objectKey(name)))
	}
	slices.SortFunc(readers, metadata.Key.Compare)
	return slices.Compact(readers)
}

// changesUnderOutlet notes a risk if the outlet reads a changed field and can reveal guarded values or records. A
// change to an unguarded field counts too, because that field may decide where a guarded value goes.
func (j *judgement) changesUnderOutlet(changes fieldChanges, o *outlet) {
	reads := j.withSources(o.reads)
	first := slices.IndexFunc(reads, func(f expr.Read) bool {
		return f.Object == changes.object && (changes.redefined[f.Field] || changes.guarded[f.Field])
	})
	if first < 0 {
		return
	}
	changed := reads[first]
	if guarded := j.guardedAmong(reads, o.seesSecrets); len(guarded) > 0 {
		j.risk(AccessWidened, changes.at(changed.Field), "The change to %s affects %s, which can pass on %s. Not everyone may read that.", j.field(changed), o.term(), list(guarded, j.field))
	} else if shown := j.shownToApprovers(o.approvals); len(shown) > 0 {
		j.risk(AccessWidened, changes.at(changed.Field), "The change to %s affects %s, which shows records of %s to approvers who might not otherwise read them.",
			j.field(changed), o.term(), j.items(metadata.TypeObject, shown))
	}
}

// policyReads returns the fields by which a permission set's row policies, or a sharing rule, choose records.
func policyReads(c *catalog.Catalog, key metadata.Key) (reads []expr.Read) {
	switch compiled := c.Get(key).Compiled.(type) {
	case *compile.CompiledPermission:
		for _, policy := range compiled.Policies {
			reads = slices.Concat(reads, policy.UsingFilter.Reads(policy.Object, c.Objects()), policy.CheckFilter.Reads(policy.Object, c.Objects()))
		}
	case *compile.CompiledSharingRule:
		rule := lookup[metadata.SharingRule](c, key.Type, key.Name)
		reads = compiled.Condition.Reads(rule.Object, c.Objects())
		if rule.SharedWith.Type == metadata.WithField {
			reads = append(reads, filter.Empty(rule.SharedWith.Value).Reads(rule.Object, c.Objects())...)
		}
	}
	return reads
}

// changedFields returns the object's fields whose values may change or that become guarded.
func (j *judgement) changedFields(before, after *metadata.Object) fieldChanges {
	changes := fieldChanges{j.key.Name, map[string]bool{}, map[string]bool{}, problem.Path("fields").Key}
	for _, name := range slices.Concat(before.Fields.Keys(), after.Fields.Keys()) {
		was, _ := j.live.FieldID(j.key.Name, name)
		is, _ := j.next.FieldID(j.key.Name, name)
		switch field := after.Field(name); {
		case was != is || j.live.FieldKey(j.key.Name, name) != j.next.FieldKey(j.key.Name, name) || !reflect.DeepEqual(meaning(before.Field(name)), meaning(field)):
			changes.redefined[name] = true
		case guardsItself(field) && j.becomesGuarded(expr.Read{Object: j.key.Name, Field: name}):
			changes.guarded[name] = true
		}
	}
	return changes
}

// meaning returns a copy of the field with only the settings that decide its values.
func meaning(f *metadata.Field) *metadata.Field {
	if f == nil {
		return nil
	}
	kept := &metadata.Field{Type: f.Type, Multiple: f.Multiple, Reference: f.Reference, DefaultValue: f.DefaultValue}
	for _, option := range f.Options {
		if option.Default {
			kept.Options = append(kept.Options, metadata.Option{Value: option.Value})
		}
	}
	if f.IsComputed() {
		kept.Expression, kept.SummaryOperations, kept.AutonumberFormat = f.Expression, f.SummaryOperations, f.NumberFormat()
		kept.ReturnType, kept.Scale, kept.Precision, kept.Min, kept.Max = f.ReturnType, f.Scale, f.Precision, f.Min, f.Max
		kept.MinLength, kept.MaxLength = f.MinLength, f.MaxLength
	}
	return kept
}
