package published

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/app/apptest"
	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/corpus"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/web"
)

// person requests pages with one session.
type person struct {
	t      testing.TB
	app    *apptest.App
	mux    *web.Mux
	cookie *http.Cookie
}

func signIn(t testing.TB, a *apptest.App, email string) person {
	t.Helper()
	session, err := a.Access.SignIn(t.Context(), "127.0.0.1:1", access.Login{Email: email, Password: apptest.Password})
	if err != nil {
		t.Fatal(err)
	}
	p := person{t, a, new(web.Mux), a.Access.Cookies(session)[0]}
	New(a.App).Routes(p.mux)
	return p
}

// publish returns the admin of an app made of pairs of "type/name" and definition.
func publish(t testing.TB, pairs ...string) person {
	t.Helper()
	a := apptest.New(t)
	var items []authoring.Item
	for i := 0; i < len(pairs); i += 2 {
		itemType, name, _ := strings.Cut(pairs[i], "/")
		items = append(items, apptest.Item(metadata.Type(itemType), name, pairs[i+1]))
	}
	a.Publish(items...)
	return signIn(t, a, apptest.AdminEmail)
}

func (p person) request(method, path, form string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, path, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.AddCookie(p.cookie)
	w := httptest.NewRecorder()
	p.mux.ServeHTTP(w, r)
	return w
}

var (
	tags  = regexp.MustCompile(`(?:<[^>]*>|\s)+`)
	links = regexp.MustCompile(`href="(/console/(?:app|preview)/[^"]*)"`)
)

func mainText(w *httptest.ResponseRecorder) string {
	_, main, _ := strings.Cut(w.Body.String(), `<main id="main" tabindex="-1">`)
	return html.UnescapeString(tags.ReplaceAllString(main, " "))
}

// expect checks the status of a page under appRoot, and texts that it has or, after "!", lacks.
func (p person) expect(method, path, form string, status int, texts ...string) *httptest.ResponseRecorder {
	p.t.Helper()
	w := p.request(method, appRoot+path, form)
	if w.Code != status {
		p.t.Fatalf("%s %s: status %d, want %d: %s", method, path, w.Code, status, mainText(w))
	}
	for _, text := range texts {
		wanted, unwanted := strings.CutPrefix(text, "!")
		if has := strings.Contains(mainText(w), wanted) || strings.Contains(html.UnescapeString(w.Body.String()), wanted); has == unwanted {
			p.t.Errorf("%s %s: want %q: %s", method, path, text, mainText(w))
		}
	}
	return w
}

func (p person) get(path string, texts ...string) {
	p.t.Helper()
	p.expect("GET", path, "", http.StatusOK, texts...)
}

// add stores n records, and returns the last one's id.
func (p person) add(object string, n int, values func(i int) map[string]any) (id string) {
	p.t.Helper()
	err := p.app.Records.Write(p.t.Context(), p.app.Admin.Principal(), func(s *records.Session) error {
		for i := range n {
			record, err := s.Create(object, values(i))
			if err != nil {
				return err
			}
			id = record.ID()
		}
		return nil
	})
	if err != nil {
		p.t.Fatal(err)
	}
	return id
}

func (p person) addOne(object string, values map[string]any) string {
	p.t.Helper()
	return p.add(object, 1, func(int) map[string]any { return values })
}

// crawl opens one link of each shape that can be reached, and returns how many that is.
func (p person) crawl(start string) int {
	variable := regexp.MustCompile(`(objects/\w+/|record=|back=|sort=|month=|f\.\w+=)[^/&?]*`)
	seen, from := map[string]bool{}, map[string]string{}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		w := p.request("GET", queue[0], "")
		if w.Code != http.StatusOK && w.Code != http.StatusSeeOther {
			p.t.Errorf("%s, linked from %s: status %d: %s", queue[0], from[queue[0]], w.Code, mainText(w))
		}
		for _, match := range links.FindAllStringSubmatch(w.Body.String(), -1) {
			link := html.UnescapeString(match[1])
			if shape := variable.ReplaceAllString(link, "$1"); !seen[shape] {
				seen[shape], from[link], queue = true, queue[0], append(queue, link)
			}
		}
	}
	return len(seen)
}

