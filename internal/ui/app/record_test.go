package app

import (
	"net/http"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

func TestAMaskedValueStaysMaskedAndStored(t *testing.T) {
	admin := publish(t, "capability/pii", `{"label":"PII"}`, "permission/clerk", `{"objects":{"person":{"allowRead":true,"allowEdit":true}}}`,
		"object/person", `{"sharingModel":"public_read_write","fields":{"name":{"type":"text"},"boss":{"type":"user"},"phone":{"type":"phone","maskingRule":"phone","requiredPermissions":["pii"]}}}`)
	id := admin.addOne("person", map[string]any{"name": "P", "phone": "13812345678"})
	admin.app.NewUser("clerk", auth.Member, "clerk")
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

	id := p.addOne("deal", map[string]any{"code": "W", "won": true, "price": decimal.NewFromInt(5), "key": "hunter2"})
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

func TestGroupsAndStandardButtonsFollowTheirConditions(t *testing.T) {
	p := publish(t, "object/deal", `{"label":"Deal","fields":{"won":{"type":"boolean"},"prize":{"type":"text","group":"reward"}},
		"fieldGroups":[{"key":"reward","label":"Reward","visibleWhen":"record.won == true"}],
		"userActions":{"create":{"visibleWhen":"current_user.email != 'admin@example.com'"},"edit":{"disabledWhen":"record.won == true"},"delete":{"visibleWhen":"record.won != true"}}}`)
	p.get("/objects/deal", "!New Deal")
	won, open := p.addOne("deal", map[string]any{"won": true}), p.addOne("deal", map[string]any{"won": false})
	p.get("/objects/deal/"+won, "Reward Prize", "disabled>Edit", "!Delete")
	p.get("/objects/deal/"+open, "!Reward", "!Prize", `/edit">Edit`, "Delete")
	p.get("/objects/deal/"+open+"/edit", `data-when="section-1" hidden`)
	p.expect("POST", "/objects/deal/"+open+"/edit", "was.won=&f.won=true&refresh=1", http.StatusOK, `data-when="section-1">`)
}
