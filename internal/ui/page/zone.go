package page

import (
	"cmp"
	"time"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// BrowserZone is the name of the time zone that zone.js has noted for this browser, if any.
func (r *Request) BrowserZone() string { return r.Noted(auth.ZoneCookie) }

// ZoneOr returns the viewer's time zone: the zone in which a posted form showed its times, or else the browser's, or
// else deployment. It also records that the page depends on the zone.
func (r *Request) ZoneOr(deployment *time.Location) *time.Location {
	r.usesZone = true
	name := cmp.Or(r.PostForm.Get("zone"), r.BrowserZone())
	if zone, ok := value.Zone(name); ok && name != "" {
		return zone
	}
	return deployment
}

// Zone is like ZoneOr, but reads the deployment's zone from the store. Do not call it inside a transaction.
func (r *Request) Zone() *time.Location {
	if zone := r.ZoneOr(nil); zone != nil {
		return zone
	}
	deployment, _ := r.site.app.Settings.Zone(r.Context()) // a failing store fails the request at its next step
	return cmp.Or(deployment.Location, time.UTC)
}

// mustChooseZone reports whether the person is an admin of a deployment that has no time zone yet.
func (r *Request) mustChooseZone() bool {
	if !r.Principal.IsAdmin() {
		return false
	}
	zone, err := r.site.app.Settings.Zone(r.Context())
	return err == nil && !zone.Chosen
}
