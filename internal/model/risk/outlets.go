package risk

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// An outlet is a part of an item that can pass the values it reads to someone else. A flow or an action sends or stores
// them, a default copies them, and a rule reveals something about them by refusing a write.
type outlet struct {
	// at is the outlet's path in its item. Two versions of an outlet behave alike if their definitions are equal.
	at         problem.Path
	definition any
	noun       string
	name       problem.Term
	reach
	// seesSecrets is set for validation rules, field conditions and defaults, which can read a password's value.
	seesSecrets bool
	// tests names the fields that a rule checks, which its expressions need not read. It is nil for an outlet that is
	// not a rule, field condition or unique index.
	tests []string
}

func (o *outlet) term() problem.Term { return problem.Termf("the %s %s", o.noun, o.name) }

// outletsOf returns the outlets of an item.
func outletsOf(c *catalog.Catalog, key metadata.Key) []*outlet {
	type outlets metadata.Key
	return catalog.Memo(c, outlets(key), func() []*outlet {
		entry := c.Get(key)
		if entry == nil {
			return nil
		}
		switch compiled := entry.Compiled.(type) {
		case *compile.CompiledObject:
			return objectOutlets(c, key.Name, compiled)
		case *compile.CompiledView:
			return slices.Concat(listOutlets(c, key.Name, compiled.Lists), formOutlets(c, key.Name, compiled.Forms))
		case *compile.CompiledAction:
			return []*outlet{actionOutlet(c, "", compiled)}
		}
		if c.Flow(key.Name) == nil || key.Type != metadata.TypeFlow {
			return nil
		}
		return []*outlet{{definition: entry.Raw, noun: "flow", name: named(key.Name, entry.Label()), reach: reachThrough(c, key.Name)}}
	})
}

func objectOutlets(c *catalog.Catalog, object string, compiled *compile.CompiledObject) (outlets []*outlet) {
	for name, field := range c.Object(object).Def.Fields.All() {
		if f := compiled.Fields[name]; f != nil {
			outlets = append(outlets, fieldOutlets(c, object, problem.Path("fields").Key(name), fieldTerm(field), f)...)
		}
	}
	for _, rule := range compiled.Rules {
		outlets = append(outlets, &outlet{
			at: problem.Path("validations").Key(rule.Name), definition: rule.Validation, noun: "validation", name: named(rule.Name, rule.Label),
			reach: reach{reads: ruleReads(c, object, rule)}, seesSecrets: true, tests: testedBy(rule),
		})
	}
	if lock := compiled.LockedWhen; lock != nil {
		outlets = append(outlets, &outlet{
			at: lockPath, definition: lock.Source(), noun: "lock on", name: named(object, c.Object(object).Def.Label), reach: reach{reads: readsOf(c, object, lock)}, tests: []string{},
		})
	}
	for _, index := range c.Object(object).Def.Indexes {
		if index.Unique.On() && len(index.Fields) > 1 {
			fields := strings.Join(index.Fields, ", ")
			o := &outlet{at: problem.Path("indexes").Key(fields), definition: fields, noun: "unique index", name: named(cmp.Or(index.Name, fields), ""), tests: index.Fields}
			for _, field := range index.Fields {
				o.reads = append(o.reads, expr.Read{Object: object, Field: field})
			}
			outlets = append(outlets, o)
		}
	}
	for _, action := range compiled.Actions {
		outlets = append(outlets, actionOutlet(c, problem.Path("actions").Key(action.Name), action))
	}
	return append(outlets, listOutlets(c, object, compiled.Lists)...)
}

