package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/jsondoc"
	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/corpus"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// openConsole signs the admin in on the way to a page.
func openConsole(t *testing.T, s *harness.Server, address string) *browser.Tab {
	t.Helper()
	tab := browser.Open(t, s.URL)
	tab.Visit(address)
	tab.SignIn(harness.AdminEmail, harness.Password)
	return tab
}

func wantLoaded(t *testing.T, tab *browser.Tab, got, want int) {
	t.Helper()
	if got != want {
		t.Fatalf("status %d, want %d:\n%s", got, want, tab.Text("main"))
	}
}

// draftCRMAndPublish has an agent draft the crm example, and the person in tab publish it.
func draftCRMAndPublish(t *testing.T, agent *harness.Client, client string, tab *browser.Tab) {
	t.Helper()
	types := []string{"object", "view", "dataset", "dashboard", "flow"}
	waiting := slices.DeleteFunc(corpus.Items(t, "crm"), func(item corpus.Item) bool { return !slices.Contains(types, item.Type) })
	total := len(waiting)
	var answer harness.Result
	for progress := true; len(waiting) > 0; {
		if !progress {
			t.Fatalf("%d items cannot be drafted, the last with %s", len(waiting), answer.Raw)
		}
		before := len(waiting)
		waiting = slices.DeleteFunc(waiting, func(item corpus.Item) bool { // an item is refused until what it refers to is drafted
			definition := harness.JSON(item.Definition)
			if item.Type == "view" && item.Name == "crm_lead" {
				var err error
				if definition, _, err = jsondoc.Merge(definition, []byte(`{"formViews":{"web_to_lead":null}}`)); err != nil {
					t.Fatal(err)
				}
			}
			if item.Type == "flow" {
				answer = agent.Tool("register_flow", map[string]any{"flow": definition})
			} else {
				answer = agent.Tool("create_metadata", harness.NewItem(item.Type, item.Name, definition))
			}
			return !answer.IsError
		})
		progress = len(waiting) < before
	}
	state := func() string {
		return agent.MustTool("describe_object", `{"objectName":"crm_opportunity"}`).Get("state").Str
	}
	if state() != "draft" || len(agent.MustTool("list_metadata", `{"type":"object","state":"published"}`).Get("items").Array()) > 0 {
		t.Fatal("something is live before a person published it")
	}

	tab.Visit(agent.MustTool("verify_drafts", `{}`).Get("reviewUrl").Str)
	tab.Expect(fmt.Sprintf("Review %d drafts", total), client, "Adds the object Opportunity", "crm_opportunity", "Valid together")
	if badge := tab.Text("nav .count"); badge != fmt.Sprint(total) {
		t.Errorf("the badge shows %s of %d drafts", badge, total)
	}
	tab.Click("#object-crm_opportunity .card-body > details > summary")
	if shown := tab.Text("#object-crm_opportunity .diff"); !strings.Contains(shown, "fields.amount") {
		t.Errorf("the diff shows %s", shown)
	}
	tab.Fill("[name=note]", "First version")
	wantLoaded(t, tab, tab.Follow("#publish"), http.StatusOK)
	tab.Expect("Release 1 is live", "First version")

	described := agent.MustTool("describe_object", `{"objectName":"crm_opportunity"}`)
	if state() == "draft" || !strings.Contains(described.Get("fields").Raw, `"amount"`) || tab.Count("nav .count") > 0 {
		t.Errorf("after publishing: %s", described.Raw)
	}
}

func TestSetUpMintAKeyDraftAndPublishInTheBrowser(t *testing.T) {
	s := harness.Launch(t, &harness.Server{})
	tab := browser.Open(t, s.URL)
	link := regexp.MustCompile(`http\S+/console/setup\S+`).FindString(s.Output())
	tab.Visit(link)
	tab.CheckUsable("setup")
	tab.Fill("[name=email]", harness.AdminEmail)
	tab.Fill("[name=password]", "short")
	wantLoaded(t, tab, tab.Follow("[type=submit]"), http.StatusUnprocessableEntity)
	tab.Fill("[name=password]", harness.Password)
	tab.Follow("[type=submit]")
	tab.Expect("claude mcp add --transport http draftgate " + s.URL + "/api/v1/mcp")

	tab.Fill("#new-key [name=name]", "laptop")
	tab.Follow("#new-key [type=submit]")
	tab.CheckUsable("connect-minted")
	agent := s.Anonymous().With("x-api-key", tab.Text("#minted pre"))
	draftCRMAndPublish(t, agent, "laptop", tab)

	tab.Visit("/console/connect")
	tab.Click("#keys summary")
	tab.Follow("#keys button")
	if answer := agent.Tool("get_context", `{}`); answer.Status != http.StatusUnauthorized {
		t.Errorf("a revoked key got %d", answer.Status)
	}
	wantLoaded(t, tab, tab.Visit(link), http.StatusForbidden)
}

func TestConsentDraftAndPublishInTheBrowser(t *testing.T) {
	s := harness.Start(t)
	callback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "connected") }))
	defer callback.Close()
	app := s.Admin.Register("Desk <b>agent</b>", callback.URL+"/callback")
	tab := openConsole(t, s, app.AuthorizeURL)
	tab.CheckUsable("consent")
	tab.Follow("[value=allow]")
	landed, err := url.Parse(tab.URL())
	if err != nil {
		t.Fatal(err)
	}
	agent, _ := app.Redeem(landed.Query().Get("code"))
	draftCRMAndPublish(t, agent, "Desk <b>agent</b>", tab)

	tab.Visit("/console/connect")
	tab.Click("#apps summary")
	tab.Follow("#apps button")
	if answer := agent.Tool("get_context", `{}`); answer.Status != http.StatusUnauthorized {
		t.Errorf("a disconnected app got %d", answer.Status)
	}
}

func TestEveryPageIsUsable(t *testing.T) {
	s := harness.Start(t)
	tab := browser.Open(t, s.URL)
	tab.Visit("/")
	tab.CheckUsable("login")
	tab.SignIn(harness.AdminEmail, harness.Password)
	visit := func(state string, paths ...string) {
		t.Helper()
		for _, path := range paths {
			wantLoaded(t, tab, tab.Visit("/console/"+path), http.StatusOK)
			tab.CheckUsable(state + "-" + strings.ReplaceAll(path, "/", "-"))
		}
	}
	visit("empty", "review", "metadata", "metadata/diagram", "metadata/new", "releases", "connect", "account",
		"admin/users", "admin/users/new", "admin/credentials", "admin/secrets", "admin/packages", "admin/timezone")
	wantLoaded(t, tab, tab.Visit("/console/nowhere"), http.StatusNotFound)
	tab.CheckUsable("not-found")

	agent := s.Admin.NewKey()
	var items []harness.Item
	for _, item := range corpus.Offline(t, "showcase") {
		items = append(items, harness.NewItem(item.Type, item.Name, item.Definition))
	}
	agent.Must("POST", "/api/v1/import", map[string]any{"items": items, "skipUnsupported": true})
	visit("drafted", "review", "review/flow/showcase_budget_approval", "review/permission/showcase_contributor", "metadata", "metadata/diagram")
	s.Admin.Publish()
	s.Admin.Must("PUT", "/api/v1/secrets/billing", `{"value":"not shown","host":"api.example.com"}`)
	const object = "metadata/object/showcase_task"
	visit("published", object, object+"/edit", object+"/json", object+"/history", "metadata/flow/showcase_budget_approval",
		"releases", "releases/1", "admin/users/"+s.Admin.UserID, "admin/credentials", "admin/secrets", "admin/audit")
}
