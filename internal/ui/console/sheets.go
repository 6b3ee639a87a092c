package console

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/model/risk"
)

// sheetsOf returns the parts of a definition that read better as tables than as JSON. Items of one type always get the
// same sheets in the same order, so two versions can be compared by index.
func sheetsOf(c *catalog.Catalog, key metadata.Key) []sheet {
	own := plain.Subject{Catalog: c, Object: key.Name}
	switch def := c.Definition(key).(type) {
	case *metadata.Object:
		return []sheet{fieldSheet(own, def), validationSheet(own, def), actionSheet(c, def.Actions...)}
	case *metadata.View:
		return []sheet{listSheet(own, def), formSheet(own, def)}
	case *metadata.Dataset:
		return datasetSheets(plain.Subject{Catalog: c, Object: def.Object}, def)
	case *metadata.Dashboard:
		return []sheet{widgetSheet(c, def)}
	case *metadata.Report:
		return []sheet{reportSheet(c, def)}
	case *metadata.Action:
		return []sheet{actionSheet(c, def)}
	case *metadata.App:
		return []sheet{menuSheet(c, def)}
	case *metadata.Permission:
		return []sheet{rightsSheet(c, def), fieldRuleSheet(c, def), rowPolicySheet(c, def)}
	}
	return nil
}

func text(words string) cell { return cell{words: words} }

// named is a label with its name beneath.
func named[S ~string](label S, name string) cell {
	return cell{cmp.Or(string(label), plain.Name(name)), name}
}

// namedItem is the label of another item with its name beneath.
func namedItem(c *catalog.Catalog, t metadata.Type, name string) cell {
	return cell{nameOf(metadata.Key{Type: t, Name: name}, c).Label, name}
}

func tick(on bool) cell { return text(cmp.Or(when(on, "✓"), "–")) }

func fieldSheet(own plain.Subject, object *metadata.Object) sheet {
	s := sheet{title: "Fields", columns: []string{"Field", "Type", "Rules", "Values"}}
	for name, field := range object.Fields.All() {
		kind := text(typeName(field.Type) + when(field.Multiple, ", multiple"))
		if field.Reference != "" {
			kind = cell{typeName(field.Type) + " to " + plain.Item(own.Catalog, metadata.TypeObject, field.Reference) + when(field.Multiple, ", multiple"), field.Reference}
		}
		s.add(named(field.Label, name), kind, fieldRules(own, field), fieldValues(own, field))
	}
	return s
}

// condition returns the prefix and the condition in words, or "" if there is no condition.
func condition(own plain.Subject, prefix string, e metadata.Expression) string {
	if e.Source == "" {
		return ""
	}
	return prefix + own.Condition(e.Source)
}

func fieldRules(own plain.Subject, f *metadata.Field) cell {
	bound := func(prefix string, n *metadata.Number) string {
		if n == nil {
			return ""
		}
		return prefix + n.String()
	}
	return cell{list(
		when(f.IsRequired(), "required"), condition(own, "required when ", f.RequiredWhen), when(f.IsUnique(), "unique"),
		when(f.Readonly, "read-only"), condition(own, "read-only when ", f.ReadonlyWhen),
		when(f.Hidden, "hidden"), when(f.Internal, "internal"), when(f.MaskingRule != nil, "masked"),
		prefixed("needs ", list(f.RequiredPermissions...)), bound("at least ", f.Min), bound("at most ", f.Max),
		when(f.Target() != "" && f.OnDelete() == metadata.Cascade, "deleted with its target"),
	), list(f.RequiredWhen.Source, f.ReadonlyWhen.Source)}
}

func fieldValues(own plain.Subject, f *metadata.Field) cell {
	var summary, counted string
	if s := f.SummaryOperations; s != nil {
		details := plain.Subject{Catalog: own.Catalog, Object: s.Object}
		summary = fmt.Sprintf("%s of %s%s", s.Function, when(s.Function != "count", details.Field(s.Field)+" in "), plain.Several(own.Catalog, s.Object))
		counted = prefixed("where ", shownJSON(jsontext.Value(s.Filter)))
	}
	initial := string(f.DefaultValue)
	if option := f.Option(strings.Trim(initial, `"`)); option != nil {
		initial = option.Label.Or(option.Value)
	}
	return cell{
		list(listOf(f.Options, func(o metadata.Option) string { return o.Label.Or(o.Value) }), summary,
			when(f.Type == metadata.FieldAutonumber, f.NumberFormat()), prefixed("default ", initial)),
		list(listOf(f.Options, func(o metadata.Option) string { return o.Value }), prefixed("= ", f.Expression.Source), counted),
	}
}

