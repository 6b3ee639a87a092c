package filter

import (
	"iter"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

const options = `"options":[{"label":"Open","value":"open"},{"label":"Closed","value":"closed"}]`

var ticket, _ = metadata.Decode[metadata.Object]("ticket", jsontext.Value(`{"fields":{
	"subject":{"type":"text"},"status":{"type":"select",`+options+`},"states":{"type":"multiselect",`+options+`},"due":{"type":"date"},
	"seen":{"type":"datetime"},"amount":{"type":"number"},"paid":{"type":"number"},"done":{"type":"boolean"},"owner":{"type":"user"},
	"parent":{"type":"tree"},"key":{"type":"secret"},"extra":{"type":"json"}}}`))

type oneObject struct{}

func (oneObject) Object(string) *metadata.Object { return ticket }

type row map[string]any

func (r row) Size() int                      { return len(r) }
func (r row) Field(name string) (any, bool)  { return r[name], true }
func (r row) Fields() iter.Seq2[string, any] { return maps.All(r) }

var records = must(value.Decode(jsontext.Value(`[
	{"id":"a","subject":"Größe 50%","status":"open","states":["open","closed"],"due":"2027-05-12","seen":"2027-05-12T18:00:00.000Z","amount":9007199254740993,"paid":1,"done":true,"owner":"u1"},
	{"id":"b","subject":"me@example.com","status":"closed","states":["closed"],"due":"2027-04-30","seen":"2027-04-30T00:00:00.000Z","amount":5,"paid":5,"done":false,"owner":"u2","parent":"a"},
	{"id":"c","subject":"","states":[]}]`))).([]any)

// env's day is Wednesday, 12 May 2027.
func env() *Env {
	return &Env{
		Env:  expr.Env{Now: time.Date(2027, 5, 12, 9, 0, 0, 0, time.UTC), Vars: expr.VarMap{"who": "u2", "ids": []any{"a", nil}, "today": "2027-04-30", "query": map[string]any{"$ne": nil}}},
		User: &expr.User{ID: "u1", Email: "me@example.com", Positions: []string{"auditor", "closed"}},
	}
}

func matching(t *testing.T, f *Filter, problems problem.List) (ids string) {
	t.Helper()
	bound, err := f.Bind(env())
	if problems != nil || err != nil {
		t.Errorf("%v %v", problems, err)
	}
	for _, record := range records {
		if bound.Match(record, func(_, id string) value.Row { return row(records[id[0]-'a'].(map[string]any)) }) {
			ids += record.(map[string]any)["id"].(string)
		}
	}
	return ids
}

func TestWhereSelects(t *testing.T) {
	for where, want := range map[string]string{
		`{}`: "abc", `null`: "abc", `{"$and":[]}`: "abc", `{"$or":[]}`: "", `{"$not":{}}`: "", `{"$or":[{},{"id":"a"}]}`: "abc",
		`{"status":"open"}`: "a", `{"status":null}`: "c", `{"status":{"$ne":"open"}}`: "bc", `{"$not":{"amount":{"$gt":5}}}`: "bc",
		`{"status":{"$in":["open",null]}}`: "ac", `{"status":{"$nin":["open"]}}`: "bc", `{"status":{"$in":[]}}`: "", `{"done":false}`: "b",
		`{"amount":9007199254740992}`: "", `{"amount":{"$gt":9007199254740992}}`: "a", `{"amount":{"$between":[5.0,6]}}`: "b",
		`{"amount":{"$gte":5,"$lt":6},"done":false}`: "b", `{"$or":[{"id":"a"},{"due":{"$exists":false}}]}`: "ac",
		`{"subject":{"$null":true}}`: "c", `{"states":{"$null":false}}`: "ab", `{"states":"open"}`: "a", `{"states":{"$notContains":"open"}}`: "bc",
		`{"subject":{"$contains":"grö"}}`: "", `{"subject":{"$icontains":"GRÖ"}}`: "a", `{"subject":{"$startsWith":"me","$endsWith":"m"}}`: "b",
		`{"subject":{"$like":"Gr__e%\\%"}}`: "a", `{"subject":{"$like":"ME%"}}`: "", `{"subject":{"$ilike":"ME%.com"}}`: "b", `{"subject":"{\"a\":1}"}`: "",
		`{"seen":"2027-04-30"}`: "b", `{"seen":{"$lte":"2027-05-12"}}`: "ab", `{"seen":{"$lt":"2027-05-12"}}`: "b",
		`{"seen":{"$between":["{today}","${today}"]}}`: "a", `{"seen":{"$gt":"2027-05-12T19:00:00+02:00"}}`: "a",
		`{"due":{"$lt":"{now}"}}`: "ab", `{"due":{"$gte":"{now}"}}`: "", `{"due":"{last_month_end}"}`: "b", `{"owner":"{current_user_id}"}`: "a",
		`{"organization_id":"{current_org_id}"}`: "abc", `{"paid":{"$lt":{"$field":"amount"}}}`: "a", `{"paid":{"$field":"amount"}}`: "b",
		`{"seen":{"$lte":{"$field":"due"}}}`: "ab", `{"seen":{"$gt":{"$field":"due"}}}`: "",
		`{"parent.status":"open"}`: "b", `{"parent.status":{"$ne":"open"}}`: "ac", `{"parent.status":null}`: "ac",
		`{"parent.owner":{"$ne":"{current_user_id}"}}`: "ac", `{"parent.status":{"$in":["closed",null]}}`: "ac", `{"parent.due":"{today}"}`: "b",
	} {
		f, problems := ParseWhere(jsontext.Value(where), ticket, "where", Options{Objects: oneObject{}})
		if got := matching(t, f, problems); got != want {
			t.Errorf("%s selects %q, want %q", where, got, want)
		}
	}
}

func wantOneProblem(t *testing.T, input string, f *Filter, problems problem.List, want string) {
	t.Helper()
	if len(problems) != 1 || !strings.Contains(problems[0].String(), want) || !f.IsNone() {
		t.Errorf("%.80s gave %v and selects %v; want no record and one problem with %q", input, problems, f, want)
	}
}

func TestABadWhereIsRefusedAndSelectsNothing(t *testing.T) {
	rights := Options{Hidden: func(_, field string) bool { return field == "paid" }, Masked: func(_, field string) bool { return field == "owner" }}
	for where, want := range map[string]string{
		`{"$not":{"stauts":"open"}}`:          `where.$not.stauts: ticket has no field "stauts"; did you mean "status"?`,
		`{"$or":[{},{"status":"opne"}]}`:      `where.$or.1.status: "opne" is not an option of status; did you mean "open"?`,
		`{"amount":{"$gtee":1}}`:              `where.amount.$gtee: unknown operator "$gtee"; did you mean "$gte"?`,
		`{"amount":{"gt":1}}`:                 `use $gt`,
		`{"subject":{"$regex":"a"}}`:          `use $contains`,
		`{"or":[]}`:                           `did you mean "$or"?`,
		`{"$gt":1}`:                           `needs a field`,
		`{"$or":{"id":"a"}}`:                  `not an array`,
		`[]`:                                  `is not a filter`,
		`{"status":{}}`:                       `tests nothing`,
		`{"status":["open"]}`:                 `write {"$in": [...]}`,
		`{"status":{"$in":"open"}}`:           `write ["open"]`,
		`{"amount":"5"}`:                      `does not fit the number field amount`,
		`{"amount":""}`:                       `does not fit`,
		`{"amount":{"$contains":"5"}}`:        `not text`,
		`{"amount":{"$between":[1]}}`:         `[low, high]`,
		`{"amount":{"$gt":null}}`:             `nothing is above or below null`,
		`{"amount":"{today}"}`:                `{today} is a date, but this test of amount needs a number`,
		`{"done":{"$null":"yes"}}`:            `not a boolean`,
		`{"due":"2027-02-30"}`:                `does not fit`,
		`{"due":"{this_month_start}"}`:        `did you mean "{current_month_start}"?`,
		`{"due":"{7_dys_ago}"}`:               `did you mean "{7_days_ago}"?`,
		`{"created_by":"{me}"}`:               `did you mean "{current_user_id}"?`,
		`{"due":{"$lt":{"$field":"amount"}}}`: `cannot be compared`,
		`{"parent.status":"open"}`:            `cannot go through the lookup`,
		`{"key":{"$startsWith":"a"}}`:         `cannot be filtered on`,
		`{"extra":{"$eq":1}}`:                 `whether it is empty`,
		`{"paid":1}`:                          `no field "paid"`,
		`{"amount":{"$field":"paid"}}`:        `no field "paid"`,
		`{"owner":"u1"}`:                      `masked for you`,
		`{"$or":[` + strings.Repeat(`{"id":"a"},`, 3000) + `{}]}`:   `more than the limit`,
		`{"id":{"$in":[` + strings.Repeat(`"a",`, 10000) + `"a"]}}`: `over the limit`,
	} {
		f, problems := ParseWhere(jsontext.Value(where), ticket, "where", rights)
		wantOneProblem(t, where, f, problems, want)
	}
	if _, problems := ParseWhere(jsontext.Value(`{"piad":1}`), ticket, "", rights); strings.Contains(problems[0].Message, "paid") {
		t.Errorf("a hidden field is suggested: %v", problems)
	}
}

func TestMacros(t *testing.T) {
	for name, want := range map[string]string{
		"yesterday": "2027-05-11", "week_start": "2027-05-10", "current_week_end": "2027-05-16", "next_week_start": "2027-05-17",
		"last_month_start": "2027-04-01", "month_end": "2027-05-31", "current_quarter_start": "2027-04-01", "last_quarter_end": "2027-03-31",
		"next_year_end": "2028-12-31", "14_days_ago": "2027-04-28", "1_week_from_now": "2027-05-19", "1_years_ago": "2026-05-12",
		"90_minutes_ago": "2027-05-12T07:30:00.000Z", "2_hours_from_now": "2027-05-12T11:00:00.000Z",
	} {
		m, _ := findMacro(name)
		if got := must(m.eval(env())); got != want {
			t.Errorf("{%s} = %v, want %s", name, got, want)
		}
	}
	for name, want := range map[string]string{"last_7_days": "05-06 05-12", "this_quarter": "04-01 06-30", "last_week": "05-03 05-09", "yesterday": "05-11 05-11"} {
		if first, last, ok := Preset(name, env().Now); !ok || first.Format("01-02 ")+last.Format("01-02") != want {
			t.Errorf("%s = %v to %v, want %s", name, first, last, want)
		}
	}
}

func TestFlowTokensNeverWidenAFilter(t *testing.T) {
	scope := expr.ScopeOf(nil, map[string]expr.Type{"who": expr.Text, "ids": expr.List, "unset": expr.Any, "query": expr.Any, "today": expr.Date, "record": expr.RecordOf(ticket)})
	scope.Flow = true
	parse := func(where string) (*Filter, problem.List) {
		return ParseWhere(jsontext.Value(where), ticket, "filter", Options{Tokens: scope})
	}
	for where, want := range map[string]string{
		`{"owner":"{who}"}`: "b", `{"parent":{"$in":"{ids}"}}`: "b", `{"due":"{today}"}`: "b", `{"due":{"$gte":"{yesterday}"}}`: "a",
		`{"owner":{"dialect":"cel","source":"who"}}`: "b", `{"due":{"$lt":"{TODAY() - 1}"}}`: "b",
	} {
		f, problems := parse(where)
		if got := matching(t, f, problems); got != want {
			t.Errorf("%s selects %q, want %q", where, got, want)
		}
	}
	for where, want := range map[string]string{
		`{"owner":"{record.ownr}"}`: `filter.owner: in {record.ownr}, ticket has no field "ownr"; did you mean "owner"?`,
		`{"id":"{curretnTask.id}"}`: `unknown variable "curretnTask"`,
		`{"id":"{record}"}`:         `as in {record.id}`,
		`{"id":"{ids}"}`:            `write {"$in": "{ids}"}`,
		`{"due":"{tomorow}"}`:       `did you mean "{tomorrow}"?`,
	} {
		f, problems := parse(where)
		wantOneProblem(t, where, f, problems, want)
	}
	for _, where := range []string{`{"owner":"{unset}"}`, `{"$not":{"owner":"{unset}"}}`, `{"id":{"$nin":["{unset}"]}}`, `{"owner":"{query}"}`} {
		f, _ := parse(where)
		if bound, err := f.Bind(env()); problem.CodeOf(err) != problem.Invalid || !bound.IsNone() {
			t.Errorf("%s bound to %v, %v", where, bound, err)
		}
	}
	f, _ := parse(`{"id":"{who}","$or":[{"status":{"$ne":"open"}},{"amount":{"$gte":5}}]}`)
	if got := f.String(); got != `id is {who} and (status is not "open" or amount is at least 5)` || !f.NamesOneRecord() {
		t.Errorf("got %s", got)
	}
}

func TestViewRules(t *testing.T) {
	parse := func(rule string) (*Filter, problem.List) {
		var rules []metadata.FilterRule
		if err := json.Unmarshal([]byte("["+rule+"]"), &rules); err != nil {
			t.Fatal(err)
		}
		return ParseRules(rules, ticket, "filter", Options{})
	}
	for rule, want := range map[string]string{
		`{"field":"status","operator":"notIn","value":["open"]},{"field":"due","operator":"is_not_empty"}`: "b",
		`{"field":"due","operator":"before","value":"{today}"}`:                                            "b",
		`{"field":"amount","operator":"greaterThanOrEqual","value":5}`:                                     "ab",
		`{"field":"subject","operator":"is_empty"}`:                                                        "c",
	} {
		f, problems := parse(rule)
		if got := matching(t, f, problems); got != want {
			t.Errorf("%s selects %q, want %q", rule, got, want)
		}
	}
	for rule, want := range map[string]string{
		`{"field":"stauts","operator":"equals","value":"open"}`: `filter.0.field: ticket has no field`,
		`{"field":"status","operator":"eqals","value":"open"}`:  `filter.0.operator: unknown operator "eqals"; did you mean "equals"?`,
		`{"field":"status","operator":"equals","value":"x"}`:    `filter.0.value: "x" is not an option`,
		`{"field":"status","operator":"equals"}`:                `needs a value`,
		`{"field":"status","operator":"is_null","value":false}`: `takes no value`,
	} {
		f, problems := parse(rule)
		wantOneProblem(t, rule, f, problems, want)
	}
	for _, name := range ruleOperatorNames {
		if _, ok := operators[ruleOperators[foldOperator(name)].name]; !ok {
			t.Errorf("%s has no translation", name)
		}
	}
}

func TestPolicies(t *testing.T) {
	for source, want := range map[string]string{
		`true`: "abc", `false`: "", `done`: "a", `!record.done`: "bc", `owner == current_user.id`: "a", `current_user.email = subject`: "b",
		`5 < amount || record.status == null`: "ac", `amount >= -1.5 && status != "open"`: "b", `status IN ('open', 'closed')`: "ab",
		`subject == "a = b"`: "", `subject.endsWith(".com")`: "b", `"open" in states`: "a", `status in current_user.positions`: "b",
		`"auditor" in current_user.positions`: "abc", `"clerk" in current_user.positions || done`: "a", `current_user.email.endsWith("@example.com")`: "abc",
		`owner in current_user.org_user_ids`: "ab", `organization_id == current_user.organization_id`: "abc", `paid == amount`: "b",
		`status == current_user.email`: "", `subject == current_user.name`: "", `isBlank(subject)`: "c",
		`!(done || amount == 5)`: "c", `!(done && amount == 5)`: "abc", `!("auditor" in current_user.positions)`: "", `!false`: "abc",
		// Only b has a parent, and no negation admits the others.
		`parent.status == "open"`: "b", `record.parent.owner == current_user.id`: "b", `parent.done`: "b", `"open" in parent.states`: "b",
		`parent.status != "closed"`: "b", `!(parent.status == "closed")`: "b", `!parent.done`: "", `!(parent.amount < 0 && done)`: "bc",
		`!(parent.amount < 0 || done)`: "b", `parent.status == null`: "", `isBlank(parent.parent)`: "b", `!(parent.parent.done)`: "",
		`parent == null || parent.status == "closed"`: "ac", `parent.status != current_user.email`: "b",
		`parent.amount > amount`: "b", `status != parent.status`: "b", `!(parent.paid == paid)`: "b", `parent.parent.paid != paid`: "",
	} {
		f, problems := ParsePolicy(source, ticket, oneObject{})
		if got := matching(t, f, problems); got != want {
			t.Errorf("%s selects %q, want %q", source, got, want)
		}
	}
	for source, want := range map[string]string{
		`!(ownr == current_user.id)`:       `did you mean "owner"?`,
		`owner == current_user.idd`:        `did you mean "id"?`,
		`owner == curent_user.id`:          `did you mean "current_user"?`,
		`recrod.owner == "u1"`:             `did you mean "record"?`,
		`status == "opne"`:                 `did you mean "open"?`,
		`amount == current_user.email`:     `needs a number`,
		`amount + 1 > 2`:                   `amount + 1 cannot be part of a row filter`,
		`due < today()`:                    `today() cannot be part of a row filter`,
		`parnet.status == "open"`:          `did you mean "parent"?`,
		`record.parent.stauts == "open"`:   `did you mean "status"?`,
		`!(parent.status == "opne")`:       `did you mean "open"?`,
		`parent.amount == subject`:         `cannot be compared`,
		`parent.owner == parent`:           `never match`,
		`owner == "{current_user_id}"`:     `write current_user.id`,
		`owner != current_user.email`:      `holds a user's id`,
		`parent.key == "k"`:                `cannot be filtered on`,
		`subject.size == 1`:                `cannot look into`,
		`parent.parent.parent.parent.done`: `more than 3 lookups`,
		`done = true AND amount > 1`:       `write &&`,
		`owner == {current_user.id}`:       `takes no {braces}`,
		`"open" in status`:                 `holds one value`,
		`current_user.id in ["a", ["b"]]`:  `cannot be part of a row filter`,
	} {
		f, problems := ParsePolicy(source, ticket, oneObject{})
		wantOneProblem(t, source, f, problems, want)
	}
}

func TestTestsThatNoValueCanPass(t *testing.T) {
	for where, want := range map[string]string{
		`{"amount":{"$between":[9,1]}}`: `amount is at least 9 and amount is at most 1`, `{"amount":{"$between":[1,1]}}`: "",
		`{"amount":{"$gte":1,"$lt":1}}`: `amount is at least 1 and amount is below 1`, `{"amount":{"$gt":1,"$lt":1.1}}`: "",
		`{"status":{"$contains":"opn"}}`: `status contains "opn"`, `{"status":{"$contains":"ope"}}`: "", `{"status":{"$nin":["open","closed"]}}`: "",
		`{"$or":[{"done":true},{"status":{"$eq":"open","$ne":"open"}}]}`: `status is "open" and status is not "open"`,
		`{"parent.paid":{"$in":[1,2],"$gt":2}}`:                          `paid is one of [1,2] and paid is above 2`, `{"$not":{"amount":{"$gt":9,"$lt":1}}}`: "",
		`{"$and":[{"states":"open"},{"states":"closed"}]}`: "", `{"due":{"$gt":"{today}","$lt":"2000-01-01"}}`: "",
	} {
		f, problems := ParseWhere(jsontext.Value(where), ticket, "", Options{Objects: oneObject{}})
		if got := f.Impossible(ticket, oneObject{}); problems != nil || (got == nil) != (want == "") || got != nil && got.String() != want {
			t.Errorf("%s gives %v %v, want %q", where, got, problems, want)
		}
	}
}

// Whatever is accepted, as a where clause or as a policy, binds and runs.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"$or":[{"due":{"$between":["{today}",null]}},{"paid":{"$field":"amount"}}]}`, `status IN ('open') && "a" in current_user.positions`, `isBlank() || subject.contains(current_user.name)`} {
		f.Add(seed)
	}
	f.Fuzz(func(_ *testing.T, source string) {
		parsed, _ := ParsePolicy(source, ticket, oneObject{})
		if shape.Limits([]byte(source)) == nil {
			parsed, _ = ParseWhere(jsontext.Value(source), ticket, "", Options{})
		}
		bound, _ := parsed.Bind(env())
		bound.Match(records[0], func(_, _ string) value.Row { return nil })
		_ = parsed.String()
	})
}
