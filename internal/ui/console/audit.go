package console

import (
	"maps"
	"net/url"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/ui/page"
)

func auditQuery(form url.Values, zone string) audit.Query {
	return audit.Query{
		Action: form.Get("action"), UserID: form.Get("userId"), PrincipalKind: form.Get("principalKind"),
		Name: form.Get("name"), Search: form.Get("search"), Since: form.Get("since"), Until: form.Get("until"), Timezone: zone, Cursor: form.Get("cursor"),
	}
}

// withParam returns a path with the request's filters and one more parameter.
func withParam(r *page.Request, path, name, value string) string {
	query := r.URL.Query()
	maps.DeleteFunc(query, func(key string, values []string) bool { return key == "cursor" || key == "timezone" || values[0] == "" })
	query.Set(name, value)
	return path + "?" + query.Encode()
}

func (c *Console) shownEvents(r *page.Request, events []audit.Event, emails map[string]string) ([]shownEvent, error) {
	snapshot, err := c.app.Drafts.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return nil, err
	}
	shown := make([]shownEvent, len(events))
	return shown, c.app.Records.Read(r.Context(), r.Principal, false, func(data *records.Session) error {
		for i, e := range events {
			shown[i] = auditWords{snapshot, data, emails}.show(e)
		}
		return nil
	})
}

func (c *Console) auditPage(r *page.Request) error {
	const path, export = "/console/admin/audit", "/api/v1/audit/export"
	zone := r.Zone().String()
	inZone := "&timezone=" + url.QueryEscape(zone)
	view := struct {
		page.Form
		Events            []shownEvent
		Actions           []audit.Action
		Did               map[audit.Action]string
		Users             map[string]string
		Older, CSV, Lines string
	}{
		Form: page.Form{Values: r.Form}, Actions: audit.Actions, Did: actionWords,
		CSV:   withParam(r, export, "format", string(audit.CSV)) + inZone,
		Lines: withParam(r, export, "format", string(audit.JSONLines)) + inZone,
	}
	var err error
	if view.Users, err = c.allEmails(r); err != nil {
		return err
	}
	if found, err := c.app.Access.Audit(r.Context(), r.Human, auditQuery(r.Form, zone)); err != nil {
		view.Form = r.Refused(err)
	} else if view.Events, err = c.shownEvents(r, found.Events, view.Users); err != nil {
		return err
	} else if found.NextCursor != "" {
		view.Older = withParam(r, path, "cursor", found.NextCursor)
	}
	return pages.Render(r, page.Page{Template: "audit", Title: "Audit log", Section: path, Data: view})
}
