package console

import (
	"crypto/sha256"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/ui/people"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/store"
)

// visitor requests pages with one set of headers.
type visitor struct {
	t      testing.TB
	app    *apptest.App
	mux    *web.Mux
	header http.Header
}

// newConsole returns the admin's view of an app in which note is published.
func newConsole(t testing.TB) visitor {
	t.Helper()
	v := visitor{t: t, app: apptest.New(t), mux: new(web.Mux)}
	New(v.app.App, people.Config{PublicURL: "http://127.0.0.1:8787"}).Routes(v.mux)
	v.app.Publish(apptest.Item(metadata.TypeObject, "note", `{"label":"Note","fields":{"text":{"type":"text"}}}`))
	return v.signedIn(apptest.AdminEmail)
}

func (v visitor) anonymous() visitor {
	v.header = nil
	return v
}

func (v visitor) with(name, value string) visitor {
	if v.header = v.header.Clone(); v.header == nil {
		v.header = http.Header{}
	}
	v.header.Set(name, value)
	return v
}

func (v visitor) signedIn(email string) visitor {
	v.t.Helper()
	answer := v.anonymous().post("/console/login", url.Values{"email": {email}, "password": {apptest.Password}}).want(http.StatusSeeOther)
	cookie, _, _ := strings.Cut(answer.Header().Get("Set-Cookie"), ";")
	return v.with("Cookie", cookie)
}

func (v visitor) as(role auth.Role) visitor {
	v.app.NewUser(string(role), role)
	return v.signedIn(string(role) + "@example.com")
}

type answer struct {
	*httptest.ResponseRecorder
	t testing.TB
}

func (v visitor) do(method, path string, form url.Values) answer {
	r := httptest.NewRequest(method, path, strings.NewReader(form.Encode()))
	r.Header = v.with("Content-Type", "application/x-www-form-urlencoded").header
	w := httptest.NewRecorder()
	v.mux.ServeHTTP(w, r)
	return answer{w, v.t}
}

func (v visitor) get(path string) answer                   { return v.do(http.MethodGet, path, nil) }
func (v visitor) post(path string, form url.Values) answer { return v.do(http.MethodPost, path, form) }

func (a answer) want(status int, texts ...string) answer {
	a.t.Helper()
	body := html.UnescapeString(a.Body.String())
	if a.Code != status {
		a.t.Fatalf("status %d, want %d:\n%s", a.Code, status, body)
	}
	for _, text := range texts {
		if !strings.Contains(body, text) {
			a.t.Fatalf("the page lacks %q:\n%s", text, body)
		}
	}
	return a
}

var reviewInput = regexp.MustCompile(`name="(seen|ticked|risks|filled|focus|item)[^"]*"[^>]* value="([^"]*)"`)

// press returns the review page's form with every acknowledged draft ticked, as sent by a button.
func (a answer) press(button string) url.Values {
	form := url.Values{"do": {button}}
	for _, input := range reviewInput.FindAllStringSubmatch(a.Body.String(), -1) {
		form.Add(input[1], input[2])
	}
	return form
}

// acknowledgeRisks returns the review page's form as sent by the button next to its new risks.
func (a answer) acknowledgeRisks() url.Values {
	form := a.press(regexp.MustCompile(`acknowledge-risks[^"]*`).FindString(a.Body.String()))
	form["item"] = strings.Fields(form.Get("ticked"))
	return form
}

func (v visitor) storeDigest() string {
	v.t.Helper()
	digest := sha256.New()
	err := v.app.DB.View(v.t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Range{Start: []byte{0}, End: []byte{0xff}}, func(key, value []byte) bool {
			digest.Write(key)
			digest.Write(value)
			return true
		})
	})
	if err != nil {
		v.t.Fatal(err)
	}
	return string(digest.Sum(nil))
}

