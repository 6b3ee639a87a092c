package e2e

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func wantZone(t *testing.T, c *harness.Client, want string) {
	t.Helper()
	if got := c.NewKey().MustTool("get_context", nil).Get("timezone").Str; got != want {
		t.Fatalf("the time zone is %q, want %s", got, want)
	}
}

func TestWhereADeploymentGetsItsTimeZone(t *testing.T) {
	t.Parallel()
	s := harness.StartWith(t, &harness.Server{Env: []string{"TZ=Asia/Tokyo"}})
	wantZone(t, s.Admin, "Asia/Tokyo")
	s.Env = append(s.Env, "TZ=America/Lima")
	s.Restart()
	wantZone(t, s.Admin, "Asia/Tokyo")
	s.Flags = []string{"--timezone", "Europe/Berlin"}
	s.Restart()
	s.Flags = nil
	s.Restart()
	wantZone(t, s.Admin, "Europe/Berlin")
	if got := s.Admin.Must("GET", "/api/v1/audit?action=setting", nil).Get("events.#.detail").Raw; got != `["from Asia/Tokyo to Europe/Berlin"]` {
		t.Errorf("the audit log has %s", got)
	}

	s.Stop()
	backup, restored := filepath.Join(t.TempDir(), "backup"), t.TempDir()
	for _, args := range [][]string{append([]string{"backup", backup}, s.StorageFlags()...), {"restore", backup, "--data", restored}} {
		if _, stderr, code := harness.CLI(t, args...); code != 0 {
			t.Fatalf("%s: %s", args[0], stderr)
		}
	}
	wantZone(t, harness.Launch(t, &harness.Server{Data: restored}).SignIn(harness.AdminEmail), "Europe/Berlin")

	if _, stderr, code := harness.CLI(t, "serve", "--data", restored+"2", "--addr", "127.0.0.1:0", "--timezone", "Berlin"); code == 0 || !strings.Contains(stderr, "not a time zone") {
		t.Errorf("a wrong zone gives %d, %s", code, stderr)
	}
}

func TestTimeZonesInTheBrowser(t *testing.T) {
	s := harness.Launch(t, &harness.Server{})
	tab := browser.Open(t, s.URL)
	tab.SetTimeZone("America/Los_Angeles")
	tab.Visit(regexp.MustCompile(`/console/setup\?token=\w+`).FindString(s.Output()))
	tab.Fill("[name=email]", harness.AdminEmail)
	tab.Fill("[name=password]", harness.Password)
	tab.Follow("button.primary")
	admin := s.SignIn(harness.AdminEmail)
	wantZone(t, admin, "America/Los_Angeles")

	tab.Follow(`nav a[href$="/timezone"]`)
	tab.Expect("The app runs in America/Los_Angeles")
	tab.Fill("[name=timezone]", "Berlin")
	wantLoaded(t, tab, tab.Follow("#timezone button"), http.StatusUnprocessableEntity)
	tab.Expect("is not a time zone")
	tab.CheckUsable("timezone-refused")
	tab.Fill("[name=timezone]", "Asia/Tokyo")
	tab.Follow("#timezone button")
	tab.Expect("The time zone is saved.", "The app runs in Asia/Tokyo")
	tab.CheckUsable("timezone")
	wantZone(t, admin, "Asia/Tokyo")

	admin.Publish(harness.NewItem("object", "booking", `{"fields":{"name":{"type":"text"},"at":{"type":"datetime"}}}`))
	const second = `"2027-11-07T09:30:00.000Z"` // the second 01:30 of that night in Los Angeles
	record := "booking/" + addRecord(admin, "booking", `{"name":"Night","at":`+second+`}`)
	addRecord(admin, "booking", `{"name":"Evening","at":"2027-11-08T04:00:00Z"}`)
	for zone, want := range map[string]string{"": `["Night"]`, "America/Los_Angeles": `["Evening","Night"]`} {
		query := url.Values{"where": {`{"at":"2027-11-07"}`}, "orderBy": {`[{"field":"name"}]`}, "timezone": {zone}}
		if got := admin.Must("GET", "/api/v1/data/booking?"+query.Encode(), nil).Get("records.#.name").Raw; got != want {
			t.Errorf("in %q the day has %s, want %s", zone, got, want)
		}
	}

	tab.Visit("/console/app/objects/" + record + "/edit")
	tab.CheckUsable("app-doubled-time")
	tab.Fill(input("name"), "Late night")
	tab.Follow("#submit")
	wantStored(t, admin, record, "at", second)
	tab.Visit("/console/app/create/booking")
	tab.Fill(input("at"), "2027-03-14T02:30")
	wantLoaded(t, tab, tab.Follow("#submit"), http.StatusUnprocessableEntity)
	tab.Expect("no 02:30 on 14 March 2027 in America/Los_Angeles")

	const theDay = "/console/app/objects/booking?from.at=2027-11-07&to.at=2027-11-07"
	tab.Visit(theDay)
	tab.Expect("Evening", "7 Nov 2027, 20:00")
	// The first page after a journey is made again, for the new zone.
	tab.SetTimeZone("Pacific/Kiritimati")
	browser.Eval[string](tab, `location.href = "`+theDay+`&again"`)
	tab.WaitFor(`time[datetime="2027-11-07T09:30:00Z"]:only-child:is(tbody:not(:has(tr + tr)) *)`)
	tab.Expect("7 Nov 2027, 23:30")

	// One of these two zones has another day than UTC at any time.
	for _, name := range []string{"Pacific/Kiritimati", "Pacific/Pago_Pago"} {
		zone, _ := time.LoadLocation(name)
		changed := admin.Must("GET", "/api/v1/audit?action=setting", nil).Get("events.0.time").Time().In(zone)
		day := changed.Format(time.DateOnly)
		tab.SetTimeZone(name)
		tab.Visit("/console/account")
		tab.Visit("/console/admin/audit?action=setting.change&since=" + day + "&until=" + day)
		tab.Expect("from America/Los_Angeles to Asia/Tokyo")
		export := browser.Eval[string](tab, `document.querySelector("a[href*='format=csv']").getAttribute("href")`)
		if exported := admin.Do("GET", export, nil); !strings.Contains(exported.Body, changed.Format(time.RFC3339Nano)) {
			t.Errorf("in %s the export is %v", name, exported)
		}
	}
}

func TestCheckRunsFlowTestsInAZone(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	for file, definition := range map[string]string{
		"note.object.json": `{"name":"note","label":"Note","fields":{"text":{"type":"text"}}}`,
		"stamp.flow.json": string(harness.JSON(harness.LineFlow("stamp", `"type":"schedule","runAs":"system"`, `{"schedule":"0 8 L * *"}`,
			`"type":"create_record","config":{"objectName":"note","fields":{"text":"on {today()}"}}`).Definition)),
		"stamp.flow_test.json": `{"name":"stamp","flow":"stamp","expect":{"writes":[{"fields":{"text":"on 2030-01-08"}}]}}`,
	} {
		if err := os.WriteFile(filepath.Join(folder, file), []byte(definition), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if stdout, stderr, code := harness.CLI(t, "check", folder, "--timezone", "Pacific/Auckland"); code != 0 {
		t.Errorf("in Auckland: %s%s", stdout, stderr)
	}
	if stdout, _, code := harness.CLI(t, "check", folder); code == 0 || !strings.Contains(stdout, "on 2030-01-07") {
		t.Errorf("in UTC: %s", stdout)
	}
}
