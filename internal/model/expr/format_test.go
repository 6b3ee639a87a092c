package expr

import (
	"strings"
	"testing"
	"time"
)

func formatScope() *Scope {
	quote := object("quote", `{"euros":{"type":"currency","currencyConfig":{"defaultCurrency":"EUR"}},"rate":{"type":"currency","scale":4},
		"share":{"type":"percent"},"points":{"type":"percent","max":100},"code":{"type":"text"},"none":{"type":"currency"}}`)
	scope := ScopeOf(nil, map[string]Type{"record": RecordOf(ticket), "quote": RecordOf(quote), "n": Number, "in": Date})
	scope.Flow = true
	return scope
}

func render(t *testing.T, source string, scope *Scope) string {
	t.Helper()
	template, problems := CompileTemplate(source, scope)
	if problems != nil {
		return problems[0].Message
	}
	env := testEnv()
	env.Now = env.Now.In(time.FixedZone("EST", -5*3600))
	env.Vars.(VarMap)["quote"] = decode(`{"euros":-1234.5,"rate":0.1234,"share":0.125,"points":12.5,"code":"chf"}`)
	env.Vars.(VarMap)["in"] = "2027-01-05"
	text, err := template.Render(env, nil)
	if err != nil {
		return err.Error()
	}
	return text
}

func TestFormattersWriteValuesForPeople(t *testing.T) {
	for source, want := range map[string]string{
		`{{ record.subject }} {{n}}{{n}} {"a":{{n}}} {{ n > 1 ? "}" : "b" }}`:            `a {b} 77 {"a":7} }`,
		`{{ record.due | date }}; {record.due|date:long}; {{ record.due | date:full }}`:  "1 May 2027; 1 May 2027; Saturday, 1 May 2027",
		`{{ record.seen | date:iso }} {{ record.seen | time }} {{ record.at | time }}`:   "2027-04-30 19:00 14:30",
		`{{ record.seen | datetime }}; {{ record.seen | datetime:iso }}`:                 "30 Apr 2027, 19:00 EST; 2027-05-01T00:00:00.000Z",
		`{{ record.seen | date:'DD.MM.YYYY [at] h:mm A' }} {{ record.due | date:M/D }}`:  "30.04.2027 at 7:00 PM 5/1",
		`{{ quote.euros | currency }} {{ quote.rate | currency }} {{ n | currency }}`:    "-€1,234.50 0.1234 7.00",
		`{{ n / 3 | currency:USD }} {n|currency:JPY} {{ n | currency:quote.code }}`:      "$2.33 ¥7 CHF 7.00",
		`{{ record.big | number }} {{ n | number:2 }} {{ 2.5 | number:0 }}`:              "9,007,199,254,740,993 7.00 3",
		`{{ quote.share | percent }} {{ quote.points | percent:0 }}`:                     "12.5% 13%",
		`{{ record.status | label | upper }} {{ record.states | label }}`:                "OPEN Open",
		`[{{ record.closed_on | date }}] {{ quote.none | currency | default:'a | b' }}`:  "[] a | b",
		`{{ record.subject | truncate:3 }} {{ record.done || n > 1 }}`:                   "a … true",
		`{[1, 2].map(x, formatCurrency(x, "GBP")).join(", ")}`:                           "£1.00, £2.00",
		`{isoDate(daysFromNow(1))} {isoDatetime(now())}`:                                 "2027-02-01 2027-01-31T22:30:00.000Z",
		`@media (max-width:9px) { p { color: {{ record.status }} } a{margin:0}} {a:b|c}`: `@media (max-width:9px) { p { color: open } a{margin:0}} {a:b|c}`,
	} {
		if got := render(t, source, formatScope()); got != want {
			t.Errorf("%s gives %s, want %s", source, got, want)
		}
	}
}

func TestAFaultyFormatterIsAnError(t *testing.T) {
	for source, want := range map[string]string{
		`{{ n | curency:EUR }}`:                `did you mean "currency"?`,
		`{{ n | currency:EURO }}`:              `a currency's code`,
		`{{ record.subject | date }}`:          `needs a date`,
		`{{ record.due | date:'dd/MM/yyyy' }}`: `"DD.MM.YYYY HH:mm"`,
		`{{ record.due | time }}`:              `needs a time`,
		`{{ record.subjet | upper }}`:          `did you mean "subject"?`,
		`{{ n | }}`:                            `is none`,
	} {
		if got := render(t, source, formatScope()); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want an error with %s", source, got, want)
		}
	}
}

func TestTextForPeopleNeedsNoFormatters(t *testing.T) {
	scope := formatScope()
	scope.ForPeople = true
	got := render(t, `{{record.due}}; {{record.seen}}; {{quote.euros}}; {{quote.points}}; {{record.status}}; {{string(record.status)}}; {{n}}; {{in}}`, scope)
	if want := "1 May 2027; 30 Apr 2027, 19:00 EST; -€1,234.50; 12.5%; Open; open; 7; 2027-01-05"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
