package expr

import (
	"iter"
	"maps"
	"net/url"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

type mapRow map[string]any

func (r mapRow) Size() int                      { return len(r) }
func (r mapRow) Field(name string) (any, bool)  { v, ok := r[name]; return v, ok }
func (r mapRow) Fields() iter.Seq2[string, any] { return maps.All(r) }

var renderings = map[string]string{
	``: `""`, `Costs $5, 100% due`: `"Costs $5, 100% due"`, `${n}`: `"$7"`, `{n}`: `7`, `{ n }`: `7`, `{vars.n}`: `7`,
	`{record.big}`: `9007199254740993`, `no. {call.response.items.0.id}`: `"no. 12345678"`, `{rows.1.id}{rows.length}`: `"r22"`,
	`{record.notes}`: `null`, `[{record.notes}{previous.due}]`: `"[]"`, `{record.states} `: `"[\"open\"] "`,
	`{text}!`: `"{n} & co!"`, `{record.account.parent.name}`: `"Holding"`, `{$User.Id} {$error.message}`: `"u1 oops"`, `{send-mail.ok}`: `true`,
	`{TODAY()}`: `"2027-01-31"`, `{TODAY() + 14}`: `"2027-02-14"`, `{NOW() - n}`: `"2027-01-24T22:30:00.000Z"`, `{record.due + 1}`: `"2027-05-02"`,
	`{7 / 2}`: `3.5`, `{n-1}`: `6`, `{record.amount * 3}`: `59.97`, `{record.fee + 1}`: `1`, `{rows.0.amount + rows.1.amount}`: `0.3`,
	`{Math.round(record.amount)}`: `20`, `{n === 7 ? "hi" : "lo"}`: `"hi"`, `{true}`: `true`,
	`{"id": {n}, "to": {"a": "{$User.Id}"}}`: `"{\"id\": 7, \"to\": {\"a\": \"u1\"}}"`, `{"a":{"b":{n}}}`: `"{\"a\":{\"b\":7}}"`,
	`p { color: red } \d{2,3} {} } {`: `"p { color: red } \\d{2,3} {} } {"`,
}

func TestTemplatesRender(t *testing.T) {
	for source, want := range renderings {
		template, problems := CompileTemplate(source, flowScope())
		if problems != nil {
			t.Errorf("%s: %v", source, problems)
		} else if got, err := template.Eval(testEnv()); err != nil || string(value.AppendJSON(nil, got)) != want {
			t.Errorf("%s = %s, %v; want %s", source, value.AppendJSON(nil, got), err, want)
		}
	}
}

func TestAnUnresolvableTokenIsAnError(t *testing.T) {
	for source, want := range map[string]string{
		`Hi {record.subjet}`:   `in {record.subjet}, ticket has no field "subjet"; did you mean "subject"?`,
		`{txet}`:               `did you mean "text"?`,
		`{$user.Id}`:           `did you mean "$User"?`,
		`{$User.id}`:           `did you mean "Id"?`,
		`{rows.subject}`:       `as in {rows.0.subject}`,
		`{record.subject.x}`:   `is text and has no member "x"`,
		`{today}`:              `write {TODAY()}`,
		`{{{n}}}`:              `write {{n}}`,
		`{record.subject * 2}`: `cannot combine`,
		`{n +}`:                `is not valid CEL`,
		`{$secret}`:            `write {$secret.name}`,
		`{upper($secret.a)}`:   `a secret cannot be computed with`,
	} {
		template, problems := CompileTemplate(source, flowScope())
		if template != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, want) {
			t.Errorf("%s: got %v, want one problem with %q", source, problems, want)
		}
	}
}

func TestEscapeTouchesOnlyTokens(t *testing.T) {
	template, _ := CompileTemplate(`https://example.com/?q={text}&key={$secret.api-key}`, flowScope())
	var seen []string
	got, err := template.Render(testEnv(), func(before, text string) (string, error) {
		seen = append(seen, before)
		return url.QueryEscape(text), nil
	})
	if err != nil || got != `https://example.com/?q=%7Bn%7D+%26+co&key=s3` || seen[0] != `https://example.com/?q=` {
		t.Errorf("got %q, %v after %q", got, err, seen)
	}
	if name := template.Parts()[3].Secret(); name != "api-key" {
		t.Errorf("the secret is %q", name)
	}
}

func TestRenderingIsBounded(t *testing.T) {
	env := testEnv()
	env.Vars.(VarMap)["text"] = strings.Repeat("x", 3<<20)
	for _, source := range []string{`{text}{text}`, strings.Repeat(`{size(text)}`, 10)} {
		template, _ := CompileTemplate(source, flowScope())
		if _, err := template.Eval(env); problem.CodeOf(err) != problem.TooLarge {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

// Whatever is accepted runs or fails with a refusal, as a template and as CEL,
// and a template's parts add up to its source.
func FuzzTemplate(f *testing.F) {
	for source := range renderings {
		f.Add(source)
	}
	for _, source := range []string{`{rows.map(r, [r.id]).size()}`, `{record.?due.getDate("UTC")}`, `{min(unset, n)}`, `{n in [1, ?n]}`, `{.n}`, `{"\"}"}`} {
		f.Add(source)
	}
	scope := flowScope()
	f.Fuzz(func(t *testing.T, source string) {
		mustRun := func(v any, err error) {
			if problem.CodeOf(err) == problem.Internal {
				t.Errorf("%q: %v", source, err)
			}
			value.AppendJSON(nil, v) // panics on anything that is no value
		}
		if program, _ := Compile(strings.Trim(source, "{}"), scope, Any); program != nil {
			mustRun(program.Eval(testEnv()))
		}
		template, problems := CompileTemplate(source, scope)
		if (template == nil) == (problems == nil) {
			t.Fatalf("%q gave %v and %v", source, template, problems)
		}
		if template == nil {
			return
		}
		mustRun(template.Eval(testEnv()))
		var joined string
		for _, part := range template.Parts() {
			if joined += part.Text; part.IsToken {
				joined = strings.TrimSuffix(joined, part.Text) + "{" + part.Text + "}"
			}
		}
		if bare := func(s string) string { return strings.Join(strings.Fields(s), "") }; bare(joined) != bare(source) {
			t.Errorf("%q has the parts of %q", source, joined)
		}
	})
}
