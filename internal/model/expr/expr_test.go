package expr

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

type objects map[string]*metadata.Object

func (o objects) Object(name string) *metadata.Object { return o[name] }

func object(name, fields string) *metadata.Object {
	def, problems := metadata.Decode[metadata.Object](name, jsontext.Value(`{"fields":`+fields+`}`))
	if problems != nil {
		panic(problems)
	}
	return def
}

const options = `"options":[{"label":"Open","value":"open"},{"label":"Closed","value":"closed"}]`

var (
	ticket = object("ticket", `{"subject":{"type":"text"},"notes":{"type":"textarea"},"status":{"type":"select",`+options+`},
		"states":{"type":"multiselect",`+options+`},"due":{"type":"date"},"closed_on":{"type":"date"},"seen":{"type":"datetime"},"at":{"type":"time"},
		"amount":{"type":"number"},"big":{"type":"number"},"fee":{"type":"number"},"done":{"type":"boolean"},"extra":{"type":"json"},
		"place":{"type":"address"},"account":{"type":"lookup","reference":"account"},"payer":{"type":"lookup","reference":"account"}}`)
	account = object("account", `{"name":{"type":"text"},"parent":{"type":"lookup","reference":"account"}}`)
)

func flowScope() *Scope {
	scope := ScopeOf(nil, map[string]Type{
		"record": RecordOf(ticket), "previous": RecordOf(ticket), "rows": ListOf(RecordOf(ticket)), "n": Number, "unset": Any, "text": Text, "many": Any,
		"call": StructOf(map[string]Type{"response": Any, "status": Number}), "send-mail": Map,
		"current_user": UserType(), "$User": StructOf(map[string]Type{"Id": Text}), "$secret": Any, "$error": StructOf(map[string]Type{"message": Text}),
	})
	scope.Flow, scope.Objects = true, objects{"ticket": ticket, "account": account}
	return scope
}

func decode(text string) map[string]any {
	v, err := value.Decode(jsontext.Value(text))
	if err != nil {
		panic(err)
	}
	return v.(map[string]any)
}

func testEnv() *Env {
	vars := decode(`{"record":{"id":"t1","subject":"a {b}","status":"open","states":["open"],"due":"2027-05-01","seen":"2027-05-01T00:00:00.000Z",
		"at":"14:30:00","amount":19.99,"big":9007199254740993,"extra":{"a":[{"b":1}],"digits":"12"},"account":"a1"},
		"rows":[{"id":"r1","amount":0.1},{"id":"r2","amount":0.2}],"n":7,"text":"{n} & co","call":{"response":{"items":[{"id":12345678}]}},
		"send-mail":{"ok":true},"$User":{"Id":"u1"},"$secret":{"api-key":"s3"},"$error":{"message":"oops"}}`)
	accounts := map[string]mapRow{"a1": {"name": "Acme", "parent": "a2"}, "a2": {"name": "Holding"}}
	return &Env{Vars: VarMap(vars), Now: time.Date(2027, 1, 31, 22, 30, 0, 0, time.UTC),
		Follow: func(_, id string) (value.Row, error) { return accounts[id], nil }}
}

