package app

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/rights"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// menuBuilder makes the menu beside a page.
type menuBuilder struct{ *pageRequest }

// maxMenuEntries bounds each part of the menu that is made when there is no app.
const maxMenuEntries = 20

type menu struct {
	// App names the app whose entries these are, if any.
	App, Title string
	Entries    []entry
	OtherApps  []entry
	Root       string
	Section    string
	Unread     int
	Builds     bool
}

// entry is a link or, without a URL, a heading or a line.
type entry struct {
	Label, URL, Icon, Hint string
	Current, NewTab        bool
}

// menu returns the menu of one app. In order of preference, that is the app named in the address, an app that links to
// this page (the last used first), the last used app, or the default one.
func (v menuBuilder) menu(section string) *menu {
	m := &menu{Root: v.root, Section: cmp.Or(section, v.URL.Path), Builds: v.Principal.User.Role.AtLeast(auth.Author)}
	var apps []*menu
	for name := range v.data.Catalog.Names(metadata.TypeApp) {
		def, compiled := lookup[metadata.App, compile.CompiledApp](v.data.Catalog, metadata.TypeApp, name)
		if def == nil || !def.Active.On() || def.Hidden || !v.rights.ShowsApp(def) {
			continue
		}
		app := &menu{App: name, Title: string(def.Label), Entries: v.entries(name, compiled, def.Navigation)}
		for _, area := range def.Areas {
			app.Entries = append(app.Entries, headed(string(area.Label), v.entries(name, compiled, area.Navigation))...)
		}
		if len(app.Entries) > 0 && def.IsDefault {
			apps = slices.Insert(apps, 0, app)
		} else if len(app.Entries) > 0 {
			apps = append(apps, app)
		}
	}
	if len(apps) == 0 {
		m.Entries = slices.Clone(v.entriesWithoutApp())
		m.mark(v.URL.RequestURI())
		return m
	}

	asked, last := v.Form.Get("app"), v.Noted(auth.AppCookie)
	chosen := apps[0]
	for _, suits := range []func(*menu) bool{
		func(app *menu) bool { return app.App == asked },
		func(app *menu) bool { return app.App == last && app.leadsTo(m.Section) >= 0 },
		func(app *menu) bool { return app.leadsTo(m.Section) >= 0 },
		func(app *menu) bool { return app.App == last },
	} {
		if at := slices.IndexFunc(apps, suits); at >= 0 {
			chosen = apps[at]
			break
		}
	}
	m.App, m.Title, m.Entries = chosen.App, chosen.Title, chosen.Entries
	for _, app := range apps {
		if app != chosen {
			m.OtherApps = append(m.OtherApps, entry{Label: app.Title, Icon: "box", URL: address(v.root+"/", "app", app.App)})
		}
	}
	m.mark(v.URL.RequestURI())
	return m
}

// entriesWithoutApp lists what the user may read. Finding that out can take a look at
// every item, so the catalog keeps the list for as long as the user's rights stay the same.
func (v menuBuilder) entriesWithoutApp() []entry {
	type menuOf struct {
		granted *rights.Rights
		root    string
	}
	return catalog.Memo(v.data.Catalog, menuOf{v.data.Rights(), v.root}, func() []entry {
		return slices.Concat(headed("Records", v.readableObjects(maxMenuEntries)),
			headed("Dashboards", v.readable(metadata.TypeDashboard, maxMenuEntries)), headed("Reports", v.readable(metadata.TypeReport, maxMenuEntries)))
	})
}

// leadsTo returns the index of the first entry for a path, ignoring query parameters, or -1.
func (m *menu) leadsTo(path string) int {
	return slices.IndexFunc(m.Entries, func(e entry) bool { return e.URL == path || strings.HasPrefix(e.URL, path+"?") })
}

func (m *menu) mark(here string) {
	at := slices.IndexFunc(m.Entries, func(e entry) bool { return e.URL == here })
	if at < 0 {
		at = m.leadsTo(m.Section)
	}
	if at >= 0 {
		m.Entries[at].Current = true
	}
}

// headed puts a heading over entries, if any of them is a link.
func headed(heading string, entries []entry) []entry {
	if !slices.ContainsFunc(entries, func(e entry) bool { return e.URL != "" }) {
		return nil
	}
	return append([]entry{{Label: heading}}, entries...)
}