func TestEveryRouteIsGuarded(t *testing.T) {
	admin := newConsole(t)
	admin.app.Patch(metadata.TypeObject, "note", `{"label":"Memo"}`)
	member, author := admin.as(auth.Member), admin.as(auth.Author)
	form := admin.get("/console/review").press("publish")
	filled := strings.NewReplacer("{$}", "", "{type}", "object", "{name}", "note", "{n}", "1", "{id}", admin.app.Admin.Principal().User.ID)
	inline := regexp.MustCompile(`<style|<script>|\sstyle=|\son[a-z]+=`)
	forStrangers := regexp.MustCompile(`^/console/(setup|join|login(/forgot|/passkey(/options)?|/sso(/callback)?)?)$|^/(upload|forms)/`)
	stored := admin.storeDigest()

	for _, pattern := range admin.mux.Patterns {
		method, path, ok := strings.Cut(filled.Replace(pattern), " ")
		if !ok || path == "/" || strings.Contains(path, "/static/") {
			continue
		}
		refuses := func(who string, v visitor) {
			if got := v.do(method, path, form).Code; got != http.StatusForbidden {
				t.Errorf("%s %s: %s got %d", method, path, who, got)
			}
		}
		if method == http.MethodPost {
			refuses("another site", admin.with("Sec-Fetch-Site", "cross-site"))
		} else {
			page := admin.get(path)
			policy := page.Header().Get("Content-Security-Policy")
			if page.Code >= 500 || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") || inline.MatchString(page.Body.String()) {
				t.Errorf("GET %s: status %d under %q, or inline code", path, page.Code, policy)
			}
		}
		if forStrangers.MatchString(path) {
			continue
		}
		if to := admin.anonymous().do(method, path, form).Header().Get("Location"); !strings.HasPrefix(to, "/console/login?next=") {
			t.Errorf("%s %s: a stranger is sent to %q", method, path, to)
		}
		refuses("a key", admin.with("x-api-key", "osk_any"))
		if regexp.MustCompile(`^/console/(review|metadata|releases|admin)`).MatchString(path) {
			refuses("a member", member)
		}
		if strings.HasPrefix(path, "/console/admin") {
			refuses("an author", author)
		}
	}
	if admin.storeDigest() != stored {
		t.Error("a GET or a refused post changed the store")
	}
	admin.post("/console/review", form).want(http.StatusSeeOther)
	if admin.storeDigest() == stored {
		t.Error("the digest does not notice a publish")
	}
}

func TestSignInLeadsOnlyToThisServer(t *testing.T) {
	stranger := newConsole(t).anonymous()
	form := url.Values{"email": {apptest.AdminEmail}, "password": {"not the password"}, "next": {"//example.com"}}
	if page := stranger.post("/console/login", form).want(http.StatusUnauthorized, apptest.AdminEmail); strings.Contains(page.Body.String(), "not the password") {
		t.Error("the page repeats the password")
	}
	form.Set("password", apptest.Password)
	if to := stranger.post("/console/login", form).Header().Get("Location"); to != "/console/" {
		t.Errorf("signing in leads to %q", to)
	}
}

func TestWhoMayPublish(t *testing.T) {
	admin := newConsole(t)
	author, publisher := admin.as(auth.Author), admin.as(auth.Publisher)
	admin.app.Patch(metadata.TypeObject, "note", `{"sharingModel":"public_read"}`)
	author.post("/console/review", author.get("/console/review").want(http.StatusOK, "Ask a publisher").press("publish")).want(http.StatusForbidden)
	form := publisher.get("/console/review").want(http.StatusOK, "needs an admin", "Widens access").press("publish")
	publisher.post("/console/review", form).want(http.StatusForbidden, "Nothing was published")
	admin.post("/console/review", admin.get("/console/review").press("publish")).want(http.StatusSeeOther)
}

