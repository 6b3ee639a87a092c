package expr

import (
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/value"
)

func TestCodeWithBracesOfItsOwnIsEvaluated(t *testing.T) {
	for source, want := range map[string]string{
		`{size({}) == 0 ? n : 0}`:                    `7`,
		`is {size({'a': {'b': 1}}) + n}!`:            `"is 8!"`,
		`{ {'a': n}.a }`:                             `7`,
		`{{'a': 1, 'b': 2}[n == 7 ? 'b' : 'a']}`:     `2`,
		`{'a' in {'a': 1}}`:                          `true`,
		`{rows.map(r, {'id': r.id}).size()}`:         `2`,
		`{n > 1 ? {'a': 1} : {'b': 2}}`:              `{"a":1}`,
		`{text == '{a:b}' ? 'same' : 'other'}`:       `"other"`,
		`{'{'}n{'}'} {string(n) + "\"}"}`:            `"{n} 7\"}"`,
		`{"size": {size({}) + n}, "to": {"a": {n}}}`: `"{\"size\": 7, \"to\": {\"a\": 7}}"`,
	} {
		template, problems := CompileTemplate(source, flowScope())
		if problems != nil {
			t.Errorf("%s: %v", source, problems)
		} else if got, err := template.Eval(testEnv()); err != nil || string(value.AppendJSON(nil, got)) != want {
			t.Errorf("%s = %s, %v; want %s", source, value.AppendJSON(nil, got), err, want)
		}
	}
}

func TestFaultyCodeWithBracesOrColonsIsRefused(t *testing.T) {
	for _, source := range []string{
		`{size({}) == 0 ? record.nmae : 'x'}`, `{size({}) == 0 ? record.subject}`, `{size({n}) > 0}`, `{record.amount + {n}}`,
		`{rows.map(r, {'id': r.id)}`, `{record.amount:.2f}`, `{record.due:yyyy-MM-dd}`, `{{ record.due | date: "%Y" }}`,
		`{txet == '{a:b}'}`, `{ {'a': nope}.a }`, `{size({'a': 1)}`, `{$User.Id: 1}`,
	} {
		if template, _ := CompileTemplate(source, flowScope()); template != nil || !HasToken(source) {
			t.Errorf("%s is accepted", source)
		}
	}
}

func TestOtherLanguagesKeepTheirBraces(t *testing.T) {
	for _, source := range []string{
		`{"a": {"b": [{"c": {n}}, {}]}, "d": "it's {n}?"}`, `{"record.id": {n}}`, `{ a: { b: {n} } }`, `{$gt: {n}}`,
		`@media print { p { color: red } a:hover { width: {n}px } }`, `@media screen { .a > b { top: 0 } }`, `@media print { p {} }`,
		`@keyframes k { from { top: 0 } 50% { top: {n}px } }`, `a::after { content: "it's"; } b { font: 'x' }`,
		`mutation { close(id: "{n}") }`, `up{job="{n}"}`, `{"{n}"}`, `{{n},{n}}`, `\d{1,{n}}`, `} {n} {`,
		strings.Repeat(`{\'`, 20000), strings.Repeat(`{`, 20000),
	} {
		template, problems := CompileTemplate(source, flowScope())
		if problems != nil {
			t.Errorf("%.80s: %v", source, problems)
		} else if got, err := template.Render(testEnv(), nil); err != nil || got != strings.ReplaceAll(source, "{n}", "7") {
			t.Errorf("%.80s gives %.80s, %v", source, got, err)
		}
	}
}
