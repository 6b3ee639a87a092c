package app

import (
	"slices"

	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// browsePage lists all that the user may open, whether or not an app names it.
func (v *pageRequest) browsePage() (content, error) {
	var actions, flows []entry
	if !v.inert {
		for _, action := range action.ButtonsOn(v.data, "", nil) {
			actions = append(actions, entry{Label: string(action.Label), URL: appRoot + "/actions/" + action.Name, Icon: "play", Hint: string(action.Description)})
		}
	}
	if !v.inert && v.Principal.IsAdmin() {
		for item := range v.data.Live.All(metadata.TypeFlow) {
			if plan := v.data.Live.Flow(item.Name); plan != nil && plan.Def.Enabled() && plan.Trigger.Kind == flowplan.Manual && plan.Facts.Screens {
				flows = append(flows, entry{Label: item.Label(), URL: appRoot + "/flows/" + item.Name, Icon: "play", Hint: string(plan.Def.Description)})
			}
		}
	}
	type group struct {
		Title   string
		Entries []entry
	}
	groups := slices.DeleteFunc([]group{
		{"Records", v.readableObjects(-1)},
		{"Dashboards", v.readable(metadata.TypeDashboard, -1)},
		{"Reports", v.readable(metadata.TypeReport, -1)},
		{"Actions", actions},
		{"Screen flows, for admins", flows},
	}, func(g group) bool { return len(g.Entries) == 0 })
	body := struct {
		Groups []group
		Builds bool
	}{groups, v.Principal.User.Role.AtLeast(auth.Author)}
	return content{template: "browse", title: "Browse", body: body, section: v.root + "/browse"}, nil
}

func (v *pageRequest) readableObjects(limit int) (entries []entry) {
	for name := range v.data.Catalog.Names(metadata.TypeObject) {
		if o := v.object(name); o.offers("list") {
			if entries = append(entries, entry{Label: o.Plural, URL: o.URL, Icon: "list", Hint: string(o.Def.Description)}); len(entries) == limit {
				break
			}
		}
	}
	return entries
}

// readable lists the dashboards or reports in which the user can see something.
func (v *pageRequest) readable(t metadata.Type, limit int) (entries []entry) {
	for item := range v.data.Catalog.All(t) {
		if url := v.figuresURL(t, item.Name); url != "" {
			if entries = append(entries, entry{Label: item.Label(), URL: url, Icon: "grid"}); len(entries) == limit {
				break
			}
		}
	}
	return entries
}
