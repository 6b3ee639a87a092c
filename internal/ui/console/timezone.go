package console

import (
	"net/url"

	"github.com/draftgate/draftgate/internal/services/settings"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const timezonePath = "/console/admin/timezone"

func zoneValues(zone settings.Zone) url.Values {
	if !zone.Chosen {
		return url.Values{"timezone": nil} // the script offers the browser's
	}
	return url.Values{"timezone": {zone.String()}}
}

func (c *Console) timezonePage(r *page.Request) error {
	zone, err := c.app.Settings.Zone(r.Context())
	if err != nil {
		return err
	}
	return c.renderTimezone(r, zone, page.Stored(zoneValues(zone)))
}

func (c *Console) renderTimezone(r *page.Request, zone settings.Zone, form page.Form) error {
	return pages.Render(r, page.Page{Template: "timezone", Title: "Time zone", Section: timezonePath, Data: struct {
		page.Form
		Zone settings.Zone
		Now  string
	}{form, zone, c.app.Now().In(zone.Location).Format("15:04 on Monday, 2 January")}})
}

func (c *Console) saveTimezone(r *page.Request) error {
	zone, err := c.app.Settings.Zone(r.Context())
	if err != nil {
		return err
	}
	changed, err := r.Changes(zoneValues(zone), func(string) string { return zone.String() })
	if err == nil && (changed.Has("timezone") || !zone.Chosen) {
		err = c.app.Settings.SetZone(r.Context(), r.Human, changed.Get("timezone"))
	}
	if err != nil {
		return c.renderTimezone(r, zone, r.Refused(err))
	}
	return r.Redirect(timezonePath, "The time zone is saved.")
}
