package app

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/analytics"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// listBuilder makes the parts of a list: its filters, its grid, board or calendar, and its pages.
type listBuilder struct{ *pageRequest }

const (
	defaultPageSize = 25
	maxPageSize     = 200
	// countTo keeps the cost of a page from growing with the number of records.
	countTo = 1000
	maxPage = 1_000_000
)

// listView is a list in one of its layouts.
type listView struct {
	Object           *object
	Description      string
	Views, Layouts   []entry
	Presets          []entry
	Buttons, Exports []button
	// ChangeAll are the buttons that act on all the records that the list selects.
	ChangeAll         []button
	Filters           *filterBar
	Saved             *savedFilters
	Origin            *origin
	Refusal           page.Form
	EmptyTitle, Empty string

	// At most one of these is set.
	Grid     *grid
	Board    *board
	Gallery  *gallery
	Calendar *calendar
	Figure   *figure
	Pager    *pager
}

// listing is the records that a list selects.
type listing struct {
	*object
	list  list
	where *filter.Filter
	order []records.Order
}

func (v *pageRequest) listPage() (content, error) {
	o, err := v.need(v.PathValue("object"), "list")
	if err != nil {
		return content{}, err
	}
	l, err := v.shownList(o)
	if err != nil {
		return content{}, err
	}
	view, err := listBuilder{v}.listView(o, l)
	if err == nil {
		view.Saved, err = listBuilder{v}.savedFilters(o, view.Filters)
	}
	return content{template: "list", title: o.Plural, body: view}, err
}

func (v listBuilder) listView(o *object, l list) (*listView, error) {
	view := &listView{Object: o, Origin: l.origin, Views: o.viewTabs(l), Buttons: v.listButtons(o, l), Exports: v.exportButtons(o, l)}
	if l.Appearance.ShowDescription.On() {
		view.Description = string(l.Description)
	}
	view.EmptyTitle, view.Empty = l.EmptyState.Title.Or("No records here"), string(l.EmptyState.Message)
	layout := v.chooseLayout(view, l)
	selected := listing{object: o, list: l, where: filter.And(l.Where, v.entryFilter(), v.choosePreset(view, o, l)), order: v.order(o, l)}
	if layout != "chart" {
		var chosen *filter.Filter
		view.Filters, chosen = v.filterBar(o, l)
		selected.where = filter.And(selected.where, chosen)
		if view.Filters.IsSet {
			view.EmptyTitle, view.Empty = "Nothing matches", "Change or clear the search and the filters."
		}
	}

	var err error
	switch layout {
	case "kanban":
		view.Board, view.Pager, err = v.board(selected)
	case "gallery":
		view.Gallery, view.Pager, err = v.gallery(selected)
	case "calendar":
		view.Calendar, err = v.calendar(selected)
	case "chart":
		var table *analytics.Table
		if table, err = analytics.Chart(v.data, l.CompiledList); err == nil {
			view.Figure = newFigure(table, cmp.Or(l.Chart.ChartType, "bar"), v.linksFrom(l.Chart.Dataset, nil, "objects", o.Name, l.Key))
		}
	default:
		view.Grid, view.Pager, err = v.listGrid(selected)
		if err == nil && view.Pager.First <= view.Pager.Last {
			view.ChangeAll = v.changeAllButtons(o)
		}
	}
	if isRefusal(err) { // as when the list's own filter tests a field that is hidden from the user
		view.Refusal.Problems, err = problem.Public(v.Context(), err).Problems, nil
	}
	return view, err
}

// viewTabs leads to each of the object's lists, if it has several.
func (o *object) viewTabs(current list) (tabs []entry) {
	lists := o.lists()
	if len(lists) == 1 {
		return nil
	}
	for _, l := range lists {
		tabs = append(tabs, entry{Label: l.label(), URL: address(o.URL, "view", l.Key), Current: l.Key == current.Key && current.origin == nil})
	}
	if slices.ContainsFunc(tabs[1:], func(named entry) bool { return named.Label == tabs[0].Label }) {
		tabs[0].Label += " (default)"
	}
	return tabs
}

func (l list) pageSize() int { return min(cmp.Or(l.Pagination.PageSize, defaultPageSize), maxPageSize) }

func (l list) label() string {
	if l.Key == metadata.DefaultListKey {
		return l.Label.Or("All")
	}
	return l.Label.Or(words(l.Key))
}