func TestEveryLinkOfTheCorpusAppsOpens(t *testing.T) {
	for name, set := range map[string]string{"crm": "crm_sales_user", "todo": "", "showcase": "showcase_contributor"} {
		t.Run(name, func(t *testing.T) {
			a, in := apptest.New(t), authoring.ImportInput{SkipUnsupported: true}
			for _, item := range corpus.Offline(t, name) {
				in.Items = append(in.Items, apptest.Item(metadata.Type(item.Type), item.Name, string(item.Definition)))
			}
			if _, err := a.Authoring.Import(t.Context(), a.Admin.Principal(), in); err != nil {
				t.Fatal(err)
			}
			admin := signIn(t, a, apptest.AdminEmail)
			previewed := admin.crawl(previewRoot + "/browse")
			a.Publish()
			if opened := admin.crawl(appRoot + "/browse"); opened < 20 || previewed < 10 {
				t.Errorf("only %d pages and %d previews were reached", opened, previewed)
			}
			a.NewUser("member", access.Member, strings.Fields(set)...)
			signIn(t, a, "member@example.com").crawl(appRoot + "/browse")
		})
	}
}

const task = `{"label":"Task","pluralLabel":"Tasks","indexes":[{"fields":["title"]}],"fields":{"title":{"type":"text"},"size":{"type":"number"},"done":{"type":"boolean"},
	"starts":{"type":"date"},"ends":{"type":"date"},"at":{"type":"datetime"},"parent":{"type":"lookup","reference":"task"},
	"state":{"type":"select","options":[{"value":"todo","label":"Waiting"},{"value":"gone","label":"Gone"}]}}}`

func numbered(i int) map[string]any {
	return map[string]any{"title": fmt.Sprintf("T%04d", i), "size": float64(i)}
}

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

func TestTheMenuFollowsTheAppAndTheVisitorsRights(t *testing.T) {
	admin := publish(t, "object/task", task, "object/salary", `{"fields":{"name":{"type":"text"}}}`, "permission/reader", `{"objects":{"task":{"allowRead":true}}}`,
		"app/work", `{"label":"Work","navigation":[{"id":"pay","type":"group","label":"Pay","children":[{"id":"salaries","type":"object","label":"Salaries","objectName":"salary"}]},
		{"id":"gone","type":"object","label":"Gone tasks","objectName":"task","filters":{"state":"gone"}},{"id":"help","type":"url","label":"Help","url":"https://example.com/","visible":false}]}`)
	admin.addOne("task", map[string]any{"title": "Kept", "state": "todo"})
	admin.addOne("task", map[string]any{"title": "Lost", "state": "gone"})
	admin.get("/objects/task?app=work&entry=gone", "Lost", "!Kept", "Salaries", "!Help")

	admin.app.NewUser("member", access.Member, "reader")
	member := signIn(t, admin.app, "member@example.com")
	if first := member.expect("GET", "/", "", http.StatusSeeOther).Header().Get("Location"); first != appRoot+"/objects/task?app=work&entry=gone" {
		t.Errorf("the app opens at %s", first)
	}
	member.get("/objects/task", "Gone tasks", "!Salaries", "!Pay<", "!New Task")
}

func TestActionsOnRowsAndOnTickedRecords(t *testing.T) {
	p := publish(t, "object/task", task,
		"action/grow", `{"label":"Grow","objectName":"task","operation":"update","params":[{"field":"size","required":true}],"confirmText":"Sure?","visible":"record.title != 'Fixed'"}`,
		"action/look", `{"label":"Look","objectName":"task","type":"url","target":"https://example.com/${ctx.recordId}?q=${param.word}","params":[{"name":"word","required":true}]}`,
		"action/split", `{"label":"Split","objectName":"task","type":"form","mode":"create","target":"task.form","locations":["list_item"]}`,
		"view/task", `{"list":{"columns":["title","size","state"],"rowActions":["grow"],"bulkActions":["grow"],
			"bulkActionDefs":[{"name":"drop","operation":"update","patch":{"state":"gone"},"visible":"record.title != 'Fixed'"}]}}`)
	free, fixed := p.addOne("task", map[string]any{"title": "Free"}), p.addOne("task", map[string]any{"title": "Fixed"})
	both := "&record=" + free + "&record=" + fixed
	p.get("/objects/task", "Free – – Grow Split Fixed – – Split", "f.parent="+free)

	p.get("/actions/grow?object=task"+both, "Sure?", "2 records")
	p.expect("POST", "/actions/grow?object=task&record="+free, "was.size=", http.StatusUnprocessableEntity, `id="about-size" class="field-error"`)
	p.expect("POST", "/actions/grow?object=task"+both, "was.size=&f.size=7", http.StatusForbidden, "ran on 1 record", "Record: Fixed")
	p.expect("POST", "/change/task?do=drop"+both, "", http.StatusUnprocessableEntity, "no record was changed")
	p.get("/objects/task", "Free 7 – ")
	p.expect("POST", "/change/task?do=drop&record="+free, "", http.StatusSeeOther)
	p.get("/objects/task", "Free 7 Gone")

	p.expect("POST", "/actions/look?object=task&record="+free, "was.word=&f.word="+url.QueryEscape("a&b #c"), http.StatusOK, `href="https://example.com/`+free+`?q=a%26b%20%23c"`)
	if next := p.expect("POST", "/change/task?do=delete&back=//example.com"+both, "", http.StatusSeeOther).Header().Get("Location"); next != appRoot+"/objects/task" {
		t.Errorf("deleting leads to %s", next)
	}
	p.get("/objects/task", "No records here")
}

