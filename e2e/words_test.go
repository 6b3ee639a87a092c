package e2e

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// desk is an app whose every name has an underscore, so that one on a page stands out.
type desk struct {
	*harness.Server
	t                *testing.T
	clerk            *harness.Client
	customer, ticket string
}

func newDesk(t *testing.T) desk {
	t.Helper()
	d := desk{Server: harness.Start(t), t: t}
	d.Admin.Publish(
		harness.NewItem("object", "desk_customer", `{"label":"Customer","pluralLabel":"Customers","sharingModel":"public_read_write","fields":{
			"full_name":{"type":"text","label":"Name"},"main_email":{"type":"email","label":"Email","unique":true}}}`),
		harness.NewItem("object", "desk_ticket", `{"label":"Ticket","pluralLabel":"Tickets","nameField":"the_subject","sharingModel":"public_read_write","fields":{
			"the_subject":{"type":"text","label":"Subject","required":true},
			"for_customer":{"type":"lookup","label":"Customer","reference":"desk_customer","deleteBehavior":"restrict","relatedListTitle":"Cases"},
			"the_state":{"type":"select","label":"State","options":[{"value":"brand_new","label":"New","default":true},{"value":"on_hold","label":"Waiting"},{"value":"all_done","label":"Solved"}]},
			"paid_by":{"type":"lookup","label":"Payer","reference":"desk_customer","relatedListTitle":"Cases"},
			"hold_reason":{"type":"text","label":"Reason","requiredWhen":"record.the_state == 'on_hold'"},
			"the_refund":{"type":"currency","label":"Refund","scale":2},
			"own_cost":{"type":"number","label":"Cost","defaultValue":4711},
			"due_on":{"type":"date","label":"Due"},
			"who_owns":{"type":"formula","label":"Holder","expression":"record.owner_id"},
			"who_pays":{"type":"formula","label":"Billed","expression":"record.paid_by != null ? record.paid_by : record.for_customer"},
			"state_again":{"type":"formula","label":"Stage","expression":"record.the_state"}},
			"validations":[
				{"type":"script","name":"refund_limit","condition":"record.the_refund != null && record.the_refund > 100",
					"message":"{record.the_refund} is too much for {record.for_customer} while {record.the_state}, at a cost of {record.own_cost}."},
				{"type":"script","name":"stray_braces","condition":"record.the_subject == 'braces'","message":"Write it as {first name} or {}."},
				{"type":"script","name":"short_subject","severity":"warning","condition":"record.the_subject == 'Hi'","message":"{record.the_subject} says little."},
				{"type":"state_machine","name":"state_order","field":"the_state","message":"Not so fast.","transitions":{"brand_new":["on_hold"]}}]}`),
		harness.NewItem("permission", "desk_clerk", `{"label":"Clerk","objects":{"desk_ticket":{"allowRead":true,"allowCreate":true,"allowEdit":true},"desk_customer":{"allowRead":true}},
			"fields":{"desk_ticket.own_cost":{"readable":false,"editable":false}}}`),
		harness.NewItem("permission", "tickets_only", `{"label":"Tickets alone","objects":{"desk_ticket":{"allowRead":true}}}`),
		harness.NewItem("action", "put_on_hold", `{"label":"Hold","objectName":"desk_ticket","operation":"update","patch":{"the_state":"on_hold"}}`),
		harness.NewItem("action", "never_shown", `{"label":"Never","objectName":"desk_ticket","operation":"update","patch":{"the_subject":"x"},"visible":"record.the_subject == 'x'"}`),
		harness.LineFlow("pay_out", `"type":"autolaunched","runAs":"system"`, `{"objectName":"desk_ticket"}`,
			`"type":"update_record","config":{"objectName":"desk_ticket","filter":{"id":"{record.id}"},"fields":{"the_refund":500}}`),
		harness.NewItem("action", "pay_now", `{"label":"Pay","objectName":"desk_ticket","type":"flow","target":"pay_out"}`),
	)
	agent := d.Admin.NewKey(harness.AllScopes...)
	d.customer = agent.Must("POST", "/api/v1/data/desk_customer", `{"full_name":"Acme Works","main_email":"acme@example.com"}`).Get("id").Str
	d.ticket = agent.Must("POST", "/api/v1/data/desk_ticket", map[string]any{"the_subject": "Printer jams daily", "for_customer": d.customer}).Get("id").Str
	agent.Must("PATCH", "/api/v1/data/desk_ticket/"+d.ticket, `{"due_on":"2027-05-01"}`)
	d.clerk = d.NewUser("clerk", "member", "desk_clerk")
	return d
}

