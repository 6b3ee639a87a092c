package app

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func TestEveryCountLeadsToThatManyRecords(t *testing.T) {
	p := publish(t, "object/task", task, "view/task", `{"list":{"columns":["title"],"filter":[{"field":"state","operator":"equals","value":"gone"}]},
		"listViews":{"drawn":{"type":"chart","columns":["title"],"filter":[{"field":"size","operator":"less_than","value":7}],"chart":{"dataset":"work","dimensions":["state"],"values":["all"]}}}}`,
		"dataset/work", `{"label":"Work","object":"task","include":["parent"],"filter":{"size":{"$gte":1}},
			"dimensions":[{"name":"state","field":"state"},{"name":"done","field":"done"},{"name":"boss","field":"parent.title"},
				{"name":"week","field":"at","type":"date","dateGranularity":"week"},{"name":"quarter","field":"starts","type":"date","dateGranularity":"quarter"}],
			"measures":[{"name":"all","aggregate":"count"},{"name":"big","aggregate":"count","filter":{"size":{"$gt":5}}}]}`,
		"report/spread", `{"label":"Spread","type":"matrix","dataset":"work","rows":["state"],"columns":["done"],"values":["all","big"]}`,
		"report/plain", `{"label":"Plain","dataset":"work","rows":["state"],"values":["all"],"drilldown":false}`,
		"dashboard/wall", `{"label":"Wall","globalFilters":[{"field":"state","type":"select"}],"widgets":[{"id":"count","type":"metric","dataset":"work","values":["big"]},
			{"id":"weeks","type":"line","dataset":"work","dimensions":["week"],"values":["all"]},
			{"id":"bosses","type":"pie","dataset":"work","dimensions":["boss","quarter"],"values":["all"]}]}`)
	boss := p.addOne("task", map[string]any{"title": "{today}"})
	p.add("task", 12, func(i int) map[string]any {
		values := numbered(i)
		values["state"], values["done"], values["parent"] = []any{"todo", "gone", nil}[i%3], []any{true, false, nil, true}[i%4], []any{boss, nil}[i%2]
		values["at"] = []any{"2027-01-03T23:30:00Z", "2027-01-04T03:00:00Z", "2027-01-04T12:00:00Z", "2026-12-28T06:00:00Z", nil}[i%5]
		values["starts"] = []any{"2027-03-31", "2027-04-01", nil}[i/4]
		return values
	})
	figures := regexp.MustCompile(`<a href="` + appRoot + `([^"]*figure=[^"]*)">(\d+)</a>`)
	for path, least := range map[string]int{"/reports/spread": 24, "/dashboards/wall": 10, "/dashboards/wall?is.state=todo": 6, "/objects/task?view=drawn": 4} {
		found := figures.FindAllStringSubmatch(p.expect("GET", path, "", http.StatusOK).Body.String(), -1)
		if len(found) < least {
			t.Errorf("%s has %d links to records", path, len(found))
		}
		for _, link := range found {
			want := "–" + link[2] + " of " + link[2] + " "
			if link[2] == "0" {
				want = "No records here"
			}
			p.get(html.UnescapeString(link[1]), "The records behind", want)
		}
	}
	p.get("/dashboards/wall", `tabindex="-1"><circle class="arc`)
	p.get("/reports/plain", "!figure=")

	waiting := "/task?figure=reports/spread/0&figure.at.state=%22todo%22"
	p.get("/objects"+waiting, "Spread · state: Waiting", `name="figure.at.state"`)
	if exported := p.expect("GET", "/export"+waiting+"&format=csv", "", http.StatusOK).Body.String(); strings.Count(exported, "T00") != 3 {
		t.Errorf("the export of 3 records is %s", exported)
	}
	p.expect("GET", "/objects/task?figure=reports/spread/1", "", http.StatusNotFound)
	p.expect("GET", "/objects/task?figure=reports/spread/0&figure.at.week=%222027-W99%22", "", http.StatusNotFound)
}

func TestASavedFilterIsPersonalAndFollowsItsFields(t *testing.T) {
	object := func(fields string) string { return `{"fields":{"name":{"type":"text"}` + fields + `}}` }
	p := publish(t, "object/deal", object(`,"town":{"type":"text"}`))
	p.get("/objects/deal", "!Save this filter")
	p.get("/objects/deal?has.town=oslo", "Save this filter")
	p.expect("POST", "/objects/deal?has.town=oslo&sort=town&page=2", "name=+", http.StatusUnprocessableEntity, "Give a name")
	p.expect("POST", "/objects/deal?has.town=oslo&sort=town&page=2", "name=North", http.StatusSeeOther)
	p.expect("POST", "/objects/deal?has.town=rome", "name=North", http.StatusConflict, "another filter of this name", `value="North"`)
	p.get("/objects/deal?sort=town&has.town=oslo", `/objects/deal?has.town=oslo&sort=town" aria-current`, "!Save this filter")
	p.app.NewUser("other", auth.Admin)
	signIn(t, p.app, "other@example.com").get("/objects/deal", "!North")

	p.app.Publish(apptest.Item(metadata.TypeObject, "deal", object(`,"city":{"type":"text","renamedFrom":"town"}`)))
	p.get("/objects/deal", "has.city=oslo&sort=city")
	p.app.Publish(apptest.Item(metadata.TypeObject, "deal", object("")))
	p.get("/objects/deal", "North (its field or list has gone)", "!oslo")
	p.expect("POST", "/objects/deal", "remove=North", http.StatusSeeOther)
	p.get("/objects/deal", "!North")
}