func TestADraftWarnsOfBulkButtonsThatAreNotShown(t *testing.T) {
	p := publish(t, "object/task", task, "action/look", `{"label":"Look","objectName":"task","type":"url","target":"/task"}`,
		"view/task", `{"list":{"columns":["title"],"bulkActions":["edit","look"],"bulkActionDefs":[{"name":"nothing","operation":"custom"}]}}`)
	p.addOne("task", nil)
	p.get("/objects/task", "!Ticked rows")
	if warnings := p.app.Snapshot().Live.Get(metadata.Key{Type: metadata.TypeView, Name: "task"}).Warnings; len(warnings) != 3 {
		t.Errorf("the warnings are %q", warnings.Strings())
	}
}

func TestAListsGroupsTabsAndLayouts(t *testing.T) {
	p := publish(t, "object/task", task,
		"dataset/work", `{"label":"Work","object":"task","dimensions":[{"name":"state","field":"state"},{"name":"done","field":"done"}],"measures":[{"name":"mean","label":"Mean","aggregate":"avg","field":"size"}]}`,
		"report/spread", `{"label":"Spread","type":"matrix","dataset":"work","rows":["state"],"columns":["done"],"values":["mean"],"chart":{"type":"pie","xAxis":"state","yAxis":"mean"}}`,
		"view/task", `{"list":{"columns":["title"],"grouping":{"fields":[{"field":"state"}]},"sort":"title",
			"tabs":[{"name":"big","filter":[{"field":"size","operator":"greater_than","value":2}]}],"appearance":{"allowedVisualizations":["grid","kanban","chart","map"]},
			"kanban":{"groupByField":"state","columns":["title"],"summarizeField":"size"},"chart":{"dataset":"work","dimensions":["state"],"values":["mean"]},
			"bulkActionDefs":[{"name":"resize","operation":"update","params":[{"name":"size","type":"number","required":true}]}]}}`)
	p.addOne("task", map[string]any{"title": "A", "state": "todo", "size": 1.0, "done": true})
	p.addOne("task", map[string]any{"title": "B", "state": "gone", "size": 8.0, "done": true})
	id := p.addOne("task", map[string]any{"title": "C", "state": "todo", "size": 3.0, "done": false})

	p.get("/objects/task", "Gone B Waiting A C", "Grid Kanban Chart", "!as=map")
	p.get("/objects/task?tab=big", "Gone B Waiting C")
	p.get("/objects/task?as=kanban", "Waiting 2 4 A C Gone 1 8 B")
	p.get("/objects/task?as=chart", "Waiting · Mean: 2")
	p.get("/reports/spread", "Waiting · Mean: 2", "No Yes Total Waiting 3 1 2 Gone 8 8 Total 3 4.5 4")
	p.expect("POST", "/change/task?do=resize&record="+id, "was.size=", http.StatusUnprocessableEntity, `id="about-size" class="field-error"`)
	p.expect("POST", "/change/task?do=resize&record="+id, "was.size=&f.size=1", http.StatusSeeOther)
	p.get("/objects/task?tab=big", "1–1 of 1")
}

