package console

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/risk"
)

// sheetsOf returns the aspects of a definition that read better as tables than
// as JSON. For one type they are always the same, in the same order.
func sheetsOf(definition any) []sheet {
	switch def := definition.(type) {
	case *metadata.Object:
		return []sheet{fieldSheet(def), validationSheet(def), actionSheet(def.Actions...)}
	case *metadata.View:
		return []sheet{listSheet(def), formSheet(def)}
	case *metadata.Dataset:
		return datasetSheets(def)
	case *metadata.Dashboard:
		return []sheet{widgetSheet(def)}
	case *metadata.Report:
		return []sheet{reportSheet(def)}
	case *metadata.Action:
		return []sheet{actionSheet(def)}
	case *metadata.App:
		return []sheet{menuSheet(def)}
	case *metadata.Permission:
		return []sheet{rightsSheet(def), fieldRuleSheet(def), rowPolicySheet(def)}
	}
	return nil
}

func tick(on bool) string { return cmp.Or(when(on, "✓"), "–") }

func fieldSheet(object *metadata.Object) sheet {
	s := sheet{title: "Fields", columns: []string{"Field", "Label", "Type", "Rules", "Values"}}
	for name, field := range object.Fields.All() {
		s.add(name, string(field.Label), diff.TypeInWords(field), fieldRules(field), fieldValues(field))
	}
	return s
}

func fieldRules(f *metadata.Field) string {
	bound := func(prefix string, n *metadata.Number) string {
		if n == nil {
			return ""
		}
		return prefix + n.String()
	}
	return list(
		when(f.IsRequired(), "required"), prefixed("required when ", f.RequiredWhen.Source), when(f.IsUnique(), "unique"),
		when(f.Readonly, "read-only"), prefixed("read-only when ", f.ReadonlyWhen.Source),
		when(f.Hidden, "hidden"), when(f.Internal, "internal"), when(f.MaskingRule != nil, "masked"),
		prefixed("needs ", list(f.RequiredPermissions...)), bound("at least ", f.Min), bound("at most ", f.Max),
		when(f.Target() != "" && f.OnDelete() == metadata.Cascade, "deleted with its target"), prefixed("renamed from ", f.RenamedFrom),
	)
}

func fieldValues(f *metadata.Field) string {
	summary := ""
	if s := f.SummaryOperations; s != nil {
		summary = fmt.Sprintf("%s of %s.%s", s.Function, s.Object, s.Field)
	}
	return list(
		listOf(f.Options, func(o metadata.Option) string { return o.Value }),
		prefixed("= ", f.Expression.Source), summary, when(f.Type == metadata.FieldAutonumber, f.NumberFormat()),
		prefixed("default ", string(f.DefaultValue)),
	)
}

func validationSheet(object *metadata.Object) sheet {
	s := sheet{title: "Validations", columns: []string{"Rule", "Kind", "Fails when", "Message"}}
	for _, rule := range object.Validations {
		fails := cmp.Or(rule.Condition.Source, prefixed("its nested rule does, chosen by ", rule.When.Source), rule.Field+" does not comply")
		s.add(rule.Name, list(typeName(rule.Type), when(!rule.Active.On(), "inactive"), when(!rule.Refuses(), rule.Severity)), fails, rule.Message)
	}
	return s
}

func actionSheet(actions ...*metadata.Action) sheet {
	s := sheet{title: "Actions", columns: []string{"Action", "Does", "Parameters", "Needs", "What agents are told"}}
	for _, a := range actions {
		s.add(a.Name, a.Kind()+" "+cmp.Or(a.Target, string(a.Patch)),
			listOf(a.Params, func(p metadata.Param) string { return cmp.Or(p.Name, p.Field) }),
			list(a.RequiredPermissions...), cmp.Or(when(a.AI.Exposed, a.AI.Description), "–"))
	}
	return s
}

func listSheet(view *metadata.View) sheet {
	s := sheet{title: "Lists", columns: []string{"List", "Type", "Columns", "Filter", "Sort"}}
	for key, l := range view.Lists() {
		s.add(key, string(l.Kind()),
			listOf(l.Columns, func(c metadata.Column) string { return c.Field }),
			listOf(l.Filter, func(r metadata.FilterRule) string {
				return r.Field + " " + typeName(r.Operator) + prefixed(" ", string(r.Value))
			}),
			listOf(l.Sort.Keys, func(k metadata.SortKey) string { return k.Field + prefixed(" ", k.Order) }))
	}
	return s
}

