package app

import (
	"net/http"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/platform/auth"
)

func TestAListFiltersSortsPagesAndCapsItsCount(t *testing.T) {
	p := publish(t, "object/task", task, "view/task", `{"list":{"columns":["title",{"field":"size","summary":"sum"},"parent"],"searchableFields":["title","state"]},
		"listViews":{"small":{"columns":["title"],"filter":[{"field":"size","operator":"less_than","value":3}],"sort":"size desc"}}}`)
	last := p.add("task", countTo+10, numbered)
	p.addOne("task", map[string]any{"title": "Child", "parent": last, "state": "todo", "done": true, "at": "2027-03-01T23:30:00Z"})

	p.get("/objects/task", "1–25 of 1,000+", "!Sum")
	p.get("/objects/task?page=41&sort=title", "1001–1011 of 1,011", "T1009")
	p.get("/objects/task?page=99999999999", "No records here")
	p.get("/objects/task?view=small", "T0002 T0001 T0000", "1–3 of 3")
	p.get("/objects/task?view=small&sort=title", "T0000 T0001 T0002")
	p.get("/objects/task?from.size=10&to.size=12", "1–3 of 3", "Sum 33")
	p.get("/objects/task?from.size=many", "is not a number", "Nothing matches")
	for _, query := range []string{"q=wait", "q=CHILD", "has.parent=t1009", "is.parent=" + last, "is.done=true", "from.at=2027-03-01&to.at=2027-03-01"} {
		p.get("/objects/task?"+query, "Child – T1009", "1–1 of 1")
	}
	p.get("/objects/task?is.done=false&to.size=1", "1–2 of 2")
	p.expect("GET", "/objects/task?view=nowhere", "", http.StatusNotFound)
}

func TestACalendarShowsEachDayOfARecord(t *testing.T) {
	p := publish(t, "object/task", task, "view/task", `{"list":{"type":"calendar","columns":["title"],"calendar":{"startDateField":"starts","endDateField":"ends"}}}`)
	p.addOne("task", map[string]any{"title": "Long", "starts": "2027-01-10", "ends": "2027-03-02"})
	p.addOne("task", map[string]any{"title": "Short", "starts": "2027-03-31"})
	p.get("/objects/task?month=2027-03", "2 records", "Mon 1 Mar Long Tue 2 Mar Long Wed 3 Mar Thu", "31 Mar Short Thu")
	p.get("/objects/task?month=2027-05", "0 records")
}

func TestAListsGroupsTabsAndLayouts(t *testing.T) {
	p := publish(t, "object/task", task,
		"dataset/work", `{"label":"Work","object":"task","dimensions":[{"name":"state","field":"state"},{"name":"done","field":"done"}],"measures":[{"name":"mean","label":"Mean","aggregate":"avg","field":"size"}]}`,
		"report/spread", `{"label":"Spread","type":"matrix","dataset":"work","rows":["state"],"columns":["done"],"values":["mean"],"chart":{"type":"pie","xAxis":"state","yAxis":"mean"}}`,
		"view/task", `{"list":{"columns":["title"],"grouping":{"fields":[{"field":"state"}]},"sort":"title",
			"tabs":[{"name":"big","filter":[{"field":"size","operator":"greater_than","value":2}]}],"appearance":{"allowedVisualizations":["grid","kanban","chart","map"]},
			"kanban":{"groupByField":"state","columns":["title"],"summarizeField":"size"},"chart":{"dataset":"work","dimensions":["state"],"values":["mean"]},
			"bulkActionDefs":[{"name":"resize","operation":"update","params":[{"name":"size","type":"number","required":true}]}]}}`)
	p.addOne("task", map[string]any{"title": "A", "state": "todo", "size": decimal.NewFromInt(1), "done": true})
	p.addOne("task", map[string]any{"title": "B", "state": "gone", "size": decimal.NewFromInt(8), "done": true})
	id := p.addOne("task", map[string]any{"title": "C", "state": "todo", "size": decimal.NewFromInt(3), "done": false})

	p.get("/objects/task", "Waiting A C Gone B", "Grid Kanban Chart", "!as=map")
	p.get("/objects/task?tab=big", "Waiting C Gone B")
	p.get("/objects/task?as=kanban", "Waiting 2 4 A C Gone 1 8 B")
	p.get("/objects/task?as=chart", "Waiting · Mean: 2")
	p.get("/reports/spread", "Waiting · Mean: 2", "No Yes Total Waiting 3 1 2 Gone 8 8 Total 3 4.5 4")
	p.expect("POST", "/change/task?do=resize&record="+id, "was.size=", http.StatusUnprocessableEntity, `id="about-size" class="field-error"`)
	p.expect("POST", "/change/task?do=resize&record="+id, "was.size=&f.size=1", http.StatusSeeOther)
	p.get("/objects/task?tab=big", "1–1 of 1")
}