func TestSelectionIsCompletedWithoutTheScript(t *testing.T) {
	admin := newConsole(t)
	admin.app.Draft(
		apptest.Item(metadata.TypeObject, "author", `{"fields":{"name":{"type":"text"}}}`),
		apptest.Item(metadata.TypeObject, "book", `{"fields":{"by":{"type":"lookup","reference":"author"}}}`),
		apptest.Item(metadata.TypeObject, "shelf", `{"fields":{"name":{"type":"text"}}}`),
	)
	admin.get("/console/review/object/book").want(http.StatusOK, "Review 2 drafts")
	form := admin.get("/console/review").press("publish")
	book := form["item"][1:2]
	form["item"] = form["item"][1:]
	form = admin.post("/console/review", form).want(http.StatusUnprocessableEntity, "Publish 1 draft<", "It needs the object").press("publish")
	form["item"] = book
	admin.post("/console/review", form).want(http.StatusUnprocessableEntity, "Publish 2 drafts")
}

func flowWith(name, runAs, step string) authoring.Item {
	return apptest.Item(metadata.TypeFlow, name, `{"label":"F","type":"autolaunched","runAs":"`+runAs+`",
		"nodes":[{"id":"s","type":"start","label":"S"},{"id":"n","label":"N",`+step+`}],"edges":[{"id":"e","source":"s","target":"n"}]}`)
}

func TestAPartIsJudgedWithoutTheOtherDrafts(t *testing.T) {
	admin := newConsole(t)
	admin.app.Publish(flowWith("helper", "system", `"type":"end"`))
	admin.app.Patch(metadata.TypeFlow, "helper", `{"runAs":"user"}`)
	admin.app.Draft(flowWith("caller", "user", `"type":"subflow","config":{"flowName":"helper"}`))
	const risk = "which reads and writes past"
	page := admin.get("/console/review")
	admin.get("/console/review/flow/caller").want(http.StatusOK, "Review 1 draft", risk)
	if strings.Contains(page.Body.String(), risk) {
		t.Fatal("the two together have no such risk")
	}
	form := page.press("publish")
	form["item"] = form["item"][:1]
	form = admin.then(admin.post("/console/review", form).want(http.StatusConflict, "risks that the page did not show", risk).acknowledgeRisks()).press("publish")
	form["item"] = form["item"][:1]
	admin.post("/console/review", form).want(http.StatusSeeOther)
	if admin.app.Snapshot().DraftCount() != 1 {
		t.Error("the part was not published once its risk had been shown")
	}
}

func TestARiskOfAnyKindIsShown(t *testing.T) {
	groups := groupRisks(namedRisks{risks: []risk.Risk{{Kind: "some_other", Message: "a"}, {Kind: risk.AccessWidened, Message: "b"}}})
	if len(groups) != 2 || groups[0].Text != "Widens access" || groups[1].Text != "Some other" {
		t.Errorf("the groups are %+v", groups)
	}
}

func TestRollbackShowsItsRisks(t *testing.T) {
	admin := newConsole(t)
	for _, model := range []string{"public_read", "private"} {
		admin.app.Patch(metadata.TypeObject, "note", `{"sharingModel":"`+model+`"}`)
		admin.app.Publish()
	}
	publisher := admin.as(auth.Publisher)
	page := publisher.get("/console/releases/3").want(http.StatusOK, "Widens access", "everyone with a grant reads all records", "Only an admin can roll this back")
	publisher.post("/console/releases/3", page.press("")).want(http.StatusForbidden)

	admin.app.Publish(apptest.Item(metadata.TypeObject, "shelf", `{"fields":{"name":{"type":"text"}}}`))
	admin.app.Publish(apptest.Item(metadata.TypeView, "shelf", `{"list":{"columns":["name"]}}`))
	admin.get("/console/releases/4").want(http.StatusOK, "Hides data", "cannot be rolled back as things stand")
}

func TestAFormOutlivesItsSession(t *testing.T) {
	stranger := newConsole(t).anonymous().with("Referer", "http://example.com/console/metadata/new")
	form := url.Values{"definition": {"{typed}"}}
	stranger.post("/console/metadata/new", form).want(http.StatusUnauthorized, `name="definition" value="{typed}"`)
	stranger.with("Sec-Fetch-Site", "cross-site").post("/console/metadata/new", form).want(http.StatusForbidden)
	stranger.post("/console/account", url.Values{"newPassword": {"never shown"}}).want(http.StatusSeeOther)
	stranger.post("/console/admin/secrets", url.Values{"secret": {"never shown"}}).want(http.StatusSeeOther)
}

