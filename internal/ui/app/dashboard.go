package app

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/analytics"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// figureBuilder makes dashboards and reports.
type figureBuilder struct{ *pageRequest }

const (
	// gridColumns is the width of the stylesheet's grid of widgets.
	gridColumns = 12
	// minRefreshSeconds leaves time to use a dashboard's filters, and bounds what an open page costs.
	minRefreshSeconds = 30
)

// dashboard is the data of the template "figures", for a dashboard or a report.
type dashboard struct {
	Title, Description string
	Controls           []control
	ResetURL           string
	Widgets            []widget

	// refreshSeconds is how often the page reloads, or 0.
	refreshSeconds float64
}

// control is a dashboard's filter. From and To hold a date range that is not a preset.
type control struct {
	analytics.Control
	From, To string
	IsRange  bool
}

type widget struct {
	Title, Description string
	Width              int
	Figure             *figure
	Problem            string
	Exports            []button
}

// figuresURL returns the address of a dashboard or report, or "" if the user may read none of its data.
func (v *pageRequest) figuresURL(t metadata.Type, name string) string {
	entry := v.data.Catalog.Get(metadata.Key{Type: t, Name: name})
	if entry == nil || len(entry.Errors) > 0 {
		return ""
	}
	var datasets []string
	switch compiled := entry.Compiled.(type) {
	case *compile.CompiledDashboard:
		for _, w := range compiled.Widgets {
			datasets = append(datasets, w.Dataset)
		}
	case *compile.CompiledReport:
		for _, table := range compiled.Tables {
			datasets = append(datasets, table.Dataset)
		}
	}
	readable := slices.ContainsFunc(datasets, func(name string) bool {
		dataset, _ := v.data.Catalog.Definition(metadata.Key{Type: metadata.TypeDataset, Name: name}).(*metadata.Dataset)
		return dataset != nil && v.rights.Object(dataset.Object).Read
	})
	if !readable && (len(datasets) > 0 || !v.rights.HoldsAny()) {
		return ""
	}
	return v.root + "/" + string(t) + "s/" + name
}

func (v *pageRequest) dashboardPage() (content, error) {
	d, err := figureBuilder{v}.dashboard(v.PathValue("name"))
	if err == nil && d.refreshSeconds > 0 {
		v.W.Header().Set("Refresh", fmt.Sprintf("%.0f", max(d.refreshSeconds, minRefreshSeconds)))
	}
	return content{template: "figures", title: d.Title, body: d}, err
}

func (v *pageRequest) reportPage() (content, error) {
	d, err := figureBuilder{v}.report(v.PathValue("name"))
	return content{template: "figures", title: d.Title, body: d}, err
}

// chosen reads the dashboard's filters from the address.
func (v figureBuilder) chosen() analytics.Chosen {
	chosen := analytics.Chosen{}
	for param := range v.URL.Query() {
		if key, ok := strings.CutPrefix(param, "is."); ok {
			if chosen[key] = v.Form.Get(param); chosen[key] == "custom" && v.Form.Has("from."+key) {
				chosen[key] = v.Form.Get("from."+key) + ".." + v.Form.Get("to."+key)
			}
		}
	}
	return chosen
}

func (v figureBuilder) dashboard(name string) (d dashboard, err error) {
	if v.figuresURL(metadata.TypeDashboard, name) == "" {
		return d, notFound("dashboard")
	}
	def, compiled := lookup[metadata.Dashboard, compile.CompiledDashboard](v.data.Catalog, metadata.TypeDashboard, name)
	d.Title, d.Description, d.refreshSeconds = string(def.Label), string(def.Description), def.RefreshIntervalSeconds
	chosen := v.chosen()
	if len(chosen) > 0 {
		d.ResetURL = v.URL.Path
	}
	controls, err := analytics.Controls(v.data, def, compiled.Widgets, chosen)
	if err != nil {
		return d, err
	}
	for _, c := range controls {
		d.Controls = append(d.Controls, newControl(c))
	}
	widgets, columns := arrange(compiled.Widgets, def.Columns)
	for _, w := range widgets {
		shown := widget{Title: w.Title.Or(words(w.ID)), Description: string(w.Description), Width: widthOf(w, columns)}
		table, err := analytics.Widget(v.data, def, w, chosen)
		if err == nil {
			shown.Figure = newFigure(table, string(cmp.Or(w.Type, "metric")), v.linksFrom(w.Dataset, chosen, "dashboards", name, w.ID))
		} else if shown.Problem, err = v.excuse(err); err != nil {
			return d, err
		}
		d.Widgets = append(d.Widgets, shown)
	}
	return d, nil
}