func TestAMaskedValueStaysMaskedAndStored(t *testing.T) {
	admin := publish(t, "capability/pii", `{"label":"PII"}`, "permission/clerk", `{"objects":{"person":{"allowRead":true,"allowEdit":true}}}`,
		"object/person", `{"sharingModel":"public_read_write","fields":{"name":{"type":"text"},"boss":{"type":"user"},"phone":{"type":"phone","maskingRule":"phone","requiredPermissions":["pii"]}}}`)
	id := admin.addOne("person", map[string]any{"name": "P", "phone": "13812345678"})
	admin.app.NewUser("clerk", access.Member, "clerk")
	clerk := signIn(t, admin.app, "clerk@example.com")
	clerk.get("/objects/person?sort=phone", "138****5678", "!1234", "!tel:", "!has.phone")
	clerk.get("/objects/person?q=1234", "Nothing matches")
	clerk.get("/objects/person/"+id+"/edit", "!1234", "admin@example.com</option>")
	clerk.expect("POST", "/objects/person/"+id+"/edit", "f.name=Q&was.name="+fingerprint(&metadata.Field{Type: "text"}, []string{"P"}, nil), http.StatusSeeOther)
	admin.get("/objects/person/"+id, "Name Q", "13812345678")
}

func TestAFormOffersOnlyWhatMayBeWritten(t *testing.T) {
	p := publish(t, "object/deal", `{"fields":{"name":{"type":"text"},"code":{"type":"text","required":true},"won":{"type":"boolean"},"stamp":{"type":"text","readonly":true},
		"price":{"type":"number","readonlyWhen":"record.won == true"},"inner":{"type":"text","hidden":true},"key":{"type":"secret"},"source":{"type":"text"}}}`,
		"view/deal", `{"form":{"defaults":{"source":"console"},"sections":[{"fields":[{"field":"name","required":true},"won","stamp","price"]}]}}`)
	p.get("/create/deal", `name="f.code"`, `name="f.price"`, "!stamp", "!inner")
	p.expect("POST", "/create/deal", "was.name=&was.code=", http.StatusUnprocessableEntity, `id="about-name" class="field-error"`, `id="about-code" class="field-error"`)
	p.expect("POST", "/create/deal", "was.name=&f.name=N&was.code=&f.code=C&was.stamp=&f.stamp=forged", http.StatusForbidden)
	p.expect("POST", "/create/deal", "was.name=&f.name=N&was.code=&f.code=C", http.StatusSeeOther)
	p.get("/objects/deal", "1–1 of 1")
	p.get("/objects/deal?has.source=console", "1–1 of 1")

	id := p.addOne("deal", map[string]any{"code": "W", "won": true, "price": 5.0, "key": "hunter2"})
	p.get("/objects/deal/"+id+"/edit", "Price 5", `!name="f.price"`, `!name="f.stamp"`, `name="f.key"`, "!hunter2")
}

func TestAFormsConditionsReadThroughLookups(t *testing.T) {
	p := publish(t, "object/deal", `{"fields":{"won":{"type":"boolean"},"follows":{"type":"tree"},
		"price":{"type":"number","readonlyWhen":"record.follows.won"},"excuse":{"type":"text","visibleWhen":"!record.follows.won"}}}`)
	for won, parts := range map[bool][]string{true: {`!name="f.price"`, "!Excuse"}, false: {`name="f.price"`, "Excuse"}} {
		id := p.addOne("deal", map[string]any{"follows": p.addOne("deal", map[string]any{"won": won}), "excuse": "late"})
		p.get("/objects/deal/"+id+"/edit", parts[0])
		p.get("/objects/deal/"+id, parts[1])
	}
}

func TestAPhoneNumberIsALink(t *testing.T) {
	p := publish(t, "object/person", `{"fields":{"name":{"type":"text"},"phone":{"type":"phone"}}}`)
	p.get("/objects/person/"+p.addOne("person", map[string]any{"name": "<P>", "phone": "+47 555 0100"}), `href="tel:+475550100"`, "!ZgotmplZ")
	if page := p.request("GET", appRoot+"/objects/person", "").Body.String(); strings.Contains(page, "<P>") || !strings.Contains(page, "&lt;P&gt;") {
		t.Errorf("the name is not shown as text: %s", page)
	}
}

