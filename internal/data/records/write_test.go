package records_test

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

func TestEveryFieldTypeReadsBackAsWritten(t *testing.T) {
	byKind := map[metadata.Kind]string{
		metadata.KindText: `"a \"b\"\n👩‍💻"`, metadata.KindNumber: `-9007199254740993.000000000000000000001`, metadata.KindBool: `false`,
		metadata.KindDate: `"2027-05-01"`, metadata.KindDateTime: `"1969-12-31T23:59:59.999Z"`, metadata.KindTime: `"09:30:15"`,
		metadata.KindOption: `"bb"`, metadata.KindFile: `{"name":"a.png","url":"https://example.com/a.png"}`, metadata.KindJSON: `{"a":{"b":[1.5,null]}}`,
	}
	byType := map[metadata.FieldType]string{
		"email": `"a@example.com"`, "url": `"/path"`, "phone": `"+1 555 0100"`, "location": `{"lat":47.6062,"lng":-122.3321}`,
		"address": `{"city":"Graz"}`, "repeater": `[{"a":1},{}]`, "vector": `[0.12345678901234568,-1]`, "json": `[null,"x",[true]]`,
	}
	var fields, values []string
	want := map[string]string{}
	for _, info := range metadata.FieldTypes {
		f := metadata.Field{Type: info.Type}
		if f.IsComputed() || f.IsMasked() || info.Kind == metadata.KindReference {
			continue
		}
		name, extra, v := "f_"+string(info.Type), "", cmp.Or(byKind[info.Kind], info.Kind.Traits().Example)
		if special, ok := byType[info.Type]; ok {
			v = special
		}
		if info.Kind == metadata.KindOption {
			extra = `,"options":` + options("aa", "bb")
		}
		if info.List {
			v = `["bb","aa"]`
		}
		fields, values = append(fields, fmt.Sprintf(`%q:{"type":%q%s}`, name, info.Type, extra)), append(values, `"`+name+`":`+v)
		want[name] = v
	}
	c := start(t, object("zoo", `{"fields":{`+strings.Join(fields, ",")+`}}`))
	full, empty := c.get("zoo", c.add("zoo", "{%s}", strings.Join(values, ","))), c.get("zoo", c.add("zoo", `{}`))
	for name, v := range want {
		full.is(name, v)
		empty.is(name, "null")
	}
}

func TestARecordHasItsSystemFieldsFirst(t *testing.T) {
	c := start(t, object("memo", `{"fields":{"z":{"type":"text"},"a":{"type":"number"}}}`))
	id := c.add("memo", `{"z":"x"}`)
	c.Advance(1500 * time.Millisecond)
	c.update("memo", id, `{"z":null,"a":1.50}`).is("@this", fmt.Sprintf(`{"object":"memo","id":%q,"record":{"id":%[1]q,`+
		`"created_at":"2027-03-10T12:00:00.000Z","updated_at":"2027-03-10T12:00:01.500Z","created_by":%[2]q,"updated_by":%[2]q,"owner_id":%[2]q,`+
		`"organization_id":null,"owning_business_unit_id":null,"z":null,"a":1.5}}`, id, c.p.User.ID))
	c.delete("memo", id).is("@this", fmt.Sprintf(`{"object":"memo","id":%q,"success":true}`, id))
	c.get("memo", id).refused(problem.NotFound)
}

var ticket = object("ticket", `{"sharingModel":"public_read_write","fields":{
	"subject":{"type":"text","required":true},"status":{"type":"select","options":`+options("open", "closed")+`},"due":{"type":"date"},
	"amount":{"type":"number","scale":2},"notes":{"type":"textarea"},"owner":{"type":"user"},"score":{"type":"number","readonly":true},
	"twice":{"type":"formula","expression":"record.amount * 2","scale":1}}}`)

