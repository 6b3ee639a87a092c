package compile

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// listCheck checks a list, which belongs to a view or is embedded in an object.
type listCheck struct{ *Context }

// View checks a view.
func View(c *Context, view *metadata.View) *CompiledView {
	compiled := &CompiledView{Lists: map[string]*CompiledList{}, Forms: map[string]*CompiledForm{}}
	if view.List == nil && view.Form == nil && view.ListViews.Len() == 0 && view.FormViews.Len() == 0 {
		c.Missingf("list", `the view is empty; give list, form, listViews or formViews, such as {"list": {"columns": ["name"]}}`)
	}
	if c.tooMany("listViews", view.ListViews.Len()) || c.tooMany("formViews", view.FormViews.Len()) {
		return compiled
	}
	object := viewObject(c, view)
	if view.List != nil {
		compiled.Lists[metadata.DefaultListKey] = listCheck{c}.compile("list", view.List, object)
	}
	if view.Form != nil {
		compiled.Forms[metadata.DefaultFormKey] = formCheck{c}.compile("form", view.Form, object)
	}
	for key, list := range view.ListViews.All() {
		at := problem.Path("listViews").Key(key)
		if compiled.Lists[key] != nil {
			c.Errorf(at, "this key addresses the view's list; choose another")
		}
		compiled.Lists[key] = listCheck{c}.compile(at, list, object)
	}
	for key, form := range view.FormViews.All() {
		at := problem.Path("formViews").Key(key)
		if compiled.Forms[key] != nil {
			c.Errorf(at, "this key addresses the view's form; choose another")
		}
		compiled.Forms[key] = formCheck{c}.compile(at, form, object)
	}
	return compiled
}

// viewObject returns a view's object. If there is no such object, the error is put at the first key that names it.
func viewObject(c *Context, view *metadata.View) *metadata.Object {
	if view.Object == "" && !c.Exists(metadata.TypeObject, view.Name) {
		if view.List != nil && view.List.Data != nil {
			return c.objectNamedLike(view.Name, "view", "list.data.object", view.List.Data.Object)
		}
		if view.Form != nil && view.Form.Data != nil {
			return c.objectNamedLike(view.Name, "view", "form.data.object", view.Form.Data.Object)
		}
	}
	return c.objectNamedLike(view.Name, "view", "object", view.Object)
}

// source returns the object whose fields a list or form names: nil if its data is from elsewhere.
func (c *Context) source(at problem.Path, data *metadata.DataSource, object *metadata.Object) *metadata.Object {
	switch {
	case data == nil || data.Provider == "":
	case data.Provider != "object":
		c.Unsupportedf(at.Key("provider"), "the provider %s is not supported; keep the rows in an object, and use the provider object", data.Provider)
		return nil
	case object != nil && data.Object != "" && data.Object != object.Name:
		return c.objectNamedLike(object.Name, "view", at.Key("object"), data.Object)
	}
	return object
}

func (c listCheck) compile(at problem.Path, list *metadata.ListView, object *metadata.Object) *CompiledList {
	compiled := &CompiledList{ListView: list}
	object = c.source(at.Key("data"), list.Data, object)
	c.listType(at, list)
	if list.Chart != nil {
		dataset := Need[metadata.Dataset](c.Context, at.Key("chart.dataset"), metadata.TypeDataset, list.Chart.Dataset)
		refs := datasetRefs(c)
		refs.dimensionList(at.Key("chart.dimensions"), dataset, list.Chart.Dimensions)
		refs.measureList(at.Key("chart.values"), dataset, list.Chart.Values)
		if other := refs.datasetObject(dataset); other != nil && object != nil && other.Name != object.Name && len(list.Filter) > 0 {
			c.Errorf(at.Key("filter"), "the chart counts %s records, which a filter on %s cannot select; use a dataset of %[2]s, or filter in the dataset", other.Name, object.Name)
		}
	}
	if object == nil {
		return compiled
	}
	compiled.Where = c.viewFilter(at.Key("filter"), list.Filter, object)
	for i := range list.Columns {
		c.column(at.Key("columns").Index(i), &list.Columns[i], object)
	}
	c.sort(at.Key("sort"), list.Sort, object)
	for i, group := range list.Grouping.Fields {
		c.field(at.Key("grouping.fields").Index(i).Key("field"), object, group.Field, plainField)
	}
	c.fieldList(at.Key("searchableFields"), object, list.SearchableFields, searchField)
	c.listBlocks(at, list, object)
	c.listActions(at, list, object)
	names := nameSet{}
	for i := range list.BulkActionDefs {
		at, bulk := at.Key("bulkActionDefs").Index(i), &list.BulkActionDefs[i]
		c.declare(at.Key("name"), names, bulk.Name, nil)
		compiled.Bulk = append(compiled.Bulk, c.bulkAction(at, bulk, object))
	}
	c.listDisplay(at, &list.ListDisplay, object)
	return compiled
}