func fieldOutlets(c *catalog.Catalog, object string, at problem.Path, name problem.Term, field *compile.CompiledField) (outlets []*outlet) {
	add := func(at problem.Path, noun string, program *expr.Program, tests ...string) {
		if program != nil {
			outlets = append(outlets, &outlet{
				at: at, definition: program.Source(), noun: noun, name: name, reach: reach{reads: readsOf(c, object, program)}, seesSecrets: true, tests: tests,
			})
		}
	}
	add(at.Key("defaultValue"), "default of", orZero(field.Default).Program)
	add(at.Key("requiredWhen"), "condition for requiring", field.RequiredWhen, field.Name)
	add(at.Key("readonlyWhen"), "condition for locking", field.ReadonlyWhen, field.Name)
	for _, option := range field.Options {
		add(at.Key("options").Key(option.Value), "condition on an option of", field.OptionVisibleWhen[option.Value], field.Name)
	}
	return outlets
}

// ruleReads returns the fields that a rule reads. The field that it tests, as a format rule does, counts only if it is
// computed: otherwise the rule sees only the value that the writer supplied.
func ruleReads(c *catalog.Catalog, object string, rule *compile.Rule) []expr.Read {
	if rule == nil {
		return nil
	}
	reads := slices.Concat(readsOf(c, object, rule.Test), ruleReads(c, object, rule.IfTrue), ruleReads(c, object, rule.IfFalse))
	if tested := (expr.Read{Object: object, Field: rule.Field}); orZero(fieldOf(c, tested)).IsComputed() {
		reads = append(reads, tested)
	}
	return reads
}

func testedBy(rule *compile.Rule) []string {
	if rule == nil {
		return nil
	}
	return slices.Concat([]string{rule.Field}, testedBy(rule.IfTrue), testedBy(rule.IfFalse))
}

func programsOf(values []*compile.Value) (programs []*expr.Program) {
	for _, v := range values {
		programs = append(programs, orZero(v).Program)
	}
	return programs
}

func actionOutlet(c *catalog.Catalog, at problem.Path, action *compile.CompiledAction) *outlet {
	o := &outlet{at: at, definition: behaviour(*action.Action), noun: "action", name: named(action.Name, action.Label)}
	o.addAction(c, action)
	return o
}

// actionReads returns what an action reads before it writes, starts a flow or opens a link.
func actionReads(c *catalog.Catalog, action *compile.CompiledAction) []expr.Read {
	programs := append(programsOf(action.Writes), action.VisibleWhen, action.DisabledWhen)
	reads := []expr.Read{{Object: action.ObjectName, Field: cmp.Or(action.RecordIDField, metadata.ID)}}
	for _, input := range action.Inputs {
		programs = append(programs, orZero(input.Default).Program, input.VisibleWhen)
		// An update action only offers the field's current value for editing, which exposes nothing.
		if input.FromRow != "" && action.Kind() != metadata.ActionUpdate {
			reads = append(reads, expr.Read{Object: action.ObjectName, Field: input.FromRow})
		}
	}
	return append(reads, readsOf(c, action.ObjectName, programs...)...)
}

func listOutlets(c *catalog.Catalog, object string, lists map[string]*compile.CompiledList) (outlets []*outlet) {
	for key, list := range lists {
		for _, bulk := range orZero(list).Bulk {
			outlets = append(outlets, &outlet{
				at: problem.Path("listViews").Key(key).Key("bulkActionDefs").Key(bulk.Name), definition: bulk.BulkAction, noun: "bulk action", name: named(bulk.Name, bulk.Label),
				reach: reach{reads: readsOf(c, object, append(programsOf(bulk.Writes), bulk.VisibleWhen)...)},
			})
		}
	}
	return byPlace(outlets)
}

func formOutlets(c *catalog.Catalog, object string, forms map[string]*compile.CompiledForm) (outlets []*outlet) {
	for key, form := range forms {
		if form != nil && len(form.Initial) > 0 {
			outlets = append(outlets, &outlet{
				at: problem.Path("formViews").Key(key).Key("defaults"), definition: form.Defaults, noun: "form", name: named(key, ""),
				reach: reach{reads: readsOf(c, object, programsOf(form.Initial)...)},
			})
		}
	}
	return byPlace(outlets)
}

func byPlace(outlets []*outlet) []*outlet {
	slices.SortStableFunc(outlets, func(a, b *outlet) int { return cmp.Compare(a.at, b.at) })
	return outlets
}