func TestExpressionsGiveTheirValues(t *testing.T) {
	for source, want := range map[string]string{
		`record.at.getHours()`: `14`, `record.at.getMinutes("+05:30")`: `30`, `rows[record.fee]`: `null`, `duration(record.notes)`: `null`,
		`{duration("1m"): 1}`: `{"60s":1}`,
		`7 / 2`:               `3.5`, `round(n) / 2`: `3.5`, `7 % 4`: `3`, `-n`: `-7`, `record.amount * 3`: `59.97`, `1 == 1.0`: `true`,
		`true ? 1 : 1.5`: `1`, `false ? 1 : null`: `null`, `[1, "a"]`: `[1,"a"]`, `{"a": n}`: `{"a":7}`,
		`record.big`: `9007199254740993`, `record.big == 9007199254740992`: `false`, `record.big == 9007199254740993`: `true`,
		`round(-1.5)`: `-2`, `round(2.5)`: `3`, `round(1.005, 2)`: `1.01`, `floor(0.29 * 100)`: `29`, `ceil(1.2)`: `2`, `abs(-2)`: `2`,
		`min(3, n)`: `3`, `max(record.fee, 2)`: `2`, `max(rows.map(r, r.amount))`: `0.2`, `sum(rows.map(r, r.amount))`: `0.3`,
		`int("12.7")`: `12`, `string(12345678)`: `"12345678"`, `record.extra.digits > 9`: `true`, `record.extra.digits == 12`: `false`,

		`record.fee > 1`: `false`, `record.fee <= 1`: `false`, `record.fee + 1`: `null`, `!record.done`: `true`, `record.done ? 1 : 2`: `2`,
		`record.done || n > 1`: `true`, `"a" + record.notes`: `"a"`, `record.closed_on + duration("1h")`: `null`, `previous == null`: `true`,
		`previous.status != "open"`: `true`, `has(record.fee)`: `true`, `has(previous.fee)`: `false`, `has(record.extra.z)`: `false`,
		`record.?fee.orValue(4)`: `4`, `coalesce(previous.status, "none") == "none"`: `true`, `coalesce(record.fee, 0)`: `0`, `isBlank(" ")`: `false`, `isBlank([])`: `true`, `isEmpty(record.notes)`: `true`,
		`unset == null`: `true`, `has(vars.unset)`: `false`, `has(vars.n)`: `true`, `vars.n + vars["n"]`: `14`, `size(unset)`: `0`,

		`today()`: `"2027-01-31"`, `now()`: `"2027-01-31T22:30:00.000Z"`, `daysFromNow(n)`: `"2027-02-07"`, `addMonths(today(), 1)`: `"2027-02-28"`,
		`daysAgo(1) + duration("11h15m")`: `"2027-01-30T11:15:00.000Z"`, `daysBetween(today(), record.due)`: `90`, `record.due > now()`: `true`,
		`record.due == record.seen`: `true`, `record.due < record.seen`: `false`, `record.due.getFullYear()`: `2027`, `record.due.getMonth()`: `4`,
		`now().getHours("+02:00")`: `0`, `(record.due - today()).getHours()`: `2160`, `date(now())`: `"2027-01-31"`, `record.at == "14:30"`: `true`,
		`timestamp("2027-01-01T01:00:00+01:00")`: `"2027-01-01T00:00:00.000Z"`, `addDays(record.closed_on, 1)`: `null`,

		`record.subject == "a {b}"`: `true`, `upper(record.notes)`: `""`, `"größe".upperAscii()`: `"GRößE"`, `size("größe")`: `5`,
		`record.subject.matches("^a.*[}]$")`: `true`, `joinNonEmpty(["a", record.notes, "b"], "-")`: `"a-b"`, `"a,b".split(",")[1]`: `"b"`,
		`"größe".substring(2, 4)`: `"öß"`, `"größe".indexOf("e")`: `4`, `"aba".replace("a", "$")`: `"$b$"`, `contains(record.notes, "x")`: `false`,

		`"open" in record.states`: `true`, `record.status in ["closed"]`: `false`, `rows.exists(r, r.amount > 0.1)`: `true`,
		`rows.all(r, r.amount > 0.1)`: `false`, `rows.exists_one(r, r.id == "r1")`: `true`, `rows.filter(r, r.id != "r1")[0].id`: `"r2"`,
		`rows.map(r, r.amount > 0.1, r.id)`: `["r2"]`, `[1, 2].map(n, [3].map(m, n + m + vars.n))`: `[[11],[12]]`, `unset.exists(x, x)`: `false`,
		`call.response.items[0].id`: `12345678`, `rows[5].id`: `null`, `$error.message + $User.Id`: `"oopsu1"`,
		`record.account.parent.name`: `"Holding"`, `record.payer.name`: `null`, `record.account == "a1"`: `true`,
	} {
		program, problems := Compile(source, flowScope(), Any)
		if problems != nil {
			t.Errorf("%s: %v", source, problems)
			continue
		}
		for range 2 { // a run leaves nothing behind
			if got, err := program.Eval(testEnv()); err != nil || string(value.AppendJSON(nil, got)) != want {
				t.Errorf("%s = %s, %v; want %s", source, value.AppendJSON(nil, got), err, want)
			}
		}
	}
}