func TestFormEditorTouchesOnlyWhatWasEdited(t *testing.T) {
	admin := newConsole(t)
	const definition = `{"label":{"de":"Fall","en":"Case"},"description":"Two\nlines","fields":{"gone":{"type":"text"},"n":{"type":"number","defaultValue":9007199254740993},` +
		`"state":{"type":"select","required":true,"options":[{"value":"new","label":"New: unread","color":"red"},{"value":"old","label":"Old"}]}}}`
	admin.app.Publish(apptest.Item(metadata.TypeObject, "case", definition))
	key := metadata.Key{Type: metadata.TypeObject, Name: "case"}
	base := admin.app.Snapshot().Current(key).Raw
	form := formValues(key.Type, base)
	form.Set("base", string(base))
	form.Set("revision", admin.app.Snapshot().Revision(key))
	const path = "/console/metadata/object/case/edit"
	if admin.post(path, form).want(http.StatusSeeOther); admin.app.Snapshot().DraftCount() > 0 {
		t.Fatal("an untouched form made a draft")
	}

	form.Set("label", "Matter")
	form.Set("remove.gone", "on")
	form.Set("options.state", "old: Old\r\nnew: New: unread\r\n")
	form.Set("new.type", "date")
	form.Set("new.name", "Due date")
	admin.post(path, form).want(http.StatusUnprocessableEntity, `value="Due date"`, `value="Matter"`)
	form.Set("new.name", "due")
	admin.post(path, form).want(http.StatusSeeOther)
	want := strings.NewReplacer(`"Case"`, `"Matter"`, `"gone":{"type":"text"},`, ``, `]}}}`, `]},"due":{"type":"date"}}}`).Replace(string(base))
	want = regexp.MustCompile(`\[(\{.*?\}),(\{.*?\})\]`).ReplaceAllString(want, "[$2,$1]")
	if got := string(admin.app.Snapshot().Current(key).Raw); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestItemsCanBeCreatedFoundAndDeleted(t *testing.T) {
	admin := newConsole(t)
	form := url.Values{"type": {"view"}, "name": {"note"}, "definition": {`{"list":{"columns":["text"]}`}}
	admin.post("/console/metadata/new", form).want(http.StatusUnprocessableEntity, form.Get("definition"))
	form.Set("definition", form.Get("definition")+"}")
	admin.post("/console/metadata/new", form).want(http.StatusSeeOther)
	admin.get("/console/metadata?search=TEX").want(http.StatusOK, "1 item<")
	admin.get("/console/metadata?package=other").want(http.StatusOK, "No item matches")
	admin.get("/console/metadata/object/note").want(http.StatusOK, `href="/console/metadata/view/note"`, "describe_metadata")

	admin.post("/console/metadata/view/note/delete", nil).want(http.StatusSeeOther)
	admin.post("/console/metadata/object/note/delete", nil).want(http.StatusSeeOther)
	admin.get("/console/review").want(http.StatusOK, "Deletes the object Note")
	admin.get("/console/metadata/object/note").want(http.StatusOK, "draft: delete")
	admin.app.Publish()
	admin.get("/console/metadata/object/note").want(http.StatusNotFound)
	admin.get("/console/metadata/object/note/history").want(http.StatusOK, "Release 1", "Release 2")
}

func TestTheListOfItemsPagesThroughLiveAndDraftedOnes(t *testing.T) {
	admin := newConsole(t)
	var live, drafted []authoring.Item
	want := []string{"note"}
	for i := range 2 * itemsPerPage {
		item := apptest.Item(metadata.TypeCapability, fmt.Sprintf("c%03d", i), `{}`)
		if want = append(want, item.Name); i%3 == 1 {
			drafted = append(drafted, item)
		} else {
			live = append(live, item)
		}
	}
	admin.app.Publish(live...)
	admin.app.Draft(drafted...)
	admin.app.Patch(metadata.TypeObject, "note", `{"label":"Memo"}`)

	var got []string
	for _, offset := range []string{"0", "100", "200"} {
		page := admin.get("/console/metadata?offset="+offset).want(http.StatusOK, "201 items").Body.String()
		for _, name := range regexp.MustCompile(`<strong>(\w+)</strong>`).FindAllStringSubmatch(page, -1) {
			got = append(got, name[1])
		}
		if strings.Contains(page, "Next page") == (offset == "200") {
			t.Errorf("at %s the link to the next page is wrong", offset)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the pages list %v", got)
	}
	admin.get("/console/metadata?type=capability&search=c1").want(http.StatusOK, "100 items")
}

func TestAdministration(t *testing.T) {
	admin := newConsole(t)
	admin.app.Publish(apptest.Item(metadata.TypePermission, "reader", `{"objects":{"note":{"allowRead":true}}}`))
	user := url.Values{"email": {"member@example.com"}, "password": {"short"}, "role": {"member"}, "permissionSets": {"reader"}}
	admin.post("/console/admin/users/new", user).want(http.StatusUnprocessableEntity, "too short", `value="reader" checked`)
	user.Set("password", apptest.Password)
	admin.post("/console/admin/users/new", user).want(http.StatusSeeOther)
	member := admin.signedIn("member@example.com")
	member.get("/console/account").want(http.StatusOK, "reader")
	user.Del("permissionSets")
	user.Del("password")
	admin.post("/console/admin/users/"+admin.app.SignIn("member@example.com").Principal().User.ID, user).want(http.StatusSeeOther)
	member.get("/console/account").want(http.StatusOK, "Permission sets</dt><dd>None")

	member.post("/console/connect", url.Values{"name": {"phone"}}).want(http.StatusUnprocessableEntity, "at least one scope")
	member.post("/console/connect", url.Values{"name": {"phone"}, "scopes": {"data:read"}}).want(http.StatusOK, "needs a public address", "not shown again")
	admin.get("/console/connect").want(http.StatusOK, "There are no API keys")
	admin.get("/console/admin/credentials").want(http.StatusOK, "phone", "member@example.com")
	member.post("/console/account", url.Values{"currentPassword": {apptest.Password}, "newPassword": {"another long password"}}).want(http.StatusSeeOther)
	member.post("/console/logout", nil).want(http.StatusSeeOther)
	member.get("/console/account").want(http.StatusSeeOther)

	admin.post("/console/admin/secrets", url.Values{"name": {"billing"}, "secret": {"hunter2"}, "host": {"api.example.com"}}).want(http.StatusSeeOther)
	if page := admin.get("/console/admin/secrets").want(http.StatusOK, "billing"); strings.Contains(page.Body.String(), "hunter2") {
		t.Error("a secret is shown")
	}
	admin.post("/console/admin/secrets/billing/delete", nil).want(http.StatusSeeOther)
	admin.get("/console/admin/secrets").want(http.StatusOK, "There are no secrets")

	admin.post("/console/admin/packages", url.Values{"do": {"create"}, "id": {"sales"}}).want(http.StatusSeeOther)
	admin.post("/console/admin/packages", url.Values{"do": {"update"}, "id": {"sales"}, "aiAuthoring": {"gitops"}}).want(http.StatusSeeOther)
	admin.post("/console/metadata/new", url.Values{"type": {"capability"}, "name": {"sell"}, "packageId": {"sales"}, "definition": {"{}"}}).want(http.StatusOK, "sell.capability.json")

	page := admin.get("/console/admin/audit?action=key.create&name=").want(http.StatusOK, "Created a key</td>", `/api/v1/audit/export?action=key.create&format=csv&timezone=UTC"`)
	if strings.Contains(page.Body.String(), "<code>publish") {
		t.Error("the audit filter lets other actions through")
	}
}
