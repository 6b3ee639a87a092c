package app

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/testing/corpus"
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
	session, err := a.Access.SignIn(t.Context(), "127.0.0.1:1", auth.Login{Email: email, Password: apptest.Password})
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
	variable := regexp.MustCompile(`(objects/\w+/|record=|back=|sort=|month=|figure\.[\w.]+=|f\.\w+=)[^/&?]*`)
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
			a, in := apptest.New(t), draft.ImportInput{SkipUnsupported: true}
			for _, item := range corpus.Offline(t, name) {
				in.Items = append(in.Items, apptest.Item(metadata.Type(item.Type), item.Name, string(item.Definition)))
			}
			if _, err := a.Drafts.Import(t.Context(), a.Admin.Principal(), in); err != nil {
				t.Fatal(err)
			}
			admin := signIn(t, a, apptest.AdminEmail)
			previewed := admin.crawl(previewRoot + "/browse")
			a.Publish()
			if opened := admin.crawl(appRoot + "/browse"); opened < 20 || previewed < 10 {
				t.Errorf("only %d pages and %d previews were reached", opened, previewed)
			}
			a.NewUser("member", auth.Member, strings.Fields(set)...)
			signIn(t, a, "member@example.com").crawl(appRoot + "/browse")
		})
	}
}

const task = `{"label":"Task","pluralLabel":"Tasks","indexes":[{"fields":["title"]}],"fields":{"title":{"type":"text"},"size":{"type":"number"},"done":{"type":"boolean"},
	"starts":{"type":"date"},"ends":{"type":"date"},"at":{"type":"datetime"},"parent":{"type":"lookup","reference":"task"},
	"state":{"type":"select","options":[{"value":"todo","label":"Waiting"},{"value":"gone","label":"Gone"}]}}}`

func numbered(i int) map[string]any {
	return map[string]any{"title": fmt.Sprintf("T%04d", i), "size": decimal.NewFromInt(int64(i))}
}

func TestTheMenuFollowsTheAppAndTheVisitorsRights(t *testing.T) {
	admin := publish(t, "object/task", task, "object/salary", `{"fields":{"name":{"type":"text"}}}`, "permission/reader", `{"objects":{"task":{"allowRead":true}}}`,
		"app/work", `{"label":"Work","navigation":[{"id":"pay","type":"group","label":"Pay","children":[{"id":"salaries","type":"object","label":"Salaries","objectName":"salary"}]},
		{"id":"gone","type":"object","label":"Gone tasks","objectName":"task","filters":{"state":"gone"}},{"id":"help","type":"url","label":"Help","url":"https://example.com/","visible":false}]}`)
	admin.addOne("task", map[string]any{"title": "Kept", "state": "todo"})
	admin.addOne("task", map[string]any{"title": "Lost", "state": "gone"})
	admin.get("/objects/task?app=work&entry=gone", "Lost", "!Kept", "Salaries", "!Help")

	admin.app.NewUser("member", auth.Member, "reader")
	member := signIn(t, admin.app, "member@example.com")
	if first := member.expect("GET", "/", "", http.StatusSeeOther).Header().Get("Location"); first != appRoot+"/objects/task?app=work&entry=gone" {
		t.Errorf("the app opens at %s", first)
	}
	member.get("/objects/task", "Gone tasks", "!Salaries", "!Pay<", "!New Task")
}

func TestAMenuLeavesOutPagesAndBorrowsLabels(t *testing.T) {
	p := publish(t, "object/task", task, "object/deal", `{"pluralLabel":"Open deals","fields":{"name":{"type":"text"}}}`,
		"app/work", `{"label":"Work","navigation":[{"id":"start","type":"page","label":"Start here","pageName":"start"},{"id":"deals","type":"object","objectName":"deal"}]}`)
	p.get("/objects/task", "Open deals", "!Start here")
}

func TestEitherKeySwitchesOffEditingInAList(t *testing.T) {
	p := publish(t, "object/task", task, "view/task", `{"list":{"columns":["title","size"],"userActions":{"editInline":true}},
		"listViews":{"old":{"columns":["title","size"],"inlineEdit":false},"new":{"columns":["title","size"],"userActions":{"editInline":false}}}}`)
	p.addOne("task", map[string]any{"title": "Kept"})
	for view, want := range map[string]bool{"default": true, "old": false, "new": false} {
		if got := strings.Contains(p.expect("GET", "/objects/task?view="+view, "", http.StatusOK).Body.String(), "data-was"); got != want {
			t.Errorf("the list %s has cells to edit: %v", view, got)
		}
	}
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