func (c listCheck) listType(at problem.Path, list *metadata.ListView) {
	kind := list.Kind()
	lacksBlock := map[metadata.ListType]bool{
		"kanban": list.Kanban == nil, "calendar": list.Calendar == nil, "timeline": list.Timeline == nil,
		"gantt": list.Gantt == nil, "chart": list.Chart == nil,
	}
	switch {
	case kind == "page":
		c.Unsupportedf(at.Key("type"), "lists of type page are not supported; use grid, kanban, gallery, calendar or chart")
	case lacksBlock[kind]:
		c.Missingf(at.Key(string(kind)), "a list of type %s needs the block of that name%s", kind, problem.ForAgents("; see describe_type for its keys"))
	case !slices.Contains(metadata.DrawnListTypes, kind):
		c.Warnf(at.Key("type"), "the console does not draw a %s, and shows this list as a grid; the definition is kept as written", kind)
	}
}

func (c listCheck) column(at problem.Path, column *metadata.Column, object *metadata.Object) {
	if c.fieldAtPath(fieldPath(at, column.IsBare), object, column.Field, anyField) == nil {
		return
	}
	totalled := anyField
	switch column.Summary.Type {
	case "sum", "avg":
		totalled = numberField
	case "min", "max":
		totalled = orderedField
	}
	switch {
	case column.Summary.Field != "":
		c.field(at.Key("summary.field"), object, column.Summary.Field, totalled)
	case column.Summary.Type != "" && column.Summary.Type != "none":
		c.field(at.Key("summary"), object, column.Field, totalled)
	}
	if column.Prefix != nil {
		c.NeedField(at.Key("prefix.field"), object, column.Prefix.Field)
	}
	if column.Action != "" {
		c.action(at.Key("action"), object, column.Action)
	}
}

func (c listCheck) sort(at problem.Path, sort metadata.Sort, object *metadata.Object) {
	for i, key := range sort.Keys {
		at := at
		if !sort.IsText {
			at = at.Index(i).Key("field")
		}
		if field := c.field(at, object, key.Field, plainField); field != nil && !field.Sortable.On() {
			c.Errorf(at, "%s is declared as not sortable; sort by another field", field.Name)
		}
		if key.Order != "" && key.Order != "asc" && key.Order != "desc" {
			c.Errorf(at, "%s is not an order; use asc or desc", problem.Quote(key.Order))
		}
	}
}

func (c listCheck) listDisplay(at problem.Path, display *metadata.ListDisplay, object *metadata.Object) {
	c.fieldList(at.Key("hiddenFields"), object, display.HiddenFields, anyField)
	c.fieldList(at.Key("fieldOrder"), object, display.FieldOrder, anyField)
	c.fieldList(at.Key("filterableFields"), object, display.FilterableFields, anyField)
	c.tabs(at.Key("tabs"), display.Tabs, object)
	c.tabs(at.Key("userFilters.tabs"), display.UserFilters.Tabs, object)
	for i, offered := range display.UserFilters.Fields {
		at := at.Key("userFilters.fields").Index(i)
		field := c.NeedField(at.Key("field"), object, offered.Field)
		c.choices(at.Key("options"), field, offered.Options)
		for j, preset := range offered.DefaultValues {
			c.operand(at.Key("defaultValues").Index(j), field, literal(preset))
		}
	}
	if colors := display.RowColor; colors != nil {
		if field := c.NeedField(at.Key("rowColor.field"), object, colors.Field); field != nil && field.Kind() == metadata.KindOption {
			for _, option := range colors.Colors.Keys() {
				c.operand(at.Key("rowColor.colors").Key(option), field, option)
			}
		}
	}
	for i, format := range display.ConditionalFormatting {
		c.predicate(at.Key("conditionalFormatting").Index(i).Key("condition"), format.Condition, object)
	}
	if form := display.AddRecord.FormView; form != "" {
		c.formKey(at.Key("addRecord.formView"), object, form)
	}
}

func (c listCheck) tabs(at problem.Path, tabs []metadata.ListTab, object *metadata.Object) {
	names := nameSet{}
	for i, tab := range tabs {
		c.declare(at.Index(i).Key("name"), names, tab.Name, nil)
		c.viewFilter(at.Index(i).Key("filter"), tab.Filter, object)
		if tab.View != "" {
			c.listKey(at.Index(i).Key("view"), object, tab.View)
		}
	}
}