func TestBadInputIsRefusedWholeAndByName(t *testing.T) {
	c := start(t, ticket)
	c.create("ticket", `{"amount":"12","due":"2027-02-30","owner":"nobody","stauts":"open","status":"opne"}`).refused(problem.Invalid,
		`amount: "12" does not fit`, "due: ", "owner: sys_user has no record", `stauts: ticket has no field "stauts"; did you mean "status"?`,
		`status: "opne" is not an option`, "subject: a value is required")
	c.create("ticket", `{"subject":"  "}`).refused(problem.Invalid, "subject: a value is required")
	c.create("ticket", `{"subject":"a","amount":1.005}`).refused(problem.Invalid, "too many decimals")
	for _, name := range []string{"id", "created_at", "score", "twice"} {
		c.create("ticket", `{"subject":"a",%q:1}`, name).refused(problem.ReadOnly, name+": the field is read-only")
	}
	c.create("tiket", `{}`).refused(problem.NotFound, `did you mean "ticket"?`)
	c.create("sys_user", `{}`).refused(problem.ReadOnly)
	c.query("ticket").is("total", "0")

	id := c.add("ticket", `{"subject":"{\"a\":1}","amount":0.07}`)
	c.update("ticket", id, `{"subject":null,"notes":"x"}`).refused(problem.Invalid, "subject: a value is required")
	c.get("ticket", id).is("[subject,notes,twice]", `["{\"a\":1}",null,0.1]`)
}

func TestWhatIsOnlyDraftedAwaitsPublishing(t *testing.T) {
	c := start(t, ticket)
	c.Patch(metadata.TypeObject, "ticket", `{"fields":{"rank":{"type":"number"}}}`)
	c.Draft(object("memo", `{"fields":{"name":{"type":"text"}}}`))
	c.create("ticket", `{"subject":"a","rank":1}`).refused(problem.Invalid, "rank: ", "awaits publishing")
	c.query("ticket", `"where":{"rank":1}`).refused(problem.Invalid, "awaits publishing")
	c.create("memo", `{}`).refused(problem.NotFound, "awaits publishing")
	c.Publish()
	c.create("ticket", `{"subject":"a","rank":1}`).is("record.rank", "1")
}

func TestDefaultsAndAutonumbers(t *testing.T) {
	c := start(t, object("memo", `{"fields":{
		"region":{"type":"select","options":[{"label":"East","value":"east","default":true},{"label":"West","value":"west"}]},
		"big":{"type":"number","defaultValue":9007199254740993},"at":{"type":"datetime","defaultValue":"NOW()"},
		"by":{"type":"user","defaultValue":"current_user"},"due":{"type":"date","defaultValue":{"dialect":"cel","source":"daysFromNow(2)"}},
		"no":{"type":"autonumber","autonumberFormat":"{region}-{YY}-{000}"},"name":{"type":"text","required":true}}}`))
	c.create("memo", `{"name":"a","big":null}`).is("record.[region,big,at,by,due,no]",
		`["east",9007199254740993,"2027-03-10T12:00:00.000Z","`+c.p.User.ID+`","2027-03-12","east-27-001"]`)
	c.create("memo", `{}`).refused(problem.Invalid)
	c.create("memo", `{"name":"b","region":"west"}`).is("record.no", `"west-27-001"`)
	c.create("memo", `{"name":"c"}`).is("record.no", `"east-27-002"`)
}

func TestUniqueFieldsAndIndexes(t *testing.T) {
	c := start(t, object("part", `{"fields":{"code":{"type":"text","unique":true},"shelf":{"type":"number"},"bin":{"type":"number"}},
		"indexes":[{"fields":["shelf","bin"],"unique":true}]}`))
	long := strings.Repeat("x", 5000)
	first := c.add("part", `{"code":"%sa","shelf":1,"bin":2.5}`, long)
	second := c.add("part", `{"code":"%sb","shelf":1}`, long)
	c.createMany("part", `[{"shelf":1},{"code":""},{"code":""}]`).ok()
	c.update("part", second, `{"code":"%sa"}`, long).refused(problem.Exists, "code: another record")
	c.create("part", `{"shelf":1.0,"bin":2.50}`).refused(problem.Exists, "shelf, bin")
	c.update("part", first, `{"code":"%sa","bin":3}`, long).ok()
	c.create("part", `{"shelf":1,"bin":2.5}`).ok()
	c.delete("part", first).ok()
	c.update("part", second, `{"code":"%sa"}`, long).ok()
}