func TestAColumnsSummaryIsShownAsItsFieldIs(t *testing.T) {
	p := publish(t, "object/task", task, "view/task", `{"list":{"columns":[{"field":"title","summary":"percent_filled"},{"field":"size","summary":"avg"},
		{"field":"starts","summary":"min"},{"field":"ends","summary":"max"},{"field":"state","summary":"count_empty"}]}}`)
	p.addOne("task", map[string]any{"title": "A", "size": decimal.NewFromInt(1), "starts": "2027-03-01"})
	p.addOne("task", map[string]any{"size": decimal.NewFromInt(2), "starts": "2027-04-01"})
	p.get("/objects/task", "Filled 50% Average 1.5 Least 1 Mar 2027 Most – Empty 2")
}

func TestAColumnReadsThroughLookupsUnderTheReadersRights(t *testing.T) {
	admin := publish(t, "object/region", `{"fields":{"name":{"type":"text"}}}`,
		"object/account", `{"fields":{"name":{"type":"text"},"tier":{"type":"select","options":[{"value":"top","label":"Gold"}]},
			"margin":{"type":"number"},"region":{"type":"lookup","reference":"region"}}}`,
		"object/deal", `{"sharingModel":"public_read","fields":{"name":{"type":"text"},"account":{"type":"lookup","reference":"account"}}}`,
		"view/deal", `{"list":{"columns":["name","account.tier","account.margin","account.region.name"],"sort":"name",
			"tabs":[{"name":"gold","filter":[{"field":"account.tier","operator":"equals","value":"top"}]}]}}`,
		"permission/seller", `{"objects":{"deal":{"allowRead":true},"account":{"allowRead":true}},"fields":{"account.margin":{"readable":false}}}`)
	seller := admin.app.NewUser("seller", auth.Member, "seller").Principal().User.ID
	north := admin.addOne("region", map[string]any{"name": "North"})
	own := admin.addOne("account", map[string]any{"tier": "top", "margin": decimal.NewFromInt(4711), "region": north, "owner_id": seller})
	admin.addOne("deal", map[string]any{"name": "A", "account": own})
	admin.addOne("deal", map[string]any{"name": "B", "account": admin.addOne("account", map[string]any{"tier": "top"})})
	admin.addOne("deal", map[string]any{"name": "C"})

	admin.get("/objects/deal", "Account › Tier Account › Margin Account › Region › Name A Gold 4,711 North B Gold – – C – – –", "!sort=account")
	admin.get("/objects/deal?tab=gold", "1–2 of 2")
	admin.get("/objects/account/"+own, "A Gold 4,711 North")
	signIn(t, admin.app, "seller@example.com").get("/objects/deal", "Name Account › Tier A Gold B – C –", "!Margin", "!North")
}

func TestALookupShowsItsDisplayField(t *testing.T) {
	admin := publish(t, "object/part", `{"sharingModel":"public_read","fields":{"name":{"type":"text"},"code":{"type":"text"}}}`,
		"object/job", `{"sharingModel":"public_read","fields":{"name":{"type":"text"},"part":{"type":"lookup","reference":"part","displayField":"code"}}}`,
		"permission/fitter", `{"objects":{"part":{"allowRead":true},"job":{"allowRead":true}},"fields":{"part.code":{"readable":false}}}`)
	admin.addOne("job", map[string]any{"name": "Mend", "part": admin.addOne("part", map[string]any{"name": "Bolt", "code": "X-17"})})
	admin.get("/objects/job?has.part=x-1", "Mend X-17")
	admin.get("/create/job", "X-17</option>")
	admin.app.NewUser("fitter", auth.Member, "fitter")
	fitter := signIn(t, admin.app, "fitter@example.com")
	fitter.get("/objects/job?has.part=bolt", "Mend Bolt", "!X-17")
	fitter.get("/objects/job?has.part=x-1", "Nothing matches")
}
