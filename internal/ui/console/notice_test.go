package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// After a double click, the browser takes the cookies of a page that it then drops.
func TestANoticeLastsUntilAnotherPageIsOpened(t *testing.T) {
	admin := newConsole(t)
	session := admin.header.Get("Cookie")
	after := func(a answer) visitor {
		notice, _, _ := strings.Cut(a.Header().Get("Set-Cookie"), ";")
		return admin.with("Cookie", session+"; "+notice)
	}
	posted := admin.post(packagesPath, url.Values{"id": {"sales"}})
	dropped := after(posted).get(packagesPath).want(http.StatusOK, "The package is saved")
	after(dropped).get(packagesPath).want(http.StatusOK, "The package is saved")
	elsewhere := after(dropped).get("/console/admin/users")
	if strings.Contains(elsewhere.Body.String()+after(elsewhere).get(packagesPath).Body.String(), "The package is saved") {
		t.Error("the notice outlasts its page")
	}
}
