package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/value"
)

// dashboardCheck is the check of one dashboard.
type dashboardCheck struct {
	*Context
	widgets []*CompiledWidget
	// objects has each widget's object, or nil where that is not known.
	objects []*metadata.Object
	// filters are the names by which widgets' filterBindings address the dashboard's filters.
	filters nameSet
	// namesInDoubt is true if a filter is named after a field that is wrong.
	namesInDoubt bool
}

// Dashboard checks a dashboard.
func Dashboard(c *Context, dashboard *metadata.Dashboard) *CompiledDashboard {
	d, ids := dashboardCheck{Context: c, filters: nameSet{}}, nameSet{}
	if c.tooMany("widgets", len(dashboard.Widgets)) || c.tooMany("globalFilters", len(dashboard.GlobalFilters)) {
		return &CompiledDashboard{}
	}
	if dashboard.DateRange != nil {
		d.filters[metadata.DateRangeFilter] = true
	}
	for i := range dashboard.GlobalFilters {
		c.declare(problem.Path("globalFilters").Index(i).Key("name"), d.filters, dashboard.GlobalFilters[i].Key(), nil)
	}
	for i := range dashboard.Widgets {
		at, widget := widgetPath(i), &dashboard.Widgets[i]
		c.declare(at.Key("id"), ids, widget.ID, &metadata.Identifier)
		dataset := Need[metadata.Dataset](c, at.Key("dataset"), metadata.TypeDataset, widget.Dataset)
		c.widget(at, widget, dataset)
		object := c.datasetObject(dataset)
		d.objects = append(d.objects, object)
		d.widgets = append(d.widgets, &CompiledWidget{Widget: widget, Where: c.joinedWhere(at.Key("filter"), widget.Filter, object), Bindings: map[string]string{}})
	}
	if period := dashboard.DateRange; period != nil && !c.HasUndecodedKey("dateRange") {
		d.bind("dateRange", metadata.DateRangeFilter, cmp.Or(period.Field, metadata.CreatedAt), dateField, nil)
	}
	for i := 0; i < len(dashboard.GlobalFilters) && !c.Full(); i++ {
		d.globalFilter(problem.Path("globalFilters").Index(i), &dashboard.GlobalFilters[i], ids)
	}
	if !d.namesInDoubt && !dashboard.IsPartial() {
		d.bindingNames()
	}
	if len(c.Errors) == 0 {
		d.comparedPeriods()
	}
	return &CompiledDashboard{Widgets: d.widgets}
}

// groupedCharts draw one mark for each value of a dimension.
var groupedCharts = []metadata.ChartType{"bar", "horizontal-bar", "column", "line", "area", "pie", "donut", "funnel", "treemap", "radar"}

func widgetPath(i int) problem.Path { return problem.Path("widgets").Index(i) }

func (c *Context) widget(at problem.Path, widget *metadata.Widget, dataset *metadata.Dataset) {
	c.tooMany(at.Key("filterBindings"), widget.FilterBindings.Len())
	c.measureList(at.Key("values"), dataset, widget.Values)
	c.dimensionList(at.Key("dimensions"), dataset, widget.Dimensions)
	if dataset == nil {
		return
	}
	if len(widget.Dimensions) == 0 && len(widget.Values) == 1 && slices.Contains(groupedCharts, widget.Type) && !c.HasUndecodedKey(at) {
		c.Warnf(at.Key("dimensions"), "with no dimension there is one number and nothing to draw as a %s; name a dimension, or use the type metric", widget.Type)
	}
	if compare := widget.CompareTo; compare != nil && compare.Dimension != "" {
		at := at.Key("compareTo.dimension")
		if field := c.dimensionField(dataset, c.dimension(at, dataset, compare.Dimension)); field != nil && !dateField.accepts(field) {
			c.Errorf(at, "%s is not a date, so it has no earlier period; name a date dimension", compare.Dimension)
		}
	}
	c.selected(at.Key("options.sortBy"), dataset, widget.Options.SortBy, widget.Dimensions, widget.Values)
	if len(widget.Dimensions) > 0 {
		field := c.dimensionField(dataset, dataset.Dimension(widget.Dimensions[0]))
		for i, stage := range widget.Options.StageOrder {
			if field != nil && field.Kind() == metadata.KindOption {
				c.operand(at.Key("options.stageOrder").Index(i), field, literal(stage))
			}
		}
	}
	chart := widget.ChartConfig
	if chart == nil || c.HasUndecodedKey(at) {
		return
	}
	if chart.XAxis != nil {
		c.selected(at.Key("chartConfig.xAxis.field"), dataset, chart.XAxis.Field, widget.Dimensions, widget.Values)
	}
	for i, axis := range chart.YAxis {
		c.selected(at.Key("chartConfig.yAxis").Index(i).Key("field"), dataset, axis.Field, widget.Dimensions, widget.Values)
	}
	for i, series := range chart.Series {
		c.selected(at.Key("chartConfig.series").Index(i).Key("name"), dataset, series.Name, widget.Values)
	}
}

