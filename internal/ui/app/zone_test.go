package app

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// openIn requests a page from a browser in a time zone, or with "" from one that has not told its zone.
func (p person) openIn(zone, path string) *httptest.ResponseRecorder {
	r := httptest.NewRequest("GET", appRoot+path, nil)
	r.AddCookie(p.cookie)
	r.AddCookie(&http.Cookie{Name: "draftgate_zone", Value: zone})
	w := httptest.NewRecorder()
	p.mux.ServeHTTP(w, r)
	if w.Code != http.StatusOK {
		p.t.Fatalf("%s: status %d: %s", path, w.Code, mainText(w))
	}
	return w
}

func TestAListItsDashboardAndTheToolsAgreeInEveryZone(t *testing.T) {
	const thisMonth = `{"at":{"$between":["{month_start}","{month_end}"]}}`
	p := publish(t, "object/sale", `{"fields":{"name":{"type":"text"},"amount":{"type":"number"},"at":{"type":"datetime"}}}`,
		"view/sale", `{"list":{"columns":["name",{"field":"amount","summary":"sum"},"at"]},"listViews":{
			"month":{"columns":["name",{"field":"amount","summary":"sum"}],"filter":[{"field":"at","operator":"between","value":["{month_start}","{month_end}"]}]},
			"today":{"columns":["name",{"field":"amount","summary":"sum"}],"filter":[{"field":"at","operator":"equals","value":"{today}"}]},
			"calendar":{"type":"calendar","columns":["name"],"calendar":{"startDateField":"at","titleField":"name"}}}}`,
		"dataset/sales", `{"label":"Sales","object":"sale","dimensions":[{"name":"month","field":"at","dateGranularity":"month"}],"measures":[{"name":"total","aggregate":"sum","field":"amount"}]}`,
		"dashboard/sales", `{"label":"Sales","dateRange":{"field":"at","defaultRange":"this_month"},"widgets":[{"id":"total","dataset":"sales","values":["total"],"compareTo":{"kind":"previousPeriod"}}]}`,
		"report/sales", `{"label":"Sales","type":"summary","dataset":"sales","rows":["month"],"values":["total"]}`)
	const deployment = "Asia/Kathmandu"
	if err := p.app.Settings.SetZone(t.Context(), p.app.Admin, deployment); err != nil {
		t.Fatal(err)
	}
	// A sale every 90 minutes around three turns of the month, each with an amount of its own.
	var instants []time.Time
	for _, month := range []time.Month{time.April, time.May, time.June} {
		for step := -26; step <= 26; step++ {
			instants = append(instants, time.Date(2027, month, 1, 0, 90*step, 0, 0, time.UTC))
		}
	}
	amount := func(i int) int { return 1000 + i*i }
	p.add("sale", len(instants), func(i int) map[string]any {
		return map[string]any{"name": fmt.Sprint("sale", i, "."), "amount": decimal.NewFromInt(int64(amount(i))), "at": instants[i].Format(time.RFC3339)}
	})
	// It is April in the west and May in the east. Cairo has just skipped a midnight.
	now := time.Date(2027, time.April, 30, 19, 0, 0, 0, time.UTC)
	p.app.Advance(now.Sub(apptest.Epoch))
	p.app.Admin = p.app.SignIn(apptest.AdminEmail)
	p = signIn(t, p.app, apptest.AdminEmail)

	for _, name := range []string{"", "UTC", "America/Los_Angeles", "Europe/Berlin", "Africa/Cairo", "Asia/Tokyo", "Pacific/Kiritimati", "Pacific/Pago_Pago"} {
		zone, _ := value.Zone(name)
		if name == "" {
			zone, _ = value.Zone(deployment)
		}
		sumOf := func(period string) (sum int) {
			for i, instant := range instants {
				if strings.HasPrefix(instant.In(zone).Format(time.DateOnly), period) {
					sum += amount(i)
				}
			}
			return sum
		}
		shows := func(path string, periods ...string) {
			t.Helper()
			text := strings.ReplaceAll(mainText(p.openIn(name, path)), ",", "")
			for _, period := range periods {
				if !regexp.MustCompile(fmt.Sprintf(`\b%d\b`, sumOf(period))).MatchString(text) {
					t.Errorf("in %s, %s lacks %d for %s: %.600s", zone, path, sumOf(period), period, text)
				}
			}
		}
		local := now.In(zone)
		today, month := local.Format(time.DateOnly), local.Format("2006-01")
		lastMonth := local.AddDate(0, 0, -local.Day()).Format("2006-01")
		shows("/objects/sale?view=month", month)
		shows("/objects/sale?view=today", today)
		shows("/objects/sale?from.at=2027-04-30&to.at=2027-04-30", "2027-04-30")
		shows("/objects/sale?from.at=2027-04-01&to.at=2027-04-30", "2027-04")
		shows("/dashboards/sales", month, lastMonth)
		shows("/dashboards/sales?is.dateRange=today", today)
		shows("/reports/sales", "2027-03", "2027-04", "2027-05", "2027-06")

		// April's calendar ends on Sunday 2 May, and June's begins on Monday 31 May.
		calendar := mainText(p.openIn(name, "/objects/sale?view=calendar&month=2027-06"))
		for i, instant := range instants {
			if shown := strings.Contains(calendar, fmt.Sprint(instant.In(zone).Format("15:04"), " sale", i, ".")); shown != (instant.In(zone).Format(time.DateOnly) >= "2027-05-31") {
				t.Errorf("in %s, the calendar shows the sale at %v: %v", zone, instant.In(zone), shown)
			}
		}

		ref, selection := records.ObjectRef{ObjectName: "sale", Large: true}, records.Selection{Where: shape.Object(thisMonth), Timezone: name, Limit: 1000}
		listed, err := p.app.Records.Query(t.Context(), p.app.Admin.Principal(), records.QueryInput{ObjectRef: ref, Selection: selection})
		sum := 0
		for _, each := range gjson.GetBytes(listed, "records.#.amount").Array() {
			sum += int(each.Int())
		}
		if sum != sumOf(month) || err != nil {
			t.Errorf("in %s the query sums to %d, %v; want %d", zone, sum, err, sumOf(month))
		}
		grouped, err := p.app.Records.Aggregate(t.Context(), p.app.Admin.Principal(), records.AggregateInput{
			ObjectRef: ref, Selection: selection, GroupBy: []records.Group{{Field: "at", DateGranularity: "month"}},
			Aggregations: []records.Aggregation{{Function: "sum", Field: "amount", Alias: "total"}},
		})
		if got, want := gjson.GetBytes(grouped, "rows").Raw, fmt.Sprintf(`[{"at":%q,"total":%d}]`, month, sumOf(month)); got != want || err != nil {
			t.Errorf("in %s the aggregate is %s, %v; want %s", zone, got, err, want)
		}
	}
}