var (
	markup = regexp.MustCompile(`(?:<[^>]*>|\s)+`)
	// messages are the parts of a page that say what went wrong.
	messages = regexp.MustCompile(`(?s)class="field-error">.*?</(?:p|span)>|role="alert".*?</div>`)
	// machineWords are tool, field and rule names, arguments, paths, patterns, code and record ids.
	machineWords = regexp.MustCompile(`\w_\w|\b[a-z]+[A-Z]\w+|\b[A-Z][a-z]+(?:Id|Name|Password)\b|[a-z]\.\d+\.[a-z]|\b(?:record|fields|operations)\.\w|\^\[|/api/|[=!]=|\b[\w-]{20,}\b`)
)

func pageText(markedUp string) string {
	return html.UnescapeString(markup.ReplaceAllString(markedUp, " "))
}

// wantWords checks that a text is free of machine words, and has some texts or, after "!", lacks them.
func (d desk) wantWords(where, text string, wanted ...string) {
	d.t.Helper()
	if found := machineWords.FindString(text); found != "" || strings.Contains(text, d.ticket) || strings.Contains(text, d.customer) {
		d.t.Errorf("%s shows %q or an id: %s", where, found, text)
	}
	for _, want := range wanted {
		if part, unwanted := strings.CutPrefix(want, "!"); strings.Contains(text, part) == unwanted {
			d.t.Errorf("%s: want %q in: %s", where, want, text)
		}
	}
}

// wantPage is wantWords for the main part of a page.
func (d desk) wantPage(who *harness.Client, path string, wanted ...string) {
	d.t.Helper()
	answer := who.Do("GET", "/console/"+path, nil)
	_, main, _ := strings.Cut(answer.Body, "<main")
	if answer.Status != http.StatusOK {
		d.t.Errorf("%s: status %d", path, answer.Status)
	}
	// A record's page gives its own id once, as such.
	d.wantWords(path, regexp.MustCompile(` ID [\w-]+ `).ReplaceAllString(pageText("<"+main), " "), wanted...)
}