func formSheet(view *metadata.View) sheet {
	s := sheet{title: "Forms", columns: []string{"Form", "Type", "Fields"}}
	for key, form := range view.Forms() {
		s.add(key, cmp.Or(form.Type, "simple"), listOf(form.AllSections(), func(section metadata.FormSection) string {
			return listOf(section.Fields, func(f metadata.FormField) string { return f.Field })
		}))
	}
	return s
}

func datasetSheets(dataset *metadata.Dataset) []sheet {
	dimensions := sheet{title: "Dimensions", columns: []string{"Dimension", "Label", "Groups by"}}
	for _, d := range dataset.Dimensions {
		dimensions.add(d.Name, string(d.Label), d.Field+prefixed(", by ", string(d.DateGranularity)))
	}
	measures := sheet{title: "Measures", columns: []string{"Measure", "Label", "Computes", "Filter"}}
	for _, m := range dataset.Measures {
		computes := typeName(m.Aggregate) + prefixed(" of ", m.Field)
		if m.Derived != nil {
			computes = m.Derived.Op + " of " + list(m.Derived.Of...)
		}
		measures.add(m.Name, string(m.Label), computes, shownJSON(jsontext.Value(m.Filter)))
	}
	return []sheet{dimensions, measures}
}

func widgetSheet(dashboard *metadata.Dashboard) sheet {
	s := sheet{title: "Widgets", columns: []string{"Widget", "Title", "Type", "Shows", "Filter"}}
	for _, w := range dashboard.Widgets {
		s.add(w.ID, string(w.Title), cmp.Or(string(w.Type), "metric"),
			list(w.Values...)+prefixed(" by ", list(w.Dimensions...))+" from "+w.Dataset, shownJSON(jsontext.Value(w.Filter)))
	}
	return s
}

func reportSheet(report *metadata.Report) sheet {
	s := sheet{title: "Tables", columns: []string{"Table", "Dataset", "Values", "Rows", "Columns", "Filter"}}
	add := func(name string, t metadata.ReportTable) {
		if t.Dataset != "" {
			s.add(name, t.Dataset, list(t.Values...), list(t.Rows...), list(t.Columns...), shownJSON(jsontext.Value(t.RuntimeFilter)))
		}
	}
	add(report.Name, report.ReportTable)
	for _, block := range report.Blocks {
		add(block.Name, block.ReportTable)
	}
	return s
}

func menuSheet(app *metadata.App) sheet {
	s := sheet{title: "Menu", columns: []string{"Entry", "Label", "Opens", "Needs"}}
	var add func(within string, entries []metadata.NavEntry)
	add = func(within string, entries []metadata.NavEntry) {
		for _, e := range entries {
			target := cmp.Or(e.ObjectName+prefixed(".", e.ViewName), e.DashboardName, e.ReportName, e.URL)
			if e.ActionDef != nil {
				target = e.ActionDef.ActionName
			}
			s.add(within+e.ID, string(e.Label), e.Type+prefixed(" ", target), list(e.RequiredPermissions...))
			add(within+e.ID+" › ", e.Children)
		}
	}
	add("", app.Navigation)
	for _, area := range app.Areas {
		add(area.ID+" › ", area.Navigation)
	}
	return s
}

func rightsSheet(set *metadata.Permission) sheet {
	s := sheet{title: "Rights", columns: append([]string{"Object"}, risk.Rights[:]...)}
	for object, grant := range set.Objects.All() {
		cells := []string{object}
		for _, has := range risk.RightsOf(grant) {
			cells = append(cells, tick(has))
		}
		s.add(cells...)
	}
	return s
}

func fieldRuleSheet(set *metadata.Permission) sheet {
	s := sheet{title: "Field rules", columns: []string{"Field", "read", "edit"}}
	for field, grant := range set.Fields.All() {
		s.add(field, tick(grant.Readable.On()), tick(grant.Editable))
	}
	return s
}

func rowPolicySheet(set *metadata.Permission) sheet {
	s := sheet{title: "Row policies", columns: []string{"Policy", "Object", "Applies to", "Reaches rows where", "Accepts writes where"}}
	for _, p := range set.RowLevelSecurity {
		s.add(p.Name, p.Object, list(p.Operation, prefixed("for ", list(p.Positions...)), when(!p.Enabled.On(), "disabled")), p.Using.Source, p.Check.Source)
	}
	return s
}