var textInputs = regexp.MustCompile(`<input[^>]* name="((?:f\.|was\.|zone)[^"]*)"[^>]* value="([^"]*)"`)

// formIn returns what a page's form would post unchanged.
func (p person) formIn(zone, path string) url.Values {
	form := url.Values{}
	for _, input := range textInputs.FindAllStringSubmatch(p.openIn(zone, path).Body.String(), -1) {
		form.Set(input[1], html.UnescapeString(input[2]))
	}
	return form
}

func TestAFormNeverMovesATimeAtAClockChange(t *testing.T) {
	const berlin, second = "Europe/Berlin", "2027-10-31T01:30:00.000Z" // the second 02:30 of that night
	p := publish(t, "object/booking", `{"fields":{"name":{"type":"text"},"at":{"type":"datetime","defaultValue":"`+second+`"}}}`)
	stored := func() string {
		answer, err := p.app.Records.Query(t.Context(), p.app.Admin.Principal(), records.QueryInput{ObjectRef: records.ObjectRef{ObjectName: "booking"}})
		if err != nil {
			t.Fatal(err)
		}
		return gjson.GetBytes(answer, "records.0.at").Str
	}
	save := func(path, at string, status int, texts ...string) *httptest.ResponseRecorder {
		t.Helper()
		form := p.formIn(berlin, path)
		if form.Set("f.name", "Room "+at); at != "" {
			form.Set("f.at", at)
		}
		return p.expect("POST", path, form.Encode(), status, texts...)
	}
	edit := strings.TrimPrefix(save("/create/booking", "", http.StatusSeeOther).Header().Get("Location"), appRoot) + "/edit"
	if save(edit, "", http.StatusSeeOther); stored() != second {
		t.Errorf("saved twice unchanged, the time is %s", stored())
	}
	save(edit, "2027-03-28T02:30", http.StatusUnprocessableEntity, "here is no 02:30 on 28 March 2027 in Europe/Berlin, because the clocks go forward", `value="2027-03-28T02:30"`)
	if stored() != second {
		t.Errorf("after the refusal the time is %s", stored())
	}
	for range 2 {
		if save(edit, "2027-10-31T02:30", http.StatusSeeOther); stored() != "2027-10-31T00:30:00.000Z" {
			t.Errorf("a typed 02:30 is %s, and not the first", stored())
		}
	}
}
