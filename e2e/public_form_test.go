package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

const (
	leadFields = `"name":{"type":"text","label":"Name","required":true},"email":{"type":"email","label":"Email","unique":true},
		"message":{"type":"textarea","label":"Message"},"cv":{"type":"file","label":"CV","accept":[".pdf"],"maxSize":5000},
		"score":{"type":"number"},"team":{"type":"lookup","reference":"team"}`
	contactSharing = `"sharing":{"enabled":true,"allowAnonymous":true,"publicLink":"/forms/contact"}`
)

func contactForm(fields, more string) harness.Item {
	return harness.NewItem("view", "lead", `{"formViews":{"contact":{"title":"Contact us","sections":[{"fields":[`+fields+`]}],`+contactSharing+more+`}}}`)
}

// frontDesk has a public form, and a default permission set that reads everything.
func frontDesk(t *testing.T, flags ...string) (s *harness.Server, team string) {
	s = harness.Start(t, flags...)
	s.Admin.Publish(harness.NewItem("object", "team", `{"sharingModel":"public_read","fields":{"name":{"type":"text"}}}`),
		harness.NewItem("permission", "everyone", `{"isDefault":true,"objects":{"*":{"allowRead":true,"viewAllRecords":true}}}`))
	team = s.Admin.Must("POST", "/api/v1/data/team", `{"name":"Hush"}`).Get("id").Str
	s.Admin.Publish(
		harness.NewItem("object", "lead", `{"label":"Lead","fields":{`+leadFields+`},"validations":[
			{"name":"polite","type":"script","condition":"record.message == 'rude'","message":"Be polite to {record.team.name}."}]}`),
		contactForm(`"name","email","message","cv"`, `,"defaults":{"team":"`+team+`","owner_id":"`+s.Admin.UserID+`"},"submitBehavior":{"kind":"thank-you","title":"Thanks!"}`))
	return s, team
}

// sendContact posts the public form with values given as name, value, name, value.
func sendContact(c *harness.Client, query string, values ...string) harness.Response {
	form := url.Values{}
	for i := 0; i < len(values); i += 2 {
		form.Set("f."+values[i], values[i+1])
		form.Set("was."+values[i], "")
	}
	return c.With("Content-Type", "application/x-www-form-urlencoded").Do("POST", "/forms/contact"+query, form.Encode())
}