func TestRefusalsOnPagesAreInPeoplesWords(t *testing.T) {
	d := newDesk(t)
	const create, editor = "app/create/desk_ticket", "metadata/object/desk_ticket/edit"
	edit, onTicket := "app/objects/desk_ticket/"+d.ticket+"/edit", "?object=desk_ticket&record="+d.ticket
	hidden := regexp.MustCompile(`<input type="hidden" name="(was\.\w+|base|revision)" value="([^"]*)"`)
	for _, c := range []struct {
		who              *harness.Client
		path, form, want string
	}{
		{d.clerk, create, "f.the_subject=", "A value is required"},
		{d.clerk, create, "f.the_subject=a&f.the_state=no_such", "not one of the options"},
		{d.clerk, create, "f.the_subject=a&f.due_on=soon", "give a date"},
		{d.clerk, create, "f.the_subject=a&f.for_customer=gone_for_good", "This Customer has been deleted"},
		{d.clerk, create, "f.the_subject=a&f.the_state=on_hold", "required"},
		{d.clerk, create, "f.the_subject=braces", "Write it as {first name} or {}."},
		{d.clerk, create, "f.the_subject=a&f.the_state=brand_new&f.the_refund=250.5&f.for_customer=" + d.customer, "250.50 is too much for Acme Works while New, at a cost of …."},
		{d.Admin, create, "f.the_subject=a&f.own_cost=12&f.the_refund=101", "at a cost of 12."},
		{d.clerk, edit, "f.the_subject=a&f.the_state=all_done", "Not so fast. (the next state may be Waiting)"},
		{d.clerk, "app/actions/put_on_hold" + onTicket, "go=1", "Reason: a value is required while State is Waiting"},
		{d.clerk, "app/actions/never_shown" + onTicket, "go=1", "not open to you"},
		{d.Admin, "app/actions/pay_now" + onTicket, "go=1", "500.00 is too much for … while New, at a cost of …."},
		{d.clerk, "app/actions/put_on_hold?object=desk_ticket&record=gone_for_good", "go=1", "Ticket"},
		{d.clerk, "app/objects/desk_ticket/gone_for_good", "", "This Ticket has been deleted"},
		{d.clerk, "app/objects/no_such", "", "no such"},
		{d.clerk, "app/objects/desk_ticket?is.due_on=soon", "", "give a date"},
		{d.clerk, "app/create/desk_customer", "", "You may not create Customers"},
		{d.clerk, "app/runs/no_such", "", "no such run"},
		{d.clerk, "app/runs/no_such/screen", "", "no such run"},
		{d.clerk, "account", "currentPassword=wrong&newPassword=long+enough+now", "not your password"},
		{d.clerk, "connect", "name=a", "Tick at least one scope"},
		{d.clerk, "keys/no_such/revoke", "sure=on", "no such key"},
		{d.Admin, "app/create/desk_customer", "f.main_email=nobody", "an email address"},
		{d.Admin, "app/create/desk_customer", "f.main_email=acme@example.com", "Another record has this value"},
		{d.Admin, "app/change/desk_customer?do=delete&record=" + d.customer, "go=1", "Tickets still point to this Customer through Customer"},
		{d.Admin, "admin/users/no_such", "", "no such user"},
		{d.Admin, "admin/users/new", "email=b@example.com&password=short&role=member", "The password is too short"},
		{d.Admin, "admin/users/new", "email=b@example.com&password=long+enough+now&role=member&permissionSets=no_such", "choose from the list"},
		{d.Admin, "admin/packages", "id=a+b&name=A", "only letters, digits and _ . / - @"},
		{d.Admin, "admin/audit?cursor=x&since=never", "", "not a day"},
		{d.Admin, "blueprints/no_such", "", "no such blueprint"},
		{d.Admin, "releases/99", "", "no release 99"},
		{d.Admin, "metadata/new", "type=object&name=1st&definition={}", "not a valid name"},
		{d.Admin, editor, "label=Ticket&label.the_state=State&options.the_state=:+Nameless", "has no value"},
		{d.Admin, editor, "label=Ticket&label.the_state=State&options.the_state=aa:+A%0Aaa:+B", "Two options have the value"},
		{d.Admin, editor, "label=Ticket&new.name=size&new.type=select&new.options=Big", `See the marked fields. "Big" is not a valid name`},
	} {
		answer := c.who.Do("GET", "/console/"+c.path, nil)
		if form, _ := url.ParseQuery(c.form); c.form != "" {
			for _, input := range hidden.FindAllStringSubmatch(answer.Body, -1) {
				if name, isVersion := strings.CutPrefix(input[1], "was."); !isVersion || form.Has("f."+name) {
					form.Set(input[1], html.UnescapeString(input[2]))
				}
			}
			answer = c.who.PostForm("/console/"+c.path, form)
		}
		d.wantWords(c.path+" "+c.form, pageText("<"+strings.Join(messages.FindAllString(answer.Body, -1), "<")), c.want)
	}
}

