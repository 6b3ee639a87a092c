package risk

import (
	"reflect"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func (j *judgement) fields(before, after *metadata.Object) {
	for name, field := range after.Fields.All() {
		at := problem.Path("fields").Key(name)
		old := j.next.FieldIn(j.live, j.key.Name, name)
		if old != nil {
			j.changedField(at, old, field)
			j.storedNumbers(at, old, field)
			if old.Name != name && after.Field(old.Name) != nil {
				j.risk(AccessWidened, at, "Rules that were written for %s now apply to another field, and no longer to these values.", fieldTerm(old))
			}
		}
		if old = orZero(old); field.OnDelete() == metadata.Cascade && field.Target() != "" && (old.Target() == "" || old.OnDelete() != metadata.Cascade) {
			j.risk(DeletesRecords, at, "Deleting a record of %s also deletes the records of %s that point to it.", j.object(field.Target()), j.object(j.key.Name))
		}
	}
	conversions, _ := catalog.Conversions(j.live, j.next, j.key.Name)
	for _, c := range conversions {
		j.conversion(c)
	}
	for name, field := range before.Fields.All() {
		if field.Type != metadata.FieldFormula && j.live.FieldIn(j.next, j.key.Name, name) == nil {
			j.risk(DataHidden, problem.Path("fields").Key(name), "Hides the values of %s. They stay stored, and a rollback shows them again.", fieldTerm(field))
		}
	}
}

// storedNumbers notes an autonumber that stops naming a guarded field, whose values its stored numbers still hold.
func (j *judgement) storedNumbers(at problem.Path, before, after *metadata.Field) {
	if before.Type != metadata.FieldAutonumber {
		return
	}
	kept := sourcesOf(j.next, expr.Read{Object: j.key.Name, Field: after.Name})
	for _, source := range sourcesOf(j.live, expr.Read{Object: j.key.Name, Field: before.Name}) {
		id, _ := j.live.FieldID(source.Object, source.Field)
		now := expr.Read{Object: source.Object, Field: orZero(j.live.FieldIn(j.next, source.Object, source.Field)).Name}
		if guardedIn(j.live, source.Object)[id] && !slices.Contains(kept, now) {
			j.risk(AccessWidened, at, "Stored numbers in %s hold %s, whose rules no longer guard them.", fieldTerm(after), j.field(source))
		}
	}
}

func (j *judgement) changedField(at problem.Path, before, after *metadata.Field) {
	name := fieldTerm(after)
	was, is := j.live.FieldKey(j.key.Name, before.Name), j.next.FieldKey(j.key.Name, after.Name)
	switch {
	case was != is && is <= j.live.Object(j.key.Name).LastKey:
		j.risk(DataConverted, at, "%s shows the values that it had before that release.", name)
	case was == is && (before.Type != after.Type || before.IsList() != after.IsList() || before.Target() != after.Target()):
		j.risk(DataConverted, at, "Stored values of %s are read as %s instead of %s.", name, j.typeTerm(after), j.typeTerm(before))
	}
	if dropped := missing(slices.Collect(before.OptionValues()), slices.Collect(after.OptionValues())); len(dropped) > 0 && was == is {
		j.risk(DataHidden, at.Key("options"), "Records can no longer hold %s in %s.", list(dropped, func(value string) problem.Term { return named(value, before.Option(value).Label) }), name)
	}
	j.droppedCapabilities(at, problem.Termf("The field %s", name), before.RequiredPermissions, after.RequiredPermissions)
	if before.MaskingRule != nil && !reflect.DeepEqual(before.MaskingRule, after.MaskingRule) || before.IsMasked() && !after.IsMasked() {
		j.risk(AccessWidened, at, "The mask on %s is removed or changed.", name)
	}
	if before.Internal && !after.Internal {
		j.risk(AccessWidened, at, "The field %s is no longer internal, so the data API returns it.", name)
	}
	if before.IsComputed() && !after.IsComputed() {
		j.risk(AccessWidened, at, "The field %s is no longer computed, so the rules on its sources no longer guard it.", name)
	}
	unlocked := before.Readonly || loosened(before.ReadonlyWhen, after.ReadonlyWhen)
	if unlocked && !after.Readonly && !after.IsComputed() {
		j.risk(AccessWidened, at, "People may be able to write %s where they could not.", name)
	}
	for _, option := range before.Options {
		if option.VisibleWhen.IsZero() {
			continue
		}
		if next := after.Option(option.Value); next != nil && loosened(option.VisibleWhen, next.VisibleWhen) {
			j.risk(AccessWidened, at, "The condition on who may choose %s in %s is removed or changed.", named(option.Value, option.Label), name)
		}
	}
	if before.OnDelete() != metadata.Cascade && after.OnDelete() == metadata.Cascade {
		j.risk(AccessWidened, at, "Whoever may delete a record of %s can now delete the records that point to it.", j.object(after.Target()))
	}
}

// typeTerm names a field's type with its target.
func (j *judgement) typeTerm(field *metadata.Field) problem.Term {
	term := problem.Term{Agent: word(string(field.Type)), Person: strings.ReplaceAll(word(string(field.Type)), "_", " ")}
	if field.Reference != "" {
		term.Agent += " to " + word(field.Reference)
		term.Person += " to " + j.object(field.Reference).Person
	}
	if field.Multiple {
		term.Agent, term.Person = term.Agent+", multiple", term.Person+", multiple"
	}
	return term
}

// loosened reports whether a restriction was removed or rewritten. Whether a
// rewritten one is weaker cannot be decided, so it counts.
func loosened(before, after metadata.Expression) bool {
	return before.Source != "" && before.Source != after.Source
}