func TestAStrangerFillsInTheListedFieldsAndLearnsNothing(t *testing.T) {
	t.Parallel()
	s, team := frontDesk(t)
	onCreate := func(when, name string) string {
		return `{"objectName":"lead","triggerType":"record-` + when + `-create","condition":"record.name == '` + name + `'"}`
	}
	const findTeam = `"type":"get_record","config":{"objectName":"team","filter":{"name":"Hush"},"outputVariable":"found"}`
	note := `"type":"update_record","config":{"objectName":"lead","filter":{"id":"{record.id}"},"fields":{"message":"{found.name}"}}`
	s.Admin.Publish(
		harness.LineFlow("refuse", `"type":"record_change","runAs":"system"`, onCreate("before", "Refused"), findTeam, `"type":"end","config":{"outcome":"refused","message":"Ask {found.name}"}`),
		harness.LineFlow("as_guest", `"type":"record_change"`, onCreate("before", "Nosy"), findTeam, note),
		harness.LineFlow("as_system", `"type":"record_change","runAs":"system"`, onCreate("after", "Ada"), findTeam, note))
	stranger := s.Anonymous()
	want := func(what string, got harness.Response, status int, shows string) {
		t.Helper()
		if got.Status != status || !strings.Contains(got.Body, shows) {
			t.Errorf("%s: %v", what, got)
		}
		for _, private := range []string{"Hush", team, s.Admin.UserID, harness.AdminEmail, "f.score", "f.team", "give a link", `href="/console/"`} {
			if strings.Contains(got.Body, private) {
				t.Errorf("%s shows %s", what, private)
			}
		}
	}
	want("the form", stranger.Do("GET", "/forms/contact", nil), http.StatusOK, "Contact us")
	want("no form", stranger.Do("GET", "/forms/other", nil), http.StatusNotFound, "no form")
	want("an unlisted field", sendContact(stranger, "", "name", "Eve", "score", "99"), http.StatusConflict, "nothing was saved")
	want("a missing value", sendContact(stranger, "", "name", "", "message", "Kept text"), http.StatusUnprocessableEntity, "Kept text")
	want("a rule", sendContact(stranger, "", "name", "Eve", "message", "rude"), http.StatusUnprocessableEntity, "Be polite")
	want("a flow's refusal", sendContact(stranger, "", "name", "Refused"), http.StatusUnprocessableEntity, "could not be accepted")
	want("a flow with a guest's rights", sendContact(stranger, "", "name", "Nosy"), http.StatusUnprocessableEntity, "could not be accepted")
	want("a link", sendContact(stranger, "", "name", "Eve", "cv", "https://example.com/a.exe"), http.StatusUnprocessableEntity, "Choose a file")
	want("another's file", sendContact(stranger, "", "name", "Eve", "cv", upload(s.Admin, "Hush.pdf", pdf(99))), http.StatusUnprocessableEntity, "may not see")
	want("too much text", sendContact(stranger, "", "name", "Eve", "message", strings.Repeat("x", 70_000)), http.StatusRequestEntityTooLarge, "more text")
	want("another site", sendContact(stranger.With("Sec-Fetch-Site", "cross-site"), "", "name", "Eve"), http.StatusForbidden, "")

	first := sendContact(s.Admin, "?f.score=99&f.team=x&f.owner_id=x", "name", "Ada", "email", "ada@example.com")
	repeated := sendContact(stranger, "", "name", "Other", "email", "ada@example.com", "message", "Not lost")
	if first.Status != http.StatusSeeOther || repeated.String() != first.String() || repeated.Header.Get("Location") != first.Header.Get("Location") {
		t.Errorf("a new address gives %v, and a taken one %v", first, repeated)
	}
	if got := sendContact(stranger, "", "name", "", "email", "ada@example.com"); strings.Contains(got.Body, "unique") {
		t.Errorf("beside another problem, a taken address gives %v", got)
	}
	if got := s.Admin.Must("GET", "/api/v1/notifications", nil); !strings.Contains(got.Raw, "Message: Not lost") {
		t.Errorf("the admin's inbox is %s", got)
	}

	leads := s.Admin.Must("GET", "/api/v1/data/lead", nil)
	if got := leads.Get("records.#.[name,message,score,team,owner_id,created_by]").Raw; got != `[["Ada","Hush",null,"`+team+`","`+s.Admin.UserID+`",null]]` {
		t.Fatalf("the leads are %s", got)
	}
	id := leads.Get("records.0.id").Str
	if got := s.Admin.Must("GET", "/api/v1/data/lead/"+id+"/history", nil).Get("changes.#.[principalKind,writer]").Raw; got != `[["guest","form:/forms/contact"],["guest","form:/forms/contact"]]` {
		t.Errorf("the history has %s", got)
	}
	if got := s.Admin.Must("GET", "/api/v1/audit?principalKind=guest", nil).Get("events.#.[action,name,client]").Raw; got != `[["record.create","`+id+`","/forms/contact"]]` {
		t.Errorf("the audit log has %s", got)
	}
	for _, page := range []string{"/console/app/objects/lead/" + id, "/console/admin/audit", "/console/app/inbox"} {
		if got := s.Admin.Do("GET", page, nil); !strings.Contains(got.Body, "/forms/contact") {
			t.Errorf("%s does not name the form: %v", page, got)
		}
	}

	s.Admin.Publish(harness.NewItem("view", "lead", `{"form":{"sections":[{"fields":["name"]}]}}`))
	want("a closed form", sendContact(stranger, "", "name", "Late"), http.StatusNotFound, "closed")
}

