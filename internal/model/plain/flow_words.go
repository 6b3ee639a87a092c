package plain

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// flowWords is the vocabulary in which people read a flow.
type flowWords struct {
	// record has no object if the flow has none, or gives the name record to a variable.
	record Subject
	plan   *flowplan.Plan
}

// Vocabulary returns the words in which people read a flow of a catalog.
func Vocabulary(c Catalog, plan *flowplan.Plan) flowplan.Vocabulary {
	return flowWords{RecordOf(c, plan), plan}
}

// RecordOf is what the conditions of a flow are about. It has no object if that is not certain.
func RecordOf(c Catalog, plan *flowplan.Plan) Subject {
	if plan == nil || plan.HidesRecord {
		return Subject{Catalog: c}
	}
	return Subject{c, plan.Trigger.Object}
}

func (w flowWords) of(object string) Subject {
	if object == "" {
		return w.record
	}
	return Subject{w.record.Catalog, object}
}

func (w flowWords) One(object string) string     { return One(w.record.Catalog, object) }
func (w flowWords) Several(object string) string { return Several(w.record.Catalog, object) }
func (w flowWords) Each(object string) string {
	return Item(w.record.Catalog, metadata.TypeObject, object)
}
func (w flowWords) Flow(name string) string { return Item(w.record.Catalog, metadata.TypeFlow, name) }
func (w flowWords) Position(name string) string {
	return Item(w.record.Catalog, metadata.TypePosition, name)
}

func (w flowWords) Field(object, name string) string { return w.of(object).Field(name) }

func (w flowWords) The(object string, f *filter.Filter) string {
	switch {
	case f.IsAll():
		return "the " + w.Each(object)
	case object == w.record.Object && f.Op == filter.OpUnbound && expr.SingleBraces(strings.ReplaceAll(f.String(), `"`, "")) == "id is {record.id}":
		return "this " + w.Each(object)
	}
	return "the " + w.Each(object) + " where " + w.Filter(object, f)
}

func (w flowWords) Filter(object string, f *filter.Filter) string {
	fields := w.of(object)
	return f.InWords(filter.Wording{Field: fields.Field, Value: fields.Value, Operand: w.tokens})
}

func (w flowWords) Value(object, field string, v *flowplan.Value) string {
	if constant, ok := v.Constant(); ok {
		if _, isObject := constant.(map[string]any); !isObject {
			return w.of(object).Value(field, constant)
		}
	}
	written := v.String()
	if words := w.token(written); words != "" {
		return words
	}
	if strings.HasPrefix(written, "`") {
		return written
	}
	return w.tokens(written)
}

var (
	simpleToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[\w.$()]+\}`) })
	knownTokens = map[string]string{"{$User.Id}": "the user who starts it", "{current_user.id}": "the user who starts it", "{NOW()}": "the current time", "{TODAY()}": "today"}
)

// token says what text that is one token stands for, or returns "".
func (w flowWords) token(text string) string {
	text = expr.SingleBraces(text)
	path, isField := strings.CutPrefix(text, "{record.")
	path, closed := strings.CutSuffix(path, "}")
	fields, words := w.record.follow(path)
	switch {
	case !isField || !closed || fields == nil:
		return knownTokens[text]
	case path == metadata.ID:
		return "this " + w.Each(w.record.Object)
	}
	return "this " + w.Each(w.record.Object) + "'s " + words
}

// tokens rewrites the tokens within a text that it knows. They keep their braces.
func (w flowWords) tokens(text string) string {
	return simpleToken().ReplaceAllStringFunc(expr.SingleBraces(text), func(token string) string {
		if words := w.token(token); words != "" {
			return "{" + words + "}"
		}
		return token
	})
}

func (w flowWords) Condition(p *expr.Program) string {
	if p == nil {
		return "an invalid condition"
	}
	return w.reading(p).condition(p.Source())
}

// reading takes a bare name for a field only if it cannot be a variable. That is so if the condition reads the field,
// and never reads it by a longer name such as record.status. At the start of a flow, only declared variables exist.
func (w flowWords) reading(p *expr.Program) reading {
	return reading{w.record, func(name string) bool {
		if p == w.plan.Trigger.Condition {
			return !slices.ContainsFunc(w.plan.Variables, func(v flowplan.Variable) bool { return v.Name == name })
		}
		return slices.Contains(p.Fields(w.record.Object), name) && !strings.Contains(p.Source(), "."+name)
	}}
}

// stateNames are the usual names of a field that holds a record's state.
var stateNames = []string{"status", "state", "stage"}

func (w flowWords) Change(t *flowplan.Trigger) string {
	one, moment := w.One(t.Object), "when "
	if t.Before {
		moment = "just before "
	}
	happens := moment + one + " is " + t.Events()
	if t.Condition == nil {
		return happens
	}
	c, ok := w.reading(t.Condition).parse(t.Condition.Source())
	tests := []clause{c}
	if c.conjunction == "and" {
		tests = c.parts
	}
	at := slices.IndexFunc(tests, func(test clause) bool { return test.op == becomes && !strings.Contains(test.left.path, ".") })
	if !ok || at < 0 || !t.Update {
		return happens + ", if " + w.Condition(t.Condition)
	}
	change := tests[at]
	happens = moment + one + "'s " + change.String()
	if len(change.left.field.Options) > 0 && slices.Contains(stateNames, change.left.path) {
		happens = moment + one + " becomes " + change.values()[0]
	}
	if t.Create {
		happens += ", or is created so"
	}
	if rest := slices.Delete(slices.Clone(tests), at, at+1); len(rest) > 0 {
		happens += ", if " + clause{conjunction: "and", parts: rest}.String()
	}
	return happens
}
