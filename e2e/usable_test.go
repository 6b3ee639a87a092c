package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestKeysOfADisabledUserAreMarkedAndCanBeRevokedOnAPhone(t *testing.T) {
	s, long := harness.StartWith(t, &harness.Server{Env: []string{harness.SecretKeyEnv}}), strings.Repeat("w", 60)
	leaver := s.NewUser(long, "author")
	leaver.Must("POST", "/api/v1/keys", fmt.Sprintf(`{"name":%q}`, long))
	leaver.NewToken()
	s.Admin.NewKey()
	s.Admin.Must("PATCH", "/api/v1/users/"+leaver.UserID, `{"disabled":true}`)
	s.Admin.Must("PUT", "/api/v1/secrets/"+long, `{"value":"a secret value","host":"`+long+`.example.com"}`)

	tab := openConsole(t, s, "/console/admin/credentials")
	if tab.Count("#keys tbody tr") != 2 || tab.Count("#keys .badge.bad") != 1 || tab.Count("#apps .badge.bad") != 1 {
		t.Errorf("only the disabled user's key and app should be marked:\n%s", tab.Text("main"))
	}
	tab.Click("#apps summary")
	tab.CheckUsable("credentials-long")
	tab.Visit("/console/admin/secrets")
	tab.Click("td summary")
	tab.CheckUsable("secrets-long")
}

func TestAWideListKeepsItsButtonsInSightAndItsFilterTheFocus(t *testing.T) {
	s, _ := toolShed(t)
	action := func(name, label string) harness.Item {
		return harness.NewItem("action", name, `{"label":"`+label+`","objectName":"rental","locations":["list_item"],"operation":"update","patch":{"status":"returned"}}`)
	}
	s.Admin.Publish(action("take_back", "Take back"), action("write_off", "Write off as lost, stolen or damaged beyond repair"))
	s.Admin.Must("POST", "/api/v1/data/rental", fmt.Sprintf(`{"item":%q,"notes":%[1]q}`, strings.Repeat("Scaffolding ", 20)))
	tab := openConsole(t, s, "/console/app/objects/rental")
	if tab.Count("td .button") == 0 {
		t.Fatalf("the list has no buttons:\n%s", tab.Text("main"))
	}
	tab.CheckUsable("list-wide")

	tab.Click(".filter-bar summary")
	tab.TabTo("#apply")
	if tab.Type(kb.Escape); tab.Count(".filter-bar .popover:not([open]) > summary:focus") != 1 {
		t.Error("Escape did not close the panel and focus its button")
	}
}

func TestConsentSaysWhyNothingIsTicked(t *testing.T) {
	s := harness.Start(t)
	link := strings.TrimPrefix(s.Admin.Register("local app", "http://127.0.0.1:1/callback").AuthorizeURL, s.URL)
	hasStatus(t, s.Admin.Do("GET", link+"&scope=data:write", nil), http.StatusOK, "Nothing is ticked")
	hasStatus(t, s.NewUser("member", "member").Do("GET", link+"&scope=metadata:write", nil), http.StatusOK, "Nothing is ticked")
	if got := s.Admin.Do("GET", link, nil); strings.Contains(got.Body, "Nothing is ticked") || !strings.Contains(got.Body, " checked") {
		t.Errorf("with the default scopes: %v", got)
	}
}