func TestAPublicFormLimitsEachNetwork(t *testing.T) {
	t.Parallel()
	s, _ := frontDesk(t, "--trusted-proxy", "127.0.0.1/32")
	flooder, sent := s.Anonymous().With("X-Forwarded-For", "192.0.2.1"), 0
	got := sendContact(flooder, "", "name", "Flood")
	for ; got.Status == http.StatusSeeOther && sent < 100; sent++ {
		got = sendContact(flooder, "", "name", fmt.Sprint("Flood ", sent))
	}
	stored := s.Admin.Must("GET", "/api/v1/data/lead", nil).Get("total").Int()
	if got.Status != http.StatusTooManyRequests || got.Header.Get("Retry-After") == "" || !strings.Contains(got.Body, "Flood ") || sent < 20 || int(stored) != sent {
		t.Errorf("after %d posts there are %d records, and the answer is %v", sent, stored, got)
	}
	wantAnswer(t, "another network", sendContact(s.Anonymous().With("X-Forwarded-For", "192.0.2.2"), "", "name", "Ada"), http.StatusSeeOther)
}

func TestAStrangerSendsAFileWithoutScripts(t *testing.T) {
	t.Parallel()
	s, _ := frontDesk(t)
	tab := browser.Open(t, s.URL)
	tab.Visit("/forms/contact")
	tab.CheckUsable("public-form")
	tab.DisableScripts()
	tab.Visit("/forms/contact")
	tab.Fill("#f-message", "Hello")
	tab.Choose("[type=file]", onDisk(t, "large.pdf", pdf(5001)))
	wantLoaded(t, tab, tab.Follow("#submit"), http.StatusRequestEntityTooLarge)
	tab.Choose("[type=file]", onDisk(t, "cv.pdf", pdf(5000)))
	wantLoaded(t, tab, tab.Follow("#submit"), http.StatusUnprocessableEntity)
	tab.Expect("cv.pdf", "A value is required")
	tab.Fill("#f-name", "Ada")
	wantLoaded(t, tab, tab.Follow("#submit"), http.StatusOK)
	tab.Expect("Thanks!")
	leads := s.Admin.Must("GET", "/api/v1/data/lead", nil).Get("records")
	if got := leads.Get("#.[name,message,cv.name]").Raw; got != `[["Ada","Hello","cv.pdf"]]` || s.Admin.Do("GET", "/api/v1/files/"+leads.Get("0.cv.id").Str, nil).Body != pdf(5000) {
		t.Errorf("the leads are %s", leads)
	}
}

func TestOnlyAnAdminOpensOrWidensAPublicForm(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	lead := func(fields string) harness.Item { return harness.NewItem("object", "lead", `{"fields":{`+fields+`}}`) }
	const two = `"name":{"type":"text"},"rank":{"type":"text"}`
	s.Admin.Publish(lead(two))
	publisher := s.NewUser("pat", "publisher")
	for _, step := range []struct {
		item harness.Item
		// risk is part of what the review says, or "" if no admin is needed.
		risk string
	}{
		{contactForm(`"name"`, ""), "Anyone can create records"},
		{contactForm(`{"field":"name","label":"Your name"}`, `,"description":"Write to us."`), ""},
		{contactForm(`"name","rank"`, ""), "can now fill in rank"},
		{contactForm(`"name"`, ""), ""},
		{lead(`"name":{"type":"text","renamedFrom":"rank"},"rank":{"type":"text","renamedFrom":"name"}`), "can now fill in name"},
		{contactForm(`"name"`, `,"defaults":{"rank":"first"}`), "sets rank"},
		{lead(two + `,"notes":{"type":"text"}`), ""},
		{harness.NewItem("object", "lead", `{"fields":{`+two+`},"validations":[
			{"name":"guess","type":"script","condition":"record.owner_id.name == record.name","message":"No."}]}`), "depends on other records"},
	} {
		publisher.Import(step.item)
		risks := publisher.Must("GET", "/api/v1/drafts/"+step.item.Type+"/lead", nil).Get("risks").Raw
		got := publisher.Do("POST", "/api/v1/publish", publisher.Pending())
		if !strings.Contains(risks, step.risk) || (got.Status == http.StatusOK) != (step.risk == "") {
			t.Fatalf("%s has the risks %s, and gives a publisher %v", step.item.Definition, risks, got)
		}
		if step.risk != "" {
			s.Admin.Publish()
		}
	}
}

