package check

import (
	"cmp"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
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

func widgetPath(i int) problem.Path { return problem.Path("widgets").Index(i) }

func (c *Context) widget(at problem.Path, widget *metadata.Widget, dataset *metadata.Dataset) {
	c.tooMany(at.Key("filterBindings"), widget.FilterBindings.Len())
	c.measureList(at.Key("values"), dataset, widget.Values)
	c.dimensionList(at.Key("dimensions"), dataset, widget.Dimensions)
	if dataset == nil {
		return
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
		if !widgetIDs[id] && !widgetIDs[""] {
			d.unknown(at.Key("targetWidgets").Index(i), "widget", id, maps.Keys(widgetIDs))
		}
	}
	if global.Object != "" {
		d.NeedObject(at.Key("object"), global.Object)
	}
	if from := global.OptionsFrom; from != nil {
		object := d.NeedTarget(at.Key("optionsFrom.object"), from.Object)
		d.NeedField(at.Key("optionsFrom.valueField"), object, from.ValueField)
		d.NeedField(at.Key("optionsFrom.labelField"), object, from.LabelField)
		d.where(at.Key("optionsFrom.filter"), from.Filter, object)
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
	field := d.bind(at, global.Key(), global.Field, u, global.TargetWidgets)
	if field == nil || dateField.accepts(field) { // a date filter's values are periods
		return
	}
	d.choices(at.Key("options"), field, global.Options)
	d.operand(at.Key("defaultValue"), field, literal(global.DefaultValue))
}

// bind settles the field that a dashboard's filter applies to in each widget
// among targets, or in all. It returns the first field of the filter's own name.
func (d *dashboardCheck) bind(at problem.Path, filterName, fieldName string, u use, targets []string) (first *metadata.Field) {
	var lacking []int
	for i, widget := range d.widgets {
		bound, isBound := widget.FilterBindings.Get(filterName)
		object := d.objects[i]
		switch {
		case object == nil || isBound && bound == "":
		case isBound:
			d.field(widgetPath(i).Key("filterBindings").Key(filterName), object, string(bound), u)
			widget.Bindings[filterName] = string(bound)
		case len(targets) > 0 && !slices.Contains(targets, widget.ID), d.misspells(widget, filterName):
		case object.Field(fieldName) == nil || !u.accepts(object.Field(fieldName)):
			lacking = append(lacking, i)
		default:
			first = cmp.Or(first, object.Field(fieldName))
			widget.Bindings[filterName] = fieldName
		}
	}
	if first == nil && len(lacking) > 0 { // it fits no widget, so the filter is what is wrong
		d.field(at.Key("field"), d.objects[lacking[0]], fieldName, u)
		d.namesInDoubt = d.namesInDoubt || filterName == fieldName
		return nil
	}
	for _, i := range lacking {
		d.Missingf(widgetPath(i).Key("filterBindings"), "the dashboard's filter %s is on %s, which does not fit this widget's object %s; name its field for the filter here, or opt out with {%s: false}",
			filterName, fieldName, d.objects[i].Name, problem.Quote(filterName))
	}
	return first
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