func TestPagesInPeoplesWordsAreUsable(t *testing.T) {
	d := newDesk(t)
	tab := openConsole(t, d.Server, "/console/admin/audit")
	tab.CheckUsable("audit-words")
	tab.Visit("/console/metadata/object/desk_ticket/edit")
	tab.Fill(`[name="options.the_state"]`, ": Nameless")
	tab.Follow("#save")
	tab.CheckUsable("editor-refused")
	if got := tab.Text("td .field-error"); !strings.Contains(got, "has no value") {
		t.Errorf("the options' input says %q", got)
	}
}

func TestARulesMessageTellsAnAgentOnlyWhatItMayRead(t *testing.T) {
	d := newDesk(t)
	for who, want := range map[*harness.Client]string{
		d.Admin.NewKey("data:read", "data:write"): "250.5 is too much for " + d.customer + " while brand_new, at a cost of 4711. (rule refund_limit)",
		d.clerk.NewKey("data:read", "data:write"): "250.5 is too much for " + d.customer + " while brand_new, at a cost of …. (rule refund_limit)",
		d.Admin.NewKey("data:write"):              "… is too much for … while …, at a cost of …. (rule refund_limit)",
	} {
		if got := who.Do("PATCH", "/api/v1/data/desk_ticket/"+d.ticket, `{"the_refund":250.5}`).Get("errors.0").Str; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := d.clerk.Must("POST", "/api/v1/data/desk_ticket", `{"the_subject":"Hi"}`).Get("warnings.0").Str; got != "Hi says little. (rule short_subject)" {
		t.Errorf("the warning is %q", got)
	}
	drafted := d.Admin.NewKey(harness.AllScopes...).MustTool("update_metadata", `{"type":"object","name":"desk_ticket",
		"operations":[{"op":"replace","path":"/validations/short_subject/message","value":"{record.the_subjcet}"}]}`)
	if warnings := drafted.Get("warnings").Raw; !strings.Contains(warnings, "validations.short_subject.message") || !strings.Contains(warnings, "the_subject") {
		t.Errorf("a misspelt token gives the warnings %s", warnings)
	}
}

func TestPagesShowAndFindLabelsAndTitles(t *testing.T) {
	d := newDesk(t)
	outsider := d.NewUser("outsider", "member", "tickets_only")
	const list = "app/objects/desk_ticket"
	d.wantPage(d.Admin, list+"/"+d.ticket, "Billed Acme Works", "Stage New", "Holder "+harness.AdminEmail, "!not shown")
	d.wantPage(outsider, list+"/"+d.ticket, "Billed Customer (not shown)", "!Acme")
	d.wantPage(d.clerk, "app/objects/desk_customer/"+d.customer, "Cases by Customer", "Cases by Payer")

	d.wantPage(d.clerk, list+"?q=daily+printer", "Printer jams")
	d.wantPage(d.clerk, list+"?q=works+JAMS", "Printer jams")
	d.wantPage(d.clerk, list+"?q=works+toner", "Nothing matches")
	d.wantPage(outsider, list+"?q=jams", "Printer jams")
	d.wantPage(outsider, list+"?q=works", "Nothing matches")

	d.wantPage(d.Admin, "admin/audit", "Ticket Printer jams daily Due", "permission sets (Clerk)", "permission set Tickets alone", "Signed in")
	d.wantPage(d.Admin, "admin/audit?search=alone+tickets", "Tickets alone", "!Clerk")
	if export := d.Admin.Do("GET", "/api/v1/audit/export?format=csv&search=alone", nil).Body; !strings.Contains(export, "tickets_only") || strings.Contains(export, "desk_clerk") {
		t.Errorf("the export of a search is %s", export)
	}
	if found := pageText(d.Admin.Do("GET", "/console/metadata?search=payer", nil).Body); !strings.Contains(found, "desk_ticket") || strings.Contains(found, "desk_customer") {
		t.Errorf("a field's label finds %s", found)
	}
	for who, drafts := range map[*harness.Client]bool{d.Admin: true, d.clerk: false} {
		if strings.Contains(who.Do("GET", "/console/connect", nil).Body, "can draft") != drafts {
			t.Errorf("whether an agent can draft should read as %t", drafts)
		}
	}
}