func TestAPublicFormThatCannotWorkIsRefused(t *testing.T) {
	t.Parallel()
	s, _ := frontDesk(t)
	s.Admin.Publish(harness.LineFlow("tidy", `"type":"record_change"`, `{"objectName":"lead","triggerType":"record-after-create"}`,
		`"type":"update_record","config":{"objectName":"lead","filter":{"id":"{record.id}"},"fields":{"score":1}}`))
	agent := s.Admin.NewKey()
	for says, form := range map[string]string{
		"cannot choose one":        `{"sections":[{"fields":["name","team"]}]}`,
		"created_at is read-only":  `{"sections":[{"fields":["name","created_at"]}]}`,
		"name is required":         `{"sections":[{"fields":["email"]}]}`,
		"only the fields":          `{"sections":null}`,
		"not a public form's":      `{"sharing":{"publicLink":"/console/login"}}`,
		"open to everyone":         `{"sharing":{"password":"x"}}`,
		"without tokens":           `{"submitBehavior":{"kind":"redirect","url":"https://example.com/${ctx.recordId}"}}`,
		"email is unique":          `{"title":"Warned of a unique field"}`,
		"with a stranger's rights": `{"title":"Warned of a flow"}`,
		"nothing is served":        `{"sharing":{"allowAnonymous":false}}`,
	} {
		if got := agent.Tool("update_metadata", `{"type":"view","name":"lead","patch":{"formViews":{"contact":`+form+`}}}`); !strings.Contains(got.Raw, says) {
			t.Errorf("%s gives %s", form, got.Raw)
		}
		agent.Tool("discard_draft", `{"type":"view","name":"lead"}`)
	}
	if got := agent.Tool("create_metadata", harness.NewItem("view", "team", `{"form":{"sections":[{"fields":["name"]}],`+contactSharing+`}}`)); !strings.Contains(got.Raw, "has this address") {
		t.Errorf("a second form at the address gives %s", got.Raw)
	}
}

func TestARefusalDoesNotDependOnWhetherAValueIsTaken(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Admin.Publish(
		harness.NewItem("object", "event", `{"fields":{"guests":{"type":"summary","summaryOperations":{"object":"lead","function":"count"}}},
			"validations":[{"name":"room","type":"script","condition":"record.guests > 1","message":"Hush, it is full."}]}`),
		harness.NewItem("object", "lead", `{"sharingModel":"private","fields":{"email":{"type":"email","unique":true},"event":{"type":"master_detail","reference":"event"}}}`))
	event := s.Admin.Must("POST", "/api/v1/data/event", `{}`).Get("id").Str
	s.Admin.Publish(contactForm(`{"field":"email","required":true}`, `,"defaults":{"event":"`+event+`"}`))
	wantAnswer(t, "a post without the required input", sendContact(s.Anonymous(), ""), http.StatusUnprocessableEntity)
	wantAnswer(t, "the first guest", sendContact(s.Anonymous(), "", "email", "ada@example.com"), http.StatusSeeOther)
	for _, email := range []string{"ada@example.com", "new@example.com"} {
		if got := sendContact(s.Anonymous(), "", "email", email); !strings.Contains(got.Body, "could not be accepted") || strings.Contains(got.Body, "Hush") {
			t.Errorf("%s gives %v", email, got)
		}
	}
}
