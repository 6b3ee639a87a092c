package app

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/analytics"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// A figure links to a list whose address names the figure rather than a filter, since no address could spell every
// filter that a dataset may have.
const (
	// figureParam is the page and its part, as in dashboards/sales/by_stage.
	figureParam = "figure"
	// measureParam names the measure. keyPrefix is followed by a dimension, whose key is given as JSON, and
	// chosenPrefix by one of a dashboard's filters.
	measureParam = figureParam + ".measure"
	keyPrefix    = figureParam + ".at."
	chosenPrefix = figureParam + ".is."
)

// figureLinks makes the addresses of the records behind one table's figures. Its zero value makes none.
type figureLinks struct {
	list  string
	query url.Values
}

// linksFrom returns the links for a part of a page, which shows a dataset.
func (v *pageRequest) linksFrom(dataset string, chosen analytics.Chosen, place ...string) figureLinks {
	def, _ := lookup[metadata.Dataset, compile.CompiledDataset](v.data.Catalog, metadata.TypeDataset, dataset)
	if def == nil || !v.object(def.Object).offers("list") {
		return figureLinks{}
	}
	links := figureLinks{v.object(def.Object).URL, url.Values{figureParam: {strings.Join(place, "/")}}}
	for key, text := range chosen {
		links.query.Set(chosenPrefix+key, text)
	}
	return links
}

// to returns the address for a measure of the group that has keys in the first dimensions, or "" if there is none.
func (l figureLinks) to(dimensions []analytics.Column, keys []any, measure analytics.Column) string {
	if l.list == "" {
		return ""
	}
	query := maps.Clone(l.query)
	query.Set(measureParam, measure.Name)
	for i, key := range keys {
		if !analytics.Selectable(key) {
			return ""
		}
		query.Set(keyPrefix+dimensions[i].Name, string(value.AppendJSON(nil, key)))
	}
	return l.list + "?" + query.Encode()
}

// origin is the figure whose records a list shows.
type origin struct {
	Title, URL string
	Group      []string
}

// shownList returns the list that the address names. For a figure's records, that is the object's own list with the
// figure's filter in place of its own.
func (v *pageRequest) shownList(o *object) (list, error) {
	l, err := o.list(v.Form.Get("view"))
	if err != nil || !v.Form.Has(figureParam) {
		return l, err
	}
	keys, chosen := map[string]any{}, analytics.Chosen{}
	for param := range v.Form {
		if name, ok := strings.CutPrefix(param, chosenPrefix); ok {
			chosen[name] = v.Form.Get(param)
		} else if name, ok := strings.CutPrefix(param, keyPrefix); ok {
			if keys[name], err = value.Decode([]byte(v.Form.Get(param))); err != nil {
				return l, notFound("figure")
			}
		}
	}
	q, from, err := v.figureQuery(v.Form.Get(figureParam), chosen)
	if err != nil {
		return l, err
	}
	source, err := analytics.Behind(v.data, q, keys, v.Form.Get(measureParam))
	if err != nil {
		return l, err
	} else if source.Object != o.Name {
		return l, notFound("figure")
	}
	compiled, def := *l.CompiledList, *l.ListView
	def.Type, def.Tabs, def.UserFilters.Tabs, def.Appearance.AllowedVisualizations = "grid", nil, nil, nil
	compiled.ListView, compiled.Where, from.Group = &def, source.Where, source.Group
	return list{Key: l.Key, CompiledList: &compiled, origin: &from}, nil
}

// figureQuery returns the query of the part of a page that a figure's address names.
func (v *pageRequest) figureQuery(place string, chosen analytics.Chosen) (q analytics.Query, from origin, err error) {
	kind, rest, _ := strings.Cut(place, "/")
	name, part, _ := strings.Cut(rest, "/")
	switch kind {
	case "dashboards":
		if from.URL = v.figuresURL(metadata.TypeDashboard, name); from.URL == "" {
			break
		}
		def, compiled := lookup[metadata.Dashboard, compile.CompiledDashboard](v.data.Catalog, metadata.TypeDashboard, name)
		if at := slices.IndexFunc(compiled.Widgets, func(w *compile.CompiledWidget) bool { return w.ID == part }); at >= 0 {
			for key, text := range chosen {
				from.URL = withParam(from.URL, "is."+key, text)
			}
			from.Title = compiled.Widgets[at].Title.Or(words(part))
			q, err = analytics.WidgetQuery(v.data, def, compiled.Widgets[at], chosen)
			return q, from, err
		}
	case "reports":
		if from.URL = v.figuresURL(metadata.TypeReport, name); from.URL == "" {
			break
		}
		def, compiled := lookup[metadata.Report, compile.CompiledReport](v.data.Catalog, metadata.TypeReport, name)
		if at, err := strconv.Atoi(part); err == nil && at >= 0 && at < len(compiled.Tables) {
			from.Title = string(def.Label)
			return analytics.ReportQuery(compiled.Tables[at]), from, nil
		}
	case "objects":
		if o := v.object(name); o.offers("list") {
			if l, err := o.list(part); err == nil && l.Chart != nil {
				return analytics.ChartQuery(l.CompiledList), origin{Title: l.label(), URL: address(o.URL, "view", l.Key, "as", "chart")}, nil
			}
		}
	}
	return q, from, notFound("figure")
}