func validationSheet(own plain.Subject, object *metadata.Object) sheet {
	s := sheet{title: "Rules", columns: []string{"Rule", "Fails when", "Then", "Message"}}
	for _, rule := range object.Validations {
		source := cmp.Or(rule.Condition.Source, rule.When.Source)
		fails := cell{own.Fails(rule.Type, rule.Condition.Source, rule.When.Source, rule.Field), source}
		if fails.words == plain.Code(source) {
			fails.words = ""
		}
		s.add(named(rule.Label, rule.Name), fails, text(cmp.Or(when(!rule.Active.On(), "nothing: inactive"), when(rule.Refuses(), "refuses"), "warns")), text(rule.Message))
	}
	if source := object.LockedWhen.Source; source != "" {
		s.add(named("Lock", "lockedWhen"), cell{own.Condition(source), source}, text("refuses changes"), text("Only the system can change or delete the record and its details."))
	}
	return s
}

func actionSheet(c *catalog.Catalog, actions ...*metadata.Action) sheet {
	s := sheet{title: "Actions", columns: []string{"Action", "Does", "Parameters", "Needs", "What agents are told"}}
	for _, a := range actions {
		does := cell{a.Kind(), cmp.Or(a.Target, string(a.Patch))}
		if a.Kind() == metadata.ActionFlow {
			does.words = "starts the flow " + plain.Item(c, metadata.TypeFlow, a.Target)
		}
		s.add(named(a.Label, a.Name), does, text(listOf(a.Params, func(p metadata.Param) string { return p.Label.Or(plain.Name(cmp.Or(p.Name, p.Field))) })),
			text(list(a.RequiredPermissions...)), text(cmp.Or(when(a.AI.Exposed, a.AI.Description), "–")))
	}
	return s
}

func listSheet(own plain.Subject, view *metadata.View) sheet {
	s := sheet{title: "Lists", columns: []string{"List", "Type", "Columns", "Filter", "Sort"}}
	for key, l := range view.Lists() {
		s.add(named(l.Label, key), text(string(l.Kind())),
			text(listOf(l.Columns, func(c metadata.Column) string { return own.Field(c.Field) })),
			text(listOf(l.Filter, func(r metadata.FilterRule) string {
				return own.Field(r.Field) + " " + typeName(r.Operator) + prefixed(" ", operand(own, r))
			})),
			text(listOf(l.Sort.Keys, func(k metadata.SortKey) string { return own.Field(k.Field) + prefixed(" ", k.Order) })))
	}
	return s
}

func operand(own plain.Subject, rule metadata.FilterRule) string {
	if v, err := value.Decode(rule.Value); err == nil && v != nil {
		return own.Value(rule.Field, v)
	}
	return ""
}

func formSheet(own plain.Subject, view *metadata.View) sheet {
	s := sheet{title: "Forms", columns: []string{"Form", "Type", "Fields"}}
	for key, form := range view.Forms() {
		s.add(named("", key), text(cmp.Or(form.Type, "simple")), text(listOf(form.AllSections(), func(section metadata.FormSection) string {
			return listOf(section.Fields, func(f metadata.FormField) string { return own.Field(f.Field) })
		})))
	}
	return s
}

func filterCell(filter []byte) cell { return cell{code: shownJSON(jsontext.Value(filter))} }

func datasetSheets(own plain.Subject, dataset *metadata.Dataset) []sheet {
	dimensions := sheet{title: "Dimensions", columns: []string{"Dimension", "Groups by"}}
	for _, d := range dataset.Dimensions {
		dimensions.add(named(d.Label, d.Name), text(own.Field(d.Field)+prefixed(", by ", string(d.DateGranularity))))
	}
	measures := sheet{title: "Measures", columns: []string{"Measure", "Computes", "Filter"}}
	for _, m := range dataset.Measures {
		computes := typeName(m.Aggregate) + when(m.Field != "", " of "+own.Field(m.Field))
		if m.Derived != nil {
			computes = m.Derived.Op + " of " + listOf(m.Derived.Of, plain.Name)
		}
		measures.add(named(m.Label, m.Name), text(computes), filterCell(m.Filter))
	}
	return []sheet{dimensions, measures}
}

