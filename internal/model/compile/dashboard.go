package compile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// dashboardCheck is the check of one dashboard.
type dashboardCheck struct {
	datasetRefs
	widgets []*CompiledWidget
	// objects has each widget's object, or nil where that is not known.
	objects []*metadata.Object
	// filters are the names by which widgets' filterBindings address the dashboard's filters.
	filters nameSet
	// misnamed holds the corrected spelling of each widget id that breaks the naming rule.
	misnamed nameSet
	// namesInDoubt is true if a filter takes its name from a field that was reported as wrong.
	namesInDoubt bool
}

// Dashboard checks a dashboard.
func Dashboard(c *Context, dashboard *metadata.Dashboard) *CompiledDashboard {
	d, ids := dashboardCheck{datasetRefs: datasetRefs{c}, filters: nameSet{}, misnamed: nameSet{}}, nameSet{}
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
		c.declare(at.Key("id"), ids, widget.ID, &metadata.MachineName)
		if meant := metadata.Respell(widget.ID); meant != widget.ID {
			d.misnamed[meant] = true
		}
		dataset := Need[metadata.Dataset](c, at.Key("dataset"), metadata.TypeDataset, widget.Dataset)
		d.widget(at, widget, dataset)
		object := d.datasetObject(dataset)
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

func (d *dashboardCheck) widget(at problem.Path, widget *metadata.Widget, dataset *metadata.Dataset) {
	d.tooMany(at.Key("filterBindings"), widget.FilterBindings.Len())
	d.optionKeys(at.Key("options"), widget.Options.Written)
	d.requiresObject(at, widget.RequiresObject)
	d.measureList(at.Key("values"), dataset, widget.Values)
	d.dimensionList(at.Key("dimensions"), dataset, widget.Dimensions)
	if dataset == nil {
		return
	}
	if len(widget.Dimensions) == 0 && len(widget.Values) == 1 && slices.Contains(groupedCharts, widget.Type) && !d.HasUndecodedKey(at) {
		d.Warnf(at.Key("dimensions"), "with no dimension there is one number and nothing to draw as a %s; name a dimension, or use the type metric", widget.Type)
	}
	if compare := widget.CompareTo; compare != nil && compare.Dimension != "" {
		at := at.Key("compareTo.dimension")
		if field := d.dimensionField(dataset, d.dimension(at, dataset, compare.Dimension)); field != nil && !dateField.accepts(field) {
			d.Errorf(at, "%s is not a date, so it has no earlier period; name a date dimension", compare.Dimension)
		}
	}
	d.needShown(at.Key("options.sortBy"), dataset, widget.Options.SortBy, widget.Dimensions, widget.Values)
	if len(widget.Dimensions) > 0 {
		field := d.dimensionField(dataset, dataset.Dimension(widget.Dimensions[0]))
		for i, stage := range widget.Options.StageOrder {
			if field != nil && field.Kind() == metadata.KindOption {
				d.operand(at.Key("options.stageOrder").Index(i), field, literal(stage))
			}
		}
	}
	chart := widget.ChartConfig
	if chart == nil || d.HasUndecodedKey(at) {
		return
	}
	if chart.XAxis != nil {
		d.needShown(at.Key("chartConfig.xAxis.field"), dataset, chart.XAxis.Field, widget.Dimensions, widget.Values)
	}
	for i, axis := range chart.YAxis {
		d.needShown(at.Key("chartConfig.yAxis").Index(i).Key("field"), dataset, axis.Field, widget.Dimensions, widget.Values)
	}
	for i, series := range chart.Series {
		d.needShown(at.Key("chartConfig.series").Index(i).Key("name"), dataset, series.Name, widget.Values)
	}
}

// These keys of a widget's options change its data, or else its look.
var (
	dataOptions = []string{"sortBy", "sortOrder", "limit", "dateGranularity", "stageOrder"}
	lookOptions = []string{"color", "currency", "format", "suffix"}
)

// optionKeys reports keys of a widget's options that look like a misspelt known key. Any other key is allowed.
func (d *dashboardCheck) optionKeys(at problem.Path, keys []string) {
	read := slices.Concat(dataOptions, lookOptions)
	for _, key := range keys[:min(len(keys), maxListed)] {
		meant := problem.Nearest(key, slices.Values(read))
		switch {
		case slices.Contains(keys, meant) || !metadata.IsSlip(problem.Fold(key), meant):
		case slices.Contains(dataOptions, meant) && len(key) >= len(meant)-1: // a much shorter key, such as sort, is no typing error
			d.Errorf(at.Key(key), "unknown key; did you mean %q?", meant)
		default:
			d.Warnf(at.Key(key), "this key has no effect; did you mean %q?", meant)
		}
	}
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
