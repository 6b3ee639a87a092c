package records

import (
	"iter"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

const (
	// withheldToken stands for a token whose value the writer may not read.
	withheldToken = "…"
	maxTokenBytes = 200
)

// messageOf returns a rule's message with its tokens filled in. The rule itself sees
// everything, but its message tells the writer only what they could read anyway.
func (p *pending) messageOf(rule *compile.Rule) problem.Term {
	if rule.Says == nil {
		return problem.Either(rule.Message, rule.Message)
	}
	t := p.teller()
	var agent, person strings.Builder
	for _, part := range rule.Says.Parts() {
		words := problem.Either(part.Text, part.Text)
		if part.IsToken {
			words = t.fill(part)
		}
		agent.WriteString(words.Agent)
		person.WriteString(words.Person)
	}
	return problem.Either(agent.String(), person.String())
}

// teller evaluates the tokens of one message with the writer's own rights.
type teller struct {
	session Session
	env     expr.Env
	// inFlow is set if a flow made the write. A flow can catch the message and pass it on without any
	// review counting that as a read, so the message then shows no guarded field and no other record.
	inFlow bool
	// withheld is set once the current token has read something that the message may not show.
	withheld bool
}

func (p *pending) teller() *teller {
	t := &teller{session: *p.session, inFlow: len(p.session.Cause.Flows) > 0}
	t.session.Actor.System, t.session.unsaved = false, p
	mayQuote := func(who *auth.Principal) bool { return who == nil || who.Scopes.Has(auth.DataRead) }
	h, err := t.session.openToRead(p.name)
	see := func(row query.Row) value.Row {
		if err == nil && mayQuote(t.session.Actor.User) && mayQuote(t.session.Actor.Reader) {
			if readable, err := h.mayRead(row); readable && err == nil {
				return told{h.record(row), t}
			}
		}
		return told{(&decoder{view: p.idOnly()}).record(row), t}
	}
	vars := &expr.RecordVars{Record: see(p.row())}
	if p.before != nil {
		vars.Previous = see(query.NewRow(p.id, p.before))
	}
	t.env = expr.Env{Vars: vars, Now: p.now, Follow: t.follow}
	return t
}

func (t *teller) follow(object, id string) (value.Row, error) {
	if far := t.find(object, id); far != nil {
		return told{far, t}, nil
	}
	t.withheld = true
	return nil, errUnreadable
}

// find returns the record behind a lookup, or nil if the message may not show it.
func (t *teller) find(object, id string) *Record {
	if t.inFlow {
		return nil
	}
	far, err := t.session.Get(object, id)
	if err != nil {
		return nil
	}
	return far
}

// told wraps a record, and sets teller.withheld when a token reads something that the message may not show.
type told struct {
	record *Record
	teller *teller
}

// Size implements value.Row.
func (r told) Size() int { return r.record.Size() }

// Field implements value.Row.
func (r told) Field(name string) (any, bool) {
	v, ok := r.record.Field(name)
	if !ok || r.teller.inFlow && !risk.IsOpen(r.teller.session.Catalog, r.record.name, name) {
		r.teller.withheld = true
		return nil, true
	}
	return v, true
}

// Fields implements value.Row. It yields nothing and withholds the token, because a message must name each
// field that it shows.
func (r told) Fields() iter.Seq2[string, any] {
	r.teller.withheld = true
	return func(func(string, any) bool) {}
}

func (t *teller) fill(token expr.Part) problem.Term {
	t.withheld = false
	v, err := token.Eval(&t.env)
	_, isRecord := v.(value.Row)
	if text := value.Text(v); err == nil && !t.withheld && !isRecord {
		return problem.Either(problem.Shorten(text, maxTokenBytes), problem.Shorten(t.inWords(token.Type, v), maxTokenBytes))
	}
	return problem.Either(withheldToken, withheldToken)
}

// inWords writes a value as a page would: an option by its label, and a record by its title.
func (t *teller) inWords(of expr.Type, v any) string {
	text, f := value.Text(v), of.Field
	switch v := v.(type) {
	case nil:
		return ""
	case bool:
		return map[bool]string{true: "Yes", false: "No"}[v]
	case []any:
		if of.Elem != nil {
			of = *of.Elem
		}
		words := make([]string, len(v))
		for i, element := range v {
			words[i] = t.inWords(of, element)
		}
		return strings.Join(words, ", ")
	}
	if n, isNumber := value.Decimal(v); isNumber && f != nil && -int(n.Exponent()) < f.ShownDecimals() {
		return n.StringFixed(int32(f.ShownDecimals()))
	}
	if day, isDay := metadata.ParseDay(v); isDay && of.Kind == expr.KindDate {
		return day.Format("2 Jan 2006")
	}
	if instant, err := time.Parse(time.RFC3339, text); err == nil && of.Kind == expr.KindDateTime {
		return instant.In(t.env.Now.Location()).Format("2 Jan 2006, 15:04 MST")
	}
	switch {
	case of.Target != "":
		if far := t.find(of.Target, text); far != nil {
			if title := string(far.AppendText(nil, far.def.TitleField().Name)); title != "" && title != text {
				return title
			}
		}
		return withheldToken
	case f != nil && f.Option(text) != nil:
		return f.Option(text).Label.Or(text)
	}
	return text
}