func newControl(c analytics.Control) control {
	shown := control{Control: c}
	isOffered := c.Value == "" || slices.ContainsFunc(c.Options, func(o analytics.Option) bool { return o.Value == c.Value })
	if from, to, isRange := strings.Cut(c.Value, ".."); c.Type == "date" && isRange {
		shown.From, shown.To, shown.IsRange = from, to, true
	} else if !isOffered {
		shown.Options = append(shown.Options, analytics.Option{Value: c.Value, Label: c.Value})
	}
	return shown
}

// placeOf puts a widget without a layout last.
func placeOf(w *compile.CompiledWidget) metadata.Placement {
	return *cmp.Or(w.Layout, &metadata.Placement{Y: math.MaxFloat64})
}

// arrange returns the widgets in reading order, and the number of columns in the grid that their layout assumes. If
// none is declared, it is inferred from the widgets' positions.
func arrange(widgets []*compile.CompiledWidget, declared int) (ordered []*compile.CompiledWidget, columns float64) {
	ordered = slices.SortedStableFunc(slices.Values(widgets), func(a, b *compile.CompiledWidget) int {
		return cmp.Or(cmp.Compare(placeOf(a).Y, placeOf(b).Y), cmp.Compare(placeOf(a).X, placeOf(b).X))
	})
	columns = float64(declared)
	for _, w := range widgets {
		columns = max(columns, placeOf(w).X+placeOf(w).W)
	}
	if declared == 0 && columns > 4 {
		columns = max(columns, gridColumns)
	}
	return ordered, columns
}

// widthOf is how many of the stylesheet's columns a widget spans.
func widthOf(w *compile.CompiledWidget, columns float64) int {
	switch width := placeOf(w).W; {
	case width > 0:
		return min(max(int(math.Round(width/columns*gridColumns)), 2), gridColumns)
	case len(w.Dimensions) == 0:
		return gridColumns / 4
	}
	return gridColumns / 2
}

// excuse returns the message to show in place of a widget whose query was refused. It passes on any other error.
func (v *pageRequest) excuse(err error) (string, error) {
	if !isRefusal(err) {
		return "", err
	}
	if problem.CodeOf(err) == problem.Forbidden {
		return "You may not see these figures.", nil
	}
	return problem.Public(v.Context(), err).Problems[0].Plain(), nil
}

func (v figureBuilder) report(name string) (d dashboard, err error) {
	if v.figuresURL(metadata.TypeReport, name) == "" {
		return d, notFound("report")
	}
	def, compiled := lookup[metadata.Report, compile.CompiledReport](v.data.Catalog, metadata.TypeReport, name)
	d.Title, d.Description = string(def.Label), string(def.Description)
	for i, block := range compiled.Tables {
		shown := widget{Width: gridColumns}
		if len(def.Blocks) > 0 {
			shown.Title, shown.Description = block.Label, string(def.Blocks[i].Description)
		}
		var links figureLinks
		if def.Drilldown.On() {
			links = v.linksFrom(block.Dataset, nil, "reports", name, strconv.Itoa(i))
		}
		if shown.Figure, err = v.reportFigure(block, links); err != nil {
			if shown.Problem, err = v.excuse(err); err != nil {
				return d, err
			}
		} else {
			shown.Exports = v.tableExports(name, i, block)
		}
		d.Widgets = append(d.Widgets, shown)
	}
	return d, nil
}

// reportFigure is a report's table, under its chart. The chart is a query of its
// own, since figures such as averages cannot be added up from the table's rows.
func (v figureBuilder) reportFigure(block *compile.CompiledTable, links figureLinks) (*figure, error) {
	table, err := analytics.Report(v.data, block)
	if err != nil {
		return nil, err
	}
	f := newFigure(table, "table", links)
	if block.Chart == nil || f.Empty {
		return f, nil
	}
	q := analytics.ReportQuery(block)
	if x := block.Chart.XAxis; x != "" {
		q.Dimensions = []string{x}
	}
	if y := block.Chart.YAxis; y != "" {
		q.Values = []string{y}
	}
	if table, err = analytics.Run(v.data, q); err != nil {
		return nil, err
	}
	drawn := newFigure(table, string(block.Chart.Type), links)
	f.Chart, f.Metrics = drawn.Chart, drawn.Metrics
	return f, nil
}