func widgetSheet(c *catalog.Catalog, dashboard *metadata.Dashboard) sheet {
	s := sheet{title: "Widgets", columns: []string{"Widget", "Type", "Shows", "From", "Filter"}}
	for _, w := range dashboard.Widgets {
		s.add(named(w.Title, w.ID), text(cmp.Or(string(w.Type), "metric")),
			text(listOf(w.Values, plain.Name)+prefixed(" by ", listOf(w.Dimensions, plain.Name))), namedItem(c, metadata.TypeDataset, w.Dataset), filterCell(w.Filter))
	}
	return s
}

func reportSheet(c *catalog.Catalog, report *metadata.Report) sheet {
	s := sheet{title: "Tables", columns: []string{"Table", "Dataset", "Values", "Rows", "Columns", "Filter"}}
	add := func(name cell, t metadata.ReportTable) {
		if t.Dataset != "" {
			s.add(name, namedItem(c, metadata.TypeDataset, t.Dataset), text(listOf(t.Values, plain.Name)), text(listOf(t.Rows, plain.Name)),
				text(listOf(t.Columns, plain.Name)), filterCell(t.RuntimeFilter))
		}
	}
	add(named(report.Label, report.Name), report.ReportTable)
	for _, block := range report.Blocks {
		add(named(block.Label, block.Name), block.ReportTable)
	}
	return s
}

func menuSheet(c *catalog.Catalog, app *metadata.App) sheet {
	s := sheet{title: "Menu", columns: []string{"Entry", "Opens", "Needs"}}
	var add func(within string, entries []metadata.NavEntry)
	add = func(within string, entries []metadata.NavEntry) {
		for _, e := range entries {
			opens := cell{e.Type, cmp.Or(e.ObjectName+prefixed(".", e.ViewName), e.DashboardName, e.ReportName, e.URL)}
			if e.ActionDef != nil {
				opens.code = e.ActionDef.ActionName
			} else if e.ObjectName != "" {
				opens.words = plain.Several(c, e.ObjectName)
			}
			s.add(cell{e.Label.Or(plain.Name(e.ID)), within + e.ID}, opens, text(list(e.RequiredPermissions...)))
			add(within+e.ID+" › ", e.Children)
		}
	}
	add("", app.Navigation)
	for _, area := range app.Areas {
		add(area.ID+" › ", area.Navigation)
	}
	return s
}

// grantedOn names the object of a grant or policy.
func grantedOn(c *catalog.Catalog, object string) cell {
	if object == "*" {
		return cell{"All objects", object}
	}
	return namedItem(c, metadata.TypeObject, object)
}

func rightsSheet(c *catalog.Catalog, set *metadata.Permission) sheet {
	s := sheet{title: "Rights", columns: append([]string{"Object"}, risk.Rights[:]...)}
	for object, grant := range set.Objects.All() {
		var cells []cell
		for _, has := range risk.RightsOf(grant) {
			cells = append(cells, tick(has))
		}
		s.add(grantedOn(c, object), cells...)
	}
	return s
}

func fieldRuleSheet(c *catalog.Catalog, set *metadata.Permission) sheet {
	s := sheet{title: "Field rules", columns: []string{"Field", "read", "edit"}}
	for name, grant := range set.Fields.All() {
		object, field, _ := strings.Cut(name, ".")
		label := plain.Subject{Catalog: c, Object: object}.Field(field) + " of " + plain.Item(c, metadata.TypeObject, object)
		s.add(cell{label, name}, tick(grant.Readable.On()), tick(grant.Editable))
	}
	return s
}

func rowPolicySheet(c *catalog.Catalog, set *metadata.Permission) sheet {
	s := sheet{title: "Row policies", columns: []string{"Policy", "Object", "Applies to", "Reaches rows where", "Accepts writes where"}}
	for _, p := range set.RowLevelSecurity {
		s.add(named(p.Label, p.Name), grantedOn(c, p.Object), text(list(p.Operation, prefixed("for ", list(p.Positions...)), when(!p.Enabled.On(), "disabled"))),
			cell{code: p.Using.Source}, cell{code: p.Check.Source})
	}
	return s
}