// entries flattens a part of an app's navigation, leaving out what the user may not open.
func (v menuBuilder) entries(app string, compiled *compile.CompiledApp, navigation []metadata.NavEntry) (entries []entry) {
	afterGroup := false
	for i := range navigation {
		def := &navigation[i]
		if def.IsLeftOut() || !v.rights.Has(def.RequiredPermissions...) || !v.shows(nil, compiled.VisibleWhen[def.ID]) {
			continue
		}
		children := v.entries(app, compiled, def.Children)
		e := entry{Label: v.labelOfEntry(def), NewTab: def.Target == "_blank"}
		switch e.URL, e.Icon = v.destination(app, def); {
		case def.Type == "group":
			entries, afterGroup = append(entries, headed(e.Label, children)...), true
		case e.URL != "" || def.Type == "separator" && len(entries) > 0:
			if afterGroup && e.URL != "" {
				entries = append(entries, entry{})
			}
			entries, afterGroup = append(append(entries, e), children...), false
		}
	}
	return entries
}

// labelOfEntry falls back on the label of what the entry opens.
func (v menuBuilder) labelOfEntry(def *metadata.NavEntry) string {
	switch {
	case def.Label != "":
	case def.ObjectName != "":
		return v.object(def.ObjectName).Plural
	case def.DashboardName != "":
		return v.data.Catalog.Label(metadata.Key{Type: metadata.TypeDashboard, Name: def.DashboardName})
	case def.ReportName != "":
		return v.data.Catalog.Label(metadata.Key{Type: metadata.TypeReport, Name: def.ReportName})
	}
	return string(def.Label)
}

// destination is where an entry leads, or nowhere if the user may not go there.
func (v menuBuilder) destination(app string, def *metadata.NavEntry) (url, icon string) {
	switch def.Type {
	case "dashboard":
		return v.figuresURL(metadata.TypeDashboard, def.DashboardName), "grid"
	case "report":
		return v.figuresURL(metadata.TypeReport, def.ReportName), "review"
	case "url":
		return v.appLink(def.URL), "exit"
	case "action":
		var params []string
		gjson.ParseBytes(jsontext.Value(def.ActionDef.Params)).ForEach(func(name, preset gjson.Result) bool {
			params = append(params, inputPrefix+name.Str, preset.String())
			return true
		})
		return v.menuAction("", def.ActionDef.ActionName, params...), "play"
	}
	o := v.object(def.ObjectName)
	switch {
	case !o.offers("list"):
		return "", ""
	case def.RunAction != "":
		return v.menuAction(o.Name, def.RunAction), "play"
	case def.RecordID != "" && def.RecordMode == "edit" && !v.inert:
		return o.recordURL(def.RecordID) + "/edit", "list"
	case def.RecordID != "":
		return o.recordURL(def.RecordID), "list"
	case def.Filters != nil:
		return address(o.URL, "view", def.ViewName, "app", app, "entry", def.ID), "list"
	}
	return address(o.URL, "view", def.ViewName), "list"
}

func (v menuBuilder) menuAction(object, name string, params ...string) string {
	if v.inert {
		return ""
	}
	action := action.ButtonFor(v.data, object, name, nil)
	if action == nil {
		return ""
	}
	return address(appRoot+"/actions/"+name, append(params, "object", action.ObjectName)...)
}

// entryFilter is the filter of the menu entry through which a list was opened.
func (v listBuilder) entryFilter() *filter.Filter {
	if _, app := lookup[metadata.App, compile.CompiledApp](v.data.Catalog, metadata.TypeApp, v.Form.Get("app")); app != nil {
		return app.Where[v.Form.Get("entry")]
	}
	return nil
}

// home opens the app at its first page.
func (p *Pages) home(r *page.Request) error {
	var first string
	err := p.read(r, isPreview(r), func(v *pageRequest) error {
		m := menuBuilder{v}.menu("")
		for _, e := range m.Entries {
			if m.App != "" && strings.HasPrefix(e.URL, v.root+"/") && e.Icon != "play" && e.Icon != "exit" {
				if first = e.URL; len(m.OtherApps) > 0 && !strings.Contains(first, "app=") {
					first = withParam(first, "app", m.App)
				}
				break
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if first == "" {
		return p.show(r, (*pageRequest).browsePage)
	}
	return r.Redirect(first, "")
}