// chooseLayout offers the layouts that the list allows and has the settings for.
func (v listBuilder) chooseLayout(view *listView, l list) metadata.ListType {
	drawn := map[metadata.ListType]bool{"grid": true, "kanban": l.Kanban != nil, "gallery": true, "calendar": l.Calendar != nil, "chart": l.Chart != nil}
	layouts := []metadata.ListType{"grid"}
	if drawn[l.Kind()] {
		layouts[0] = l.Kind()
	}
	for _, other := range l.Appearance.AllowedVisualizations {
		if drawn[other] && !slices.Contains(layouts, other) {
			layouts = append(layouts, other)
		}
	}
	chosen := layouts[max(0, slices.Index(layouts, metadata.ListType(v.Form.Get("as"))))]
	for _, layout := range layouts {
		if len(layouts) > 1 {
			view.Layouts = append(view.Layouts, entry{Label: words(string(layout)), URL: v.here("as", string(layout), "page", ""), Current: layout == chosen})
		}
	}
	return chosen
}

// choosePreset offers the list's tabs, and returns the filter of the chosen one.
func (v listBuilder) choosePreset(view *listView, o *object, l list) (where *filter.Filter) {
	tabs := slices.DeleteFunc(slices.Concat(l.Tabs, l.UserFilters.Tabs), func(tab metadata.ListTab) bool { return !tab.Visible.On() })
	if len(tabs) == 0 {
		return nil
	}
	slices.SortStableFunc(tabs, func(a, b metadata.ListTab) int { return cmp.Compare(a.Order, b.Order) })
	isAll := func(tab metadata.ListTab) bool { return len(tab.Filter) == 0 && tab.View == "" }
	if !slices.ContainsFunc(tabs, isAll) {
		tabs = slices.Insert(tabs, 0, metadata.ListTab{Name: "-", Label: "All"})
	}
	chosen := slices.IndexFunc(tabs, func(tab metadata.ListTab) bool { return tab.Name == v.Form.Get("tab") })
	if chosen < 0 {
		chosen = slices.IndexFunc(tabs, func(tab metadata.ListTab) bool { return tab.IsDefault })
	}
	if chosen < 0 {
		chosen = slices.IndexFunc(tabs, isAll)
	}
	for i, tab := range tabs {
		url := v.here("tab", tab.Name, "page", "", "view", cmp.Or(tab.View, v.Form.Get("view")))
		view.Presets = append(view.Presets, entry{Label: tab.Label.Or(words(tab.Name)), URL: url, Current: i == chosen})
	}
	where, _ = filter.ParseRules(tabs[chosen].Filter, o.Def, "", filter.Options{Objects: v.data.Catalog.Objects()}) // the view's check has accepted them
	return where
}

func (o *object) sortable(name string) bool {
	f := o.testable(name)
	return f != nil && !f.IsList() && f.Sortable.On()
}

// order is the list's grouping, then the user's sort or else the list's own.
func (v listBuilder) order(o *object, l list) (order []records.Order) {
	var keys []metadata.SortKey
	for _, group := range l.Grouping.Fields {
		keys = append(keys, group.SortKey)
	}
	if chosen := v.Form.Get("sort"); o.sortable(chosen) {
		keys = append(keys, metadata.SortKey{Field: chosen, Order: v.Form.Get("order")})
	} else {
		keys = append(keys, l.Sort.Keys...)
	}
	for _, key := range keys {
		if f := o.testable(key.Field); f != nil && !f.IsList() {
			order = append(order, records.Order(key))
		}
	}
	return order
}

// pager says which records a page holds.
type pager struct {
	First, Last    int
	Total          string
	Previous, Next string
}

// page reads the page of a listing that the user asks for.
func (v listBuilder) page(selected listing, size int) (*records.Page, *pager, error) {
	number, _ := strconv.Atoi(v.Form.Get("page")) // anything else is the first page
	number = min(max(number, 1), maxPage)
	offset := (number - 1) * size
	found, err := v.data.Query(records.Query{
		Object: selected.Name, Where: selected.where, OrderBy: selected.order, Limit: size, Offset: offset, CountTo: max(countTo, offset+size),
	})
	if err != nil {
		return nil, nil, err
	}
	p := &pager{First: offset + 1, Last: offset + len(found.Records), Total: totalOf(found)}
	if number > 1 {
		p.Previous = v.here("page", strconv.Itoa(min(number-1, (found.Total+size-1)/size)))
	}
	if found.HasMore {
		p.Next = v.here("page", strconv.Itoa(number+1))
	}
	return found, p, nil
}

func totalOf(found *records.Page) string {
	total := analytics.Column{}.Text(value.Int(found.Total))
	if found.Capped {
		return total + "+"
	}
	return total
}
