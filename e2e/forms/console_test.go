package forms

import (
	"net/http"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

const saveUser = "#user .card-foot button"

func (w *world) signsIn(email, password string) bool {
	return w.Anonymous().Do("POST", "/api/v1/auth/login", map[string]string{"email": email, "password": password}).Status == http.StatusOK
}

func TestAUsersFormWritesOnlyWhatWasChanged(t *testing.T) {
	w := newWorld(t).signIn()
	bob := w.NewUser("bob", "publisher").UserID
	w.tab.Visit("/console/admin/users/" + bob)
	w.Admin.Must("PATCH", "/api/v1/users/"+bob, `{"disabled":true,"role":"member"}`)
	w.tab.Fill(named("name"), "Bob")
	w.press(saveUser, http.StatusOK, "The user is saved")
	w.want("users", "users.1.[name,role,disabled]", `["Bob","member",true]`)

	w.tab.Visit("/console/admin/users/" + bob)
	if w.tab.Count(".notice.good") > 0 {
		t.Error("the notice follows the person to another page")
	}
	w.tab.Click(named("disabled"))
	w.tab.Fill(named("email"), harness.AdminEmail)
	w.tab.Fill(named("password"), "a brand new password")
	w.press(saveUser, http.StatusConflict, "has an account already", "Type it again")
	w.tab.CheckUsable("user-refused")
	w.tab.Fill(named("email"), "robert@example.com")
	w.press(saveUser, http.StatusOK, "was not saved, because it was not typed again")
	if w.tab.Count(".notice.good") > 0 || !w.signsIn("robert@example.com", harness.Password) {
		t.Error("the form reports plain success, or did not enable the user")
	}
}

func TestAnAdminIsAskedBeforeChangingTheirOwnAccount(t *testing.T) {
	w := newWorld(t).signIn()
	const fresh = "a brand new password"
	own, other := "/users/"+w.Admin.UserID, w.NewUser("other", "admin")
	for _, body := range []string{`{"password":"` + fresh + `"}`, `{"password":"` + fresh + `","currentPassword":"a guess"}`} {
		if answer := w.Admin.Do("PATCH", "/api/v1"+own, body); answer.Status != http.StatusUnprocessableEntity || !strings.Contains(answer.Body, "currentPassword") {
			t.Errorf("%s: %v", body, answer)
		}
	}
	w.Admin.Must("PATCH", "/api/v1"+own, map[string]string{"password": harness.Password, "currentPassword": harness.Password})
	w.Admin = other
	w.signIn().tab.Visit("/console/admin" + own)
	w.tab.Fill(named("password"), fresh)
	w.tab.Fill(named("currentPassword"), "a guess")
	w.press(saveUser, http.StatusUnprocessableEntity)
	if got := w.tab.Text("label:has([name=currentPassword])"); !strings.Contains(got, "This is not your password") {
		t.Errorf("the label reads %q", got)
	}
	w.tab.Fill(named("password"), fresh)
	w.tab.Fill(named("currentPassword"), harness.Password)
	w.press(saveUser, http.StatusOK, "The user is saved")
	if !w.signsIn(harness.AdminEmail, fresh) {
		t.Error("the password is not changed")
	}

	for _, change := range []string{named("disabled"), named("role") + "[value=author]"} {
		w.tab.Visit("/console/admin" + own)
		w.tab.Click(change)
		w.press(saveUser, http.StatusUnprocessableEntity, "Are you sure?")
		w.want("users", "users.0.[role,disabled]", `["admin",false]`)
	}
	w.tab.CheckUsable("user-sure")
	w.tab.PressTwice(named("sure"))
	w.tab.Expect("you are no longer an admin")
}

func TestEmptyInputsOfSecretsAndPackages(t *testing.T) {
	w := newWorld(t).signIn()
	w.tab.Visit(withSecret(w))
	for _, want := range []string{`["api.example.com"]`, `[]`} {
		w.tab.Fill(named("name"), "token")
		w.tab.Fill(named("secret"), "new")
		w.press("#set-secret button", http.StatusOK, "The secret is saved")
		w.want("secrets", "secrets.#.host", want)
		w.tab.Click(named("noHost"))
	}

	w.tab.Visit("/console/admin/packages")
	w.Admin.Must("PATCH", "/api/v1/packages/default", `{"sourceFormat":"ts"}`)
	w.tab.Fill(named("name"), "")
	w.press("[value=update]", http.StatusUnprocessableEntity, "A package needs a name")
	w.tab.CheckUsable("packages-refused")
	w.tab.Fill(named("name"), "Ours")
	w.press("[value=update]", http.StatusOK)
	w.want("packages", "packages.0.[name,sourceFormat]", `["Ours","ts"]`)
}

func TestAnOlderBlueprintPageErasesNoDecision(t *testing.T) {
	w := newWorld(t).signIn()
	w.tab.Visit(withBlueprint(w))
	w.NewUser("ann", "author").Must("POST", "/api/v1/blueprints/"+w.id+"/return", `{"answers":["Everyone"],"comment":"Too vague"}`)
	w.tab.Fill(named("answer.1"), "Today")
	w.press("#approve", http.StatusConflict, "sent this blueprint back", "Too vague")
	w.want("blueprints/{id}", "state", `"returned"`)
	w.press("#approve", http.StatusOK, "Approved.")
	w.want("blueprints/{id}", "answers", `["Everyone","Today"]`)
}

func TestADeletionStaysADeletionAfterAConflict(t *testing.T) {
	w := newWorld(t).signIn()
	w.tab.Visit(withMemoLive("/console/metadata/object/memo/json")(w))
	w.tab.Fill(named("definition"), "{\n\n}")
	if numbers := strings.Fields(w.tab.Text(".numbered pre")); strings.Join(numbers, " ") != "1 2 3" {
		t.Errorf("the lines are numbered %v", numbers)
	}
	w.Admin.NewKey().MustTool("update_metadata", `{"type":"object","name":"memo","patch":{"label":"Theirs"}}`)
	w.tab.Click("#editor summary")
	w.press(`[formaction$="/delete"]`, http.StatusConflict, "it is not deleted yet", "Theirs")
	w.tab.CheckUsable("deletion-conflict")
	w.press(named("over"), http.StatusOK, "Saved as a draft")
	w.want("drafts", "drafts.#.op", `["delete"]`)
}

func TestACommentOutlivesPublishingOtherDrafts(t *testing.T) {
	w := newWorld(t).signIn()
	w.Admin.Import(memo, shop[0])
	w.tab.Visit("/console/review")
	w.tab.Click("#object-memo details:has([value^=comment]) > summary")
	w.tab.Fill(named("comment.object-memo"), "Why this one?")
	w.tab.Click("#choose-object-memo")
	harness.Eventually(t, "one draft is to be published", func() bool {
		return browser.Eval[bool](w.tab, `document.querySelector("#publish:enabled")?.textContent === "Publish 1 draft"`)
	})
	w.press("#publish", http.StatusOK, "Release 1 is live")
	w.tab.Visit("/console/review")
	w.wantValue("comment.object-memo", "Why this one?")
}