func TestValidationRules(t *testing.T) {
	c := start(t, object("loan", `{"fields":{"days":{"type":"number"},"state":{"type":"select","options":`+options("new", "out", "back")+`},
		"code":{"type":"text"},"extra":{"type":"json"}},"validations":[
		{"type":"cross_field","name":"too_long","fields":["days"],"condition":"record.days > 60","message":"60 days at most"},
		{"type":"script","name":"shorter","events":["update"],"condition":"record.days < previous.days","message":"Never shorter"},
		{"type":"script","name":"long","severity":"warning","condition":"record.days > 30","message":"That is long"},
		{"type":"script","name":"off","active":false,"condition":"true","message":"Never seen"},
		{"type":"state_machine","name":"states","field":"state","initialStates":["new"],"transitions":{"new":["out"],"back":[]},"message":"Out of turn"},
		{"type":"json_schema","name":"shape","field":"extra","schema":{"type":"object","required":["a"]},"message":"Needs a"},
		{"type":"conditional","name":"coded","when":"record.days > 10","message":"Coded","then":{"type":"format","name":"caps","field":"code","regex":"^[A-Z]+$","message":"Capitals"}}]}`))
	c.create("loan", `{"days":61,"state":"out","extra":{},"code":"x"}`).refused(problem.Invalid,
		"days: 60 days at most", "state: Out of turn (rule states: the next state may be new)", "extra: Needs a", "code: Capitals")
	c.create("loan", `{"days":31,"extra":{"a":1},"code":"X"}`).is("warnings", `["That is long (rule long)"]`)
	id := c.add("loan", `{"days":5,"state":"new","code":"x"}`)
	c.update("loan", id, `{"days":4,"state":"back"}`).refused(problem.Invalid, "Never shorter", "Out of turn")
	c.update("loan", id, `{"state":"out"}`).ok()
	c.update("loan", id, `{"state":"back"}`).ok()
	c.update("loan", id, `{"state":"new"}`).refused(problem.Invalid, "final")
}

func TestFieldConditions(t *testing.T) {
	c := start(t, object("bill", `{"fields":{"paid":{"type":"boolean"}}}`), object("line", `{"fields":{
		"bill":{"type":"master_detail","reference":"bill"},"amount":{"type":"number","readonlyWhen":"parent.paid == true"},"reason":{"type":"text"},
		"kind":{"type":"select","options":[{"label":"Refund","value":"refund","visibleWhen":"record.amount < 0"}]}}}`))
	bill := c.add("bill", `{}`)
	old := c.add("line", `{"bill":%q,"amount":500}`, bill)
	c.Patch(metadata.TypeObject, "line", `{"fields":{"reason":{"requiredWhen":"record.amount > 100"}}}`)
	c.Publish()
	c.create("line", `{"amount":101,"kind":"refund"}`).refused(problem.Invalid, "reason: a value is required while", "kind: the option")
	c.create("line", `{"amount":-1,"kind":"refund"}`).ok()
	c.update("line", old, `{"amount":600}`).ok() // it was in breach already
	c.update("bill", bill, `{"paid":true}`).ok()
	c.update("line", old, `{"amount":1}`).refused(problem.ReadOnly, "amount: the field is read-only while")
	c.update("line", old, `{"amount":600,"reason":"unchanged"}`).ok()
}