func TestOneMistakeGivesOneErrorWithItsFix(t *testing.T) {
	for source, want := range map[string]string{
		`record.stauts == "open"`:                    `ticket has no field "stauts"; did you mean "status"?`,
		`has(record.stauts) && record.stauts`:        `did you mean "status"?`,
		`recrod.status == "open"`:                    `unknown variable "recrod"; did you mean "record"?`,
		`vars.txet == ""`:                            `did you mean "text"?`,
		`amount > 1`:                                 `write record.amount`,
		`amuont > 1`:                                 `did you mean "record.amount"?`,
		`record.account.nmae == "x"`:                 `account has no field "nmae"; did you mean "name"?`,
		`rows.exists(r, r.amuont > 1)`:               `did you mean "amount"?`,
		`rows.filter(r, true)[0].amuont > 1`:         `did you mean "amount"?`,
		`record.place.cty == "x"`:                    `did you mean "city"?`,
		`call.staus == 200`:                          `did you mean "status"?`,
		`record.status == "opne"`:                    `"opne" is not an option of status; did you mean "open"?`,
		`"Closed" != previous.status`:                `did you mean "closed"?`,
		`record.status in ["open", "done"]`:          `"done" is not an option of status; use one of open, closed`,
		`"done" in record.states`:                    `not an option of states`,
		`coalesce(record.status, "open") == "opne"`:  `did you mean "open"?`,
		`(n > 1 ? "open" : record.status) == "opne"`: `did you mean "open"?`,
		`record.states == "open"`:                    `write "open" in record.states`,
		`record.status == 1`:                         `compare it with one of open, closed`,
		`record.amount == "5"`:                       `write 5 without quotes`,
		`record.done == "true"`:                      `write true without quotes`,
		`record.amount > "high"`:                     `record.amount is a number and "high" is text, which > cannot compare`,
		`record.subject > 5`:                         `compare size(record.subject)`,
		`record.due > 5`:                             `such as today()`,
		`record.due < "tomorrow"`:                    `"tomorrow" is not a date`,
		`record.due < record.subject`:                `cannot compare`,
		`record.due + 1 > today()`:                   `write addDays(record.due, n)`,
		`record.due < today`:                         `write today()`,
		`"a" + 1 == "a1"`:                            `string(x)`,
		`record.amount > null`:                       `always false`,
		`record.amount / 0 > 1`:                      `divided by zero`,
		`record.amount`:                              `record.amount is a number where true or false is needed`,
		`record.subject && true`:                     `record.subject != null`,
		`record.account == record.created_by`:        `an id of account and record.created_by is an id of sys_user`,
		`rows.length > 0`:                            `write size(rows)`,
		`record.amount.contains("1")`:                `where contains needs text`,
		`isBlnk(record.notes)`:                       `did you mean "isBlank"?`,
		`record.subject.includes("x")`:               `write contains(text, part)`,
		`daysBetween(today()) > 1`:                   `write daysBetween(from, to)`,
		`record.subject.matches("(")`:                `not a regular expression`,
		`now() - record.seen > duration("2d")`:       `not a duration`,
		`(true ? 1 : "a") == 1`:                      `make both the same kind`,
		`{record.amount} > 1`:                        `takes no {braces}, which belong to templates; write record.amount > 1`,
		`{n} > 1 && record.subject == "{x}"`:         `write n > 1 && record.subject == "{x}"`,
		`record.status = "open"`:                     `compare with ==, not =`,
		`record.done AND n > 1`:                      `write &&, || and !`,
		`loop.iterations > 1`:                        `vars.loop`,
		`n.getHours() > 1`:                           `getHours needs a date, a time or a duration`,
		`now().getHours("Mars/Base") > 1`:            `getHours needs a time zone`,
		`int(record.done) > 0`:                       `int needs a number`,
		`double(record.account) > 0`:                 `double needs a number`,
		`bool(record.due)`:                           `bool needs true or false`,
		`bool("yes")`:                                `bool needs true or false`,
		`duration(record.at) > duration("1h")`:       `duration needs text such as`,
		`sum(rows) > 1`:                              `sum needs a list of numbers`,
		`max(rows) != null`:                          `max cannot order`,
		`min(record.done, true)`:                     `min cannot order`,
		`n === 1`:                                    `compare with == and !=`,
		`(n > 1`:                                     `is not valid CEL at character`,
		` `:                                          `is empty`,
		`current_user_id == record.owner_id`:         `write current_user.id`,
		`$secret.key == "guess"`:                     `a secret cannot be computed with`,
		`vars["$secret"].key == "guess"`:             `a secret cannot be computed with`,
		strings.Repeat("(", 300) + "n":               `nests deeper than the limit`,
		strings.Repeat("n > 1 && ", 2000) + "n":      `over the limit of 16 KiB`,
		strings.Repeat("rows.all(r, ", 7) + "true" + strings.Repeat(")", 7): `cost limit`,
	} {
		program, problems := Compile(source, flowScope(), Bool)
		if program != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, want) {
			t.Errorf("%.60s: got %v, want one problem with %q", source, problems, want)
		}
	}
}