func (d *dashboardCheck) globalFilter(at problem.Path, global *metadata.GlobalFilter, widgetIDs nameSet) {
	if d.tooMany(at.Key("targetWidgets"), len(global.TargetWidgets)) {
		return
	}
	for i, id := range global.TargetWidgets {
		if !widgetIDs[id] && !widgetIDs[""] && len(d.widgets) > 0 {
			d.unknown(at.Key("targetWidgets").Index(i), "widget", id, maps.Keys(widgetIDs))
		}
	}
	if global.Object != "" {
		d.NeedObject(at.Key("object"), global.Object)
	}
	if global.Field == "" {
		d.Missingf(at.Key("field"), "the filter names no field; give one")
		return
	}
	u := anyField
	switch global.Type {
	case "date":
		u = dateField
	case "number":
		u = numberField
	}
	var fields []*metadata.Field
	if !d.HasUndecodedKey(at.Key("targetWidgets")) {
		fields = d.bind(at, global.Key(), global.Field, u, global.TargetWidgets)
	}
	d.optionsFrom(at.Key("optionsFrom"), global.OptionsFrom, fields)
	errorsBefore := len(d.Errors)
	for _, field := range fields {
		switch {
		case len(d.Errors) > errorsBefore:
		case field.Kind() != metadata.KindAny && dateField.accepts(field):
			d.period(at.Key("defaultValue"), field, literal(global.DefaultValue))
		default:
			d.choices(at.Key("options"), field, global.Options)
			d.operand(at.Key("defaultValue"), field, literal(global.DefaultValue))
		}
	}
}

// optionsFrom checks where a filter on some fields takes its choices from.
func (d *dashboardCheck) optionsFrom(at problem.Path, from *metadata.OptionsFrom, fields []*metadata.Field) {
	if from == nil {
		return
	}
	object := d.NeedTarget(at.Key("object"), from.Object)
	if object != nil && from.ValueField == metadata.ID && len(fields) > 0 && fields[0].Target() != "" && fields[0].Target() != object.Name {
		d.Errorf(at.Key("object"), "the filter is on %s, which points to %s; take the choices from that object", fields[0].Name, fields[0].Target())
		return
	}
	d.NeedField(at.Key("valueField"), object, from.ValueField)
	d.NeedField(at.Key("labelField"), object, from.LabelField)
	d.where(at.Key("filter"), from.Filter, object)
}

// period checks the default of a filter on a date: a preset, a day, or "first..last".
func (d *dashboardCheck) period(at problem.Path, field *metadata.Field, v any) {
	text := value.Text(v)
	presets := slices.DeleteFunc(slices.Clone(metadata.DatePresets), func(preset string) bool { return preset == "custom" })
	if slices.Contains(presets, text) {
		return
	}
	first, last, _ := strings.Cut(text, "..")
	for _, day := range []string{first, last} {
		if _, err := field.Operand(day); err != nil && day != "" && !braced.MatchString(day) {
			d.Errorf(at, `%s is neither a preset, a day nor "first..last"; %s`, problem.Quote(text), problem.Suggest(text, slices.Values(presets)))
			return
		}
	}
}