func TestSecretsAreNeverReadBack(t *testing.T) {
	c := start(t, object("login", `{"fields":{"name":{"type":"text"},"token":{"type":"secret"},"word":{"type":"password"}},
		"validations":[{"type":"script","name":"known","condition":"record.word != null && !record.word.startsWith('plain')","message":"Unknown"}]}`))
	const masks = `["••••••••","••••••••"]`
	id := c.create("login", `{"token":"plain token","word":"plain word"}`).is("record.[token,word]", masks).Get("id").Str
	c.update("login", id, `{"name":"still passes the rule","word":"••••••••"}`).is("record.[token,word]", masks)
	c.update("login", id, `{"word":"other"}`).refused(problem.Invalid, "Unknown")
	c.create("login", `{"token":"••••••••"}`).refused(problem.Invalid, "masked form")
	for _, o := range []outcome{
		c.query("login", `"where":{"token":{"$startsWith":"p"}}`),
		c.query("login", `"orderBy":[{"field":"word"}]`),
		c.aggregate("login", `"aggregations":[{"function":"max","field":"token","alias":"x"}]`),
		c.aggregate("login", `"aggregations":[{"function":"count","alias":"x"}],"groupBy":["word"]`),
	} {
		if code := problem.CodeOf(o.err); code != problem.Invalid && code != problem.Forbidden {
			t.Errorf("a secret was tested: %v %s", o.err, o.Raw)
		}
	}
	err := c.DB.View(t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Range{Start: []byte{0}}, func(key, value []byte) bool {
			if bytes.Contains(value, []byte("plain token")) || bytes.Contains(value, []byte("plain word")) {
				t.Errorf("%q holds a secret in the clear", key)
			}
			return true
		})
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestBulkInsertIsAllOrNothing(t *testing.T) {
	c := start(t, object("part", `{"fields":{"code":{"type":"text","unique":true,"required":true}}}`))
	c.createMany("part", `[{"code":"a"},{},{"code":"a"},7]`).refused(problem.Invalid, "1.code: a value is required", "2.code: another record", "3: this is not a record")
	c.query("part").is("total", "0")
	c.createMany("part", `[]`).is("records", "[]")
	c.createMany("part", `[{"code":"b"},{"code":"a"}]`).is("records.#.code", `["b","a"]`)
	c.query("part").is("records.#.code", `["b","a"]`)
}

func TestAgentsWritesAreAudited(t *testing.T) {
	c := start(t, ticket)
	id := c.add("ticket", `{"subject":"a"}`)
	c.update("ticket", id, `{"notes":"private text"}`).ok()
	c.update("ticket", id, `{"nope":1}`).refused(problem.Invalid)
	c.delete("ticket", id).ok()
	c.p = c.Admin.Principal()
	c.add("ticket", `{"subject":"by a person"}`)
	c.outcome(c.Access.Audit(t.Context(), c.Admin, audit.Query{})).is(`events.#(type=="ticket")#.[action,name,principalKind,detail]`,
		fmt.Sprintf(`[["record.delete",%q,"agent"],["record.update",%[1]q,"agent","notes"],["record.create",%[1]q,"agent"]]`, id))
}

func TestScopesAndAPISettingsBindEvenAnAdmin(t *testing.T) {
	c := start(t, ticket, object("ledger", `{"fields":{"name":{"type":"text"}},"enable":{"apiMethods":["create","get"]}}`))
	id := c.add("ticket", `{"subject":"a"}`)
	reader, writer := c, c
	reader.p, writer.p = c.Agent(c.Admin, auth.DataRead), c.Agent(c.Admin, auth.DataWrite)
	entry := c.add("ledger", `{}`)
	for _, o := range []outcome{
		reader.create("ticket", `{"subject":"b"}`), reader.update("ticket", id, `{}`), reader.delete("ticket", id), reader.createMany("ticket", `[]`),
		writer.get("ticket", id), writer.query("ticket"), writer.aggregate("ticket", `"aggregations":[{"function":"count","alias":"n"}]`),
		c.query("ledger"), c.update("ledger", entry, `{}`), c.delete("ledger", entry), c.createMany("ledger", `[]`),
	} {
		o.refused(problem.Forbidden)
	}
	c.get("ledger", entry).ok()
	writer.update("ticket", id, `{"notes":"x"}`).is("record", `{"id":"`+id+`"}`)
}

func TestAFileMustBeOfAKindThatItsFieldAccepts(t *testing.T) {
	c := start(t, object("memo", `{"fields":{"scan":{"type":"file","accept":["image/*",".pdf"]}}}`))
	const stated = `{"scan":{"url":"https://example.com/a","name":%q,"mimeType":%q}}`
	c.create("memo", `{"scan":"https://example.com/a"}`).ok()
	c.create("memo", stated, "a.png", "image/png").ok()
	c.create("memo", stated, "A.PDF", "application/pdf").ok()
	c.create("memo", stated, "a.zip", "application/zip").refused(problem.Invalid, "scan: ", "image/*")
	c.Patch(metadata.TypeObject, "memo", `{"fields":{"scan":{"accept":["image/*"]}}}`)
	c.publish().refused(problem.Invalid, "in 1 record scan has a value outside its new limits")
}

func TestADatetimeThatIsNotStoredAsGivenIsWarnedOf(t *testing.T) {
	c := start(t, object("visit", `{"fields":{"at":{"type":"datetime"}}}`))
	id := c.create("visit", `{"at":"2027-05-01T10:00:00.123000+02:00"}`).is("[record.at,warnings]", `["2027-05-01T08:00:00.123Z"]`).Get("id").Str
	c.update("visit", id, `{"at":"2027-05-01T10:00:00.123999Z"}`).is(`[record.at,warnings.#(%"at: *milliseconds*")#|#]`, `["2027-05-01T10:00:00.123Z",1]`)
	c.create("visit", `{"at":"2027-05-01"}`).is(`[record.at,warnings.#(%"at: *midnight in UTC*")#|#]`, `["2027-05-01T00:00:00.000Z",1]`)
	c.createMany("visit", `[{},{"at":"2027-05-01"},{"at":"2027-05-02"}]`).is(`[warnings.#,warnings.#(%"1.at: *")#|#]`, "[1,1]")
	c.create("visit", `{"at":"2027-05-01T10:00:00"}`).refused(problem.Invalid, "at: ")
}