func TestEachSiteHasItsOwnVariables(t *testing.T) {
	for _, c := range []struct {
		scope        *Scope
		source, want string
	}{
		{FormulaScope(flowScope().Objects, ticket), `record.owner_id == os.user.id && "x" in current_user.positions`, ""},
		{FormulaScope(flowScope().Objects, ticket), `previous.done`, `unknown variable "previous"`},
		{FormulaScope(flowScope().Objects, ticket), `record.account.nam == ""`, `did you mean "name"`},
		{FormulaScope(flowScope().Objects, ticket), `string(record) == ""`, "a whole record"},
		{FormulaScope(flowScope().Objects, ticket), `record["amo" + "unt"] > 1`, "a whole record"},
		{ValidationScope(flowScope().Objects, ticket), `previous != null && previous.done`, ""},
		{FieldRuleScope(flowScope().Objects, ticket, account), `parent.name == ""`, ""},
		{FieldRuleScope(flowScope().Objects, ticket, nil), `parent.name == ""`, `unknown variable "parent"`},
	} {
		_, problems := Compile(c.source, c.scope, Bool)
		if got := strings.Join(problems.Strings(), "\n"); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", c.source, got, c.want)
		}
	}
}

func TestAResultTakesTheFormOfItsField(t *testing.T) {
	for _, c := range []struct{ source, field, want string }{
		{`daysAgo(1)`, "seen", "2027-01-30T00:00:00.000Z"},
		{`now()`, "due", "2027-01-31"},
	} {
		program, _ := Compile(c.source, flowScope(), FieldType(ticket.Field(c.field)))
		if got, err := program.Eval(testEnv()); got != c.want {
			t.Errorf("%s for %s = %v, %v; want %s", c.source, c.field, got, err, c.want)
		}
	}
	if _, problems := Compile(`n > 1 ? "open" : "shut"`, flowScope(), FieldType(ticket.Field("status"))); len(problems) != 1 {
		t.Errorf("a branch that is no option gave %v", problems)
	}
}

func TestFieldsListsEachOnce(t *testing.T) {
	program, _ := Compile(`record.fee + record["amount"] + record.?fee.orValue(0)`, FormulaScope(flowScope().Objects, ticket), Number)
	if got := strings.Join(program.Fields("ticket"), " "); got != "fee amount" {
		t.Errorf("got %q", got)
	}
}

func TestRunTimeFailuresAreRefusalsThatQuoteNoData(t *testing.T) {
	env := testEnv()
	many := make([]any, 2000)
	for i := range many {
		many[i] = decimal.NewFromInt(int64(i))
	}
	env.Vars.(VarMap)["many"] = many
	for source, want := range map[string]problem.Code{
		`n / (n - 7) > 1`:                          problem.Invalid,
		`text > 1`:                                 problem.Invalid,
		`call.response`:                            problem.Invalid,
		`daysFromNow(1e6 * n) > today()`:           problem.Invalid,
		`many.all(a, many.all(b, a >= 0)) || true`: problem.TooLarge,
		`many.all(a, a in many)`:                   problem.TooLarge,
		`size([text]` + strings.Repeat(".map(a, a + a)", 60) + `[0]) > 0`: problem.TooLarge,
		`size([n]` + strings.Repeat(".map(a, [a, a])", 60) + `) > 0`:      problem.TooLarge,
		`text` + strings.Repeat(`.replace("", text)`, 20) + ` == ""`:      problem.TooLarge,
	} {
		program, problems := Compile(source, flowScope(), Bool)
		if problems != nil {
			t.Errorf("%.50s: %v", source, problems)
			continue
		}
		if _, err := program.Test(env); problem.CodeOf(err) != want || strings.Contains(err.Error(), "& co") {
			t.Errorf("%.50s: got %v, want %s", source, err, want)
		}
	}
}

func TestAFailedLookupIsNeverAbsorbed(t *testing.T) {
	env, broken := testEnv(), errors.New("the store is down")
	env.Follow = func(string, string) (value.Row, error) { return nil, broken }
	program, _ := Compile(`record.account.name == "x" || true`, flowScope(), Bool)
	if _, err := program.Test(env); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

const triggerCondition = `record.status == "closed" && previous.status != "closed" || record.amount > 10`

func BenchmarkCompile(b *testing.B) {
	scope := flowScope()
	for b.Loop() {
		if _, problems := Compile(triggerCondition, scope, Bool); problems != nil {
			b.Fatal(problems)
		}
	}
}

func BenchmarkTest(b *testing.B) {
	program, _ := Compile(triggerCondition, flowScope(), Bool)
	env := testEnv()
	for b.Loop() {
		if holds, err := program.Test(env); !holds {
			b.Fatal(err)
		}
	}
}