// bind settles the field that a dashboard's filter applies to in each widget
// among targets, or in all. It returns those fields, each once.
func (d *dashboardCheck) bind(at problem.Path, filterName, fieldName string, u use, targets []string) (fields []*metadata.Field) {
	apply := func(widget *CompiledWidget, field *metadata.Field) {
		if widget.Bindings[filterName] = field.Name; !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	var lacking, redirected []int
	for i, widget := range d.widgets {
		bound, isBound := widget.FilterBindings.Get(filterName)
		object := d.objects[i]
		switch {
		case object == nil || isBound && bound == "":
		case isBound:
			redirected = append(redirected, i)
		case len(targets) > 0 && !slices.Contains(targets, widget.ID), d.misspells(widget, filterName):
		case object.Field(fieldName) == nil || !u.accepts(object.Field(fieldName)):
			lacking = append(lacking, i)
		default:
			apply(widget, object.Field(fieldName))
		}
	}
	if fields == nil && len(lacking) > 0 { // it fits no widget, so the filter is what is wrong
		d.field(at.Key("field"), d.objects[lacking[0]], fieldName, u)
		d.namesInDoubt, lacking = d.namesInDoubt || filterName == fieldName, nil
	}
	for _, i := range lacking {
		d.Missingf(widgetPath(i).Key("filterBindings"), "the dashboard's filter %s is on %s, which does not fit this widget's object %s; name its field for the filter here, or opt out with {%s: false}",
			filterName, fieldName, d.objects[i].Name, problem.Quote(filterName))
	}
	if fields != nil {
		u = like(fields[0])
	}
	for _, i := range redirected {
		bound, _ := d.widgets[i].FilterBindings.Get(filterName)
		if field := d.field(widgetPath(i).Key("filterBindings").Key(filterName), d.objects[i], string(bound), u); field != nil {
			apply(d.widgets[i], field)
		}
	}
	return fields
}

// like is the use of a field in place of another, so that one value can be compared with both.
func like(model *metadata.Field) use {
	switch kind := model.Kind(); {
	case kind == metadata.KindAny || kind == metadata.KindReference && model.Target() == "":
		return anyField
	case kind == metadata.KindDate || kind == metadata.KindDateTime:
		return dateField
	case kind == metadata.KindText || kind == metadata.KindOption:
		return searchField
	}
	return use{"a field " + describeField(model), func(f *metadata.Field) bool {
		return f.Kind() == metadata.KindAny || f.Kind() == model.Kind() && f.Target() == model.Target()
	}}
}

// comparedPeriods warns of a comparison with an earlier period where nothing sets a period.
func (d *dashboardCheck) comparedPeriods() {
	for i, widget := range d.widgets {
		if widget.CompareTo == nil || d.objects[i] == nil || Find[metadata.Dataset](d.Context, metadata.TypeDataset, widget.Dataset).Filter != nil {
			continue
		}
		filtered := slices.Collect(concat(widget.Where.Fields(), maps.Values(widget.Bindings)))
		if !slices.ContainsFunc(filtered, func(name string) bool { return dateField.accepts(d.objects[i].Field(name)) }) {
			d.Warnf(widgetPath(i).Key("compareTo"), "nothing limits the widget to a period, so it shows no comparison; filter it on a date, or give the dashboard a dateRange")
		}
	}
}

// misspells reports whether a widget has a binding that was probably meant for a filter.
func (d *dashboardCheck) misspells(widget *CompiledWidget, filterName string) bool {
	return widget.FilterBindings.Len() > maxListed || slices.ContainsFunc(widget.FilterBindings.Keys(), func(name string) bool {
		return !d.filters[name] && problem.Nearest(name, slices.Values([]string{filterName})) != ""
	})
}

func (d *dashboardCheck) bindingNames() {
	for i, widget := range d.widgets {
		for name, bound := range widget.FilterBindings.All() {
			// Opting out of a date range that is not there is harmless.
			if !d.filters[name] && (name != metadata.DateRangeFilter || bound != "") && !d.Full() {
				d.Errorf(widgetPath(i).Key("filterBindings").Key(name), "the dashboard has no filter %s; %s", problem.Quote(name), problem.Suggest(name, maps.Keys(d.filters)))
			}
		}
	}
}