func TestACustomBulkActionKeepsItsListsConditions(t *testing.T) {
	p := publish(t, "object/task", task, "action/finish", `{"label":"Finish","objectName":"task","operation":"update","patch":{"done":true}}`,
		"view/task", `{"list":{"columns":["title","done"],
			"bulkActionDefs":[{"name":"finish","operation":"custom","maxRecords":2,"confirmText":"Really?","visible":"record.size < 5"}]}}`)
	ticked := func(sizes ...float64) string {
		path := "/actions/finish?object=task&view=default"
		for _, size := range sizes {
			path += "&record=" + p.addOne("task", map[string]any{"size": size})
		}
		return path
	}
	p.expect("POST", ticked(1, 2, 3), "", http.StatusUnprocessableEntity, "at most 2 records")
	p.expect("POST", ticked(1, 9), "", http.StatusUnprocessableEntity, "not offered for every chosen record")
	p.get("/objects/task?is.done=true", "Nothing matches")
	path := ticked(1, 2)
	p.get(path, "Really?")
	p.expect("POST", path, "", http.StatusSeeOther)
	p.get("/objects/task?is.done=true", "1–2 of 2")
}

func TestALookupShowsItsDisplayField(t *testing.T) {
	admin := publish(t, "object/part", `{"sharingModel":"public_read","fields":{"name":{"type":"text"},"code":{"type":"text"}}}`,
		"object/job", `{"sharingModel":"public_read","fields":{"name":{"type":"text"},"part":{"type":"lookup","reference":"part","displayField":"code"}}}`,
		"permission/fitter", `{"objects":{"part":{"allowRead":true},"job":{"allowRead":true}},"fields":{"part.code":{"readable":false}}}`)
	admin.addOne("job", map[string]any{"name": "Mend", "part": admin.addOne("part", map[string]any{"name": "Bolt", "code": "X-17"})})
	admin.get("/objects/job?has.part=x-1", "Mend X-17")
	admin.get("/create/job", "X-17</option>")
	admin.app.NewUser("fitter", access.Member, "fitter")
	fitter := signIn(t, admin.app, "fitter@example.com")
	fitter.get("/objects/job?has.part=bolt", "Mend Bolt", "!X-17")
	fitter.get("/objects/job?has.part=x-1", "Nothing matches")
}

func TestKeysThatOrderAndName(t *testing.T) {
	p := publish(t, "object/deal", `{"fields":{"name":{"type":"text"},"size":{"type":"number","group":"money_matters"}}}`,
		"dashboard/wall", `{"label":"Wall","widgets":[],"refreshIntervalSeconds":1}`,
		"view/deal", `{"list":{"columns":["name","size"],"fieldOrder":["size"],"tabs":[{"name":"late","order":2},{"name":"early","order":1}]},"form":{"title":"Offer a deal"}}`)
	p.get("/objects/deal", "Early Late Size Name")
	p.get("/create/deal", "Offer a deal Enter saves Name Money matters Size")
	if seconds := p.expect("GET", "/dashboards/wall", "", http.StatusOK).Header().Get("Refresh"); seconds != "30" {
		t.Errorf("the dashboard reloads after %q seconds", seconds)
	}
}

func TestAColumnsSummaryIsShownAsItsFieldIs(t *testing.T) {
	p := publish(t, "object/task", task, "view/task", `{"list":{"columns":[{"field":"title","summary":"percent_filled"},{"field":"size","summary":"avg"},
		{"field":"starts","summary":"min"},{"field":"ends","summary":"max"},{"field":"state","summary":"count_empty"}]}}`)
	p.addOne("task", map[string]any{"title": "A", "size": 1.0, "starts": "2027-03-01"})
	p.addOne("task", map[string]any{"size": 2.0, "starts": "2027-04-01"})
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
	seller := admin.app.NewUser("seller", access.Member, "seller").Principal().User.ID
	north := admin.addOne("region", map[string]any{"name": "North"})
	own := admin.addOne("account", map[string]any{"tier": "top", "margin": 4711.0, "region": north, "owner_id": seller})
	admin.addOne("deal", map[string]any{"name": "A", "account": own})
	admin.addOne("deal", map[string]any{"name": "B", "account": admin.addOne("account", map[string]any{"tier": "top"})})
	admin.addOne("deal", map[string]any{"name": "C"})

	admin.get("/objects/deal", "Account › Tier Account › Margin Account › Region › Name A Gold 4,711 North B Gold – – C – – –", "!sort=account")
	admin.get("/objects/deal?tab=gold", "1–2 of 2")
	admin.get("/objects/account/"+own, "A Gold 4,711 North")
	signIn(t, admin.app, "seller@example.com").get("/objects/deal", "Name Account › Tier A Gold B – C –", "!Margin", "!North")
}
