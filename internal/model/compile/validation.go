package compile

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// ruleCheck checks an object's validation rules.
type ruleCheck struct{ *Context }

const defaultPriority = 100

var ruleKeys = map[string][]string{
	metadata.RuleScript:       {"condition*", "fields"},
	metadata.RuleCrossField:   {"condition*", "fields*"},
	metadata.RuleStateMachine: {"field*", "transitions*", "initialStates"},
	metadata.RuleFormat:       {"field*", "regex", "format"},
	metadata.RuleJSONSchema:   {"field*", "schema*"},
	metadata.RuleConditional:  {"when*", "then*", "otherwise"},
}

func (c ruleCheck) rules(object *metadata.Object) []*Rule {
	rules, names := make([]*Rule, len(object.Validations)), nameSet{}
	for i := range object.Validations {
		at := problem.Path("validations").Index(i)
		c.declare(at.Key("name"), names, object.Validations[i].Name, &metadata.MachineName)
		rules[i] = c.rule(at, object, &object.Validations[i])
	}
	priority := func(r *Rule) int {
		if r.Priority == nil {
			return defaultPriority
		}
		return *r.Priority
	}
	slices.SortStableFunc(rules, func(a, b *Rule) int { return cmp.Compare(priority(a), priority(b)) })
	return rules
}

func (c ruleCheck) rule(at problem.Path, object *metadata.Object, v *metadata.Validation) *Rule {
	if v == nil {
		return nil
	}
	rule := &Rule{Validation: v}
	if v.Type == "" {
		return rule
	}
	c.variantKeys(at, "a rule of type "+v.Type, ruleKeys[v.Type],
		key{"condition", !v.Condition.IsZero()}, key{"fields", len(v.Fields) > 0}, key{"field", v.Field != ""},
		key{"transitions", v.Transitions.Len() > 0}, key{"initialStates", v.InitialStates != nil},
		key{"regex", v.Regex != ""}, key{"format", v.Format != ""}, key{"schema", v.Schema != nil},
		key{"when", !v.When.IsZero()}, key{"then", v.Then != nil}, key{"otherwise", v.Otherwise != nil})
	c.ruleEvents(at.Key("events"), v)
	rule.Says = c.ruleMessage(at.Key("message"), object, v.Message)
	switch v.Type {
	case metadata.RuleScript, metadata.RuleCrossField:
		rule.Test = c.expression(at.Key("condition"), v.Condition, expr.ValidationScope(c, object), expr.Bool)
		c.fieldList(at.Key("fields"), object, v.Fields, anyField)
	case metadata.RuleConditional:
		rule.Test = c.expression(at.Key("when"), v.When, expr.ValidationScope(c, object), expr.Bool)
		rule.IfTrue, rule.IfFalse = c.rule(at.Key("then"), object, v.Then), c.rule(at.Key("otherwise"), object, v.Otherwise)
	case metadata.RuleStateMachine:
		c.stateMachine(at, c.optionalField(at, "field", object, v.Field, wordField), v)
	case metadata.RuleFormat:
		c.optionalField(at, "field", object, v.Field, use{"a text field", func(f *metadata.Field) bool { return f.IsMasked() || textField.accepts(f) }})
		rule.Pattern = c.pattern(at, v)
	case metadata.RuleJSONSchema:
		c.optionalField(at, "field", object, v.Field, anyField)
		rule.JSONSchema = c.jsonSchema(at.Key("schema"), v.Schema)
	}
	return rule
}

// maxMessageTokens bounds the work of one refusal.
const maxMessageTokens = 20

// ruleMessage compiles the tokens of a message. A fault is only a warning, since braces may be meant as text.
func (c ruleCheck) ruleMessage(at problem.Path, object *metadata.Object, message string) *expr.Template {
	if !strings.Contains(message, "{") {
		return nil
	}
	const asWritten = "the message is shown as it is written, with no token filled in"
	template, problems := expr.CompileTemplate(message, expr.ValidationScope(c, object))
	if template == nil {
		c.Warnf(at, "%s: %s", asWritten, problems[0].Message)
		return nil
	}
	switch tokens := len(slices.DeleteFunc(slices.Clone(template.Parts()), func(p expr.Part) bool { return !p.IsToken })); {
	case tokens == 0:
		return nil
	case tokens > maxMessageTokens:
		c.Warnf(at, "%s: it has %d tokens; use at most %d", asWritten, tokens, maxMessageTokens)
		return nil
	}
	c.CodeSize += template.Size()
	return template
}

func (c ruleCheck) ruleEvents(at problem.Path, v *metadata.Validation) {
	switch {
	case v.Events != nil && len(v.Events) == 0:
		c.Warnf(at, "the rule applies to no write; leave this key out for both, or name insert or update")
	case slices.Equal(v.Events, []metadata.WriteEvent{metadata.Insert}) && strings.Contains(v.Condition.Source, "previous."):
		c.Warnf(at, "the condition reads previous, which is null on insert; add update, or read record alone")
	}
}

func (c ruleCheck) stateMachine(at problem.Path, field *metadata.Field, v *metadata.Validation) {
	states := v.Transitions.Keys()
	if field != nil && len(field.Options) > 0 && len(states) > 1 && !slices.ContainsFunc(states, func(state string) bool { return field.Option(state) != nil }) {
		c.Errorf(at.Key("field"), "none of the states is an option of %s; name the field that they belong to, or use its options: %s", field.Name, problem.Choices(slices.Collect(field.OptionValues())))
		return
	}
	errorsBefore := len(c.Errors)
	for from, targets := range v.Transitions.All() {
		at := at.Key("transitions").Key(from)
		c.operand(at, field, from)
		for i, to := range targets {
			c.operand(at.Index(i), field, to)
		}
	}
	for i, state := range v.InitialStates {
		c.operand(at.Key("initialStates").Index(i), field, state)
	}
	if first := literalDefault(field); first != "" && len(c.Errors) == errorsBefore && len(v.InitialStates) > 0 && !slices.Contains(v.InitialStates, first) {
		c.Warnf(at.Key("initialStates"), "the default of %s is %s, so a record that is created without one is refused; add it here, or change the default", field.Name, problem.Quote(first))
	}
}

// literalDefault returns the option that is a field's default, or "". The field may be nil.
func literalDefault(field *metadata.Field) string {
	if field == nil {
		return ""
	}
	written, _ := literal(field.DefaultValue).(string)
	for _, option := range field.Options {
		if option.Value == written || option.Default && field.DefaultValue == nil {
			return option.Value
		}
	}
	return ""
}

func (c ruleCheck) pattern(at problem.Path, v *metadata.Validation) *regexp.Regexp {
	if v.Regex == "" {
		if v.Format == "" {
			c.Missingf(at.Key("regex"), "a rule of type format has nothing to test; give regex or format")
		}
		return nil
	}
	pattern, err := regexp.Compile(v.Regex)
	if err != nil {
		c.Errorf(at.Key("regex"), "%s; write it in RE2 syntax, which has no lookaround or backreferences", problem.Shorten(err.Error(), 200))
	}
	return pattern
}

// jsonSchema compiles a schema that can refer to nothing outside itself.
func (c ruleCheck) jsonSchema(at problem.Path, raw []byte) *jsonschema.Schema {
	if raw == nil {
		return nil
	}
	const address = "draftgate:///rule"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.AssertFormat()
	var schema *jsonschema.Schema
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err == nil {
		err = compiler.AddResource(address, document)
	}
	if err == nil {
		schema, err = compiler.Compile(address)
	}
	if err != nil {
		cause := strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), address, "")), " ")
		c.Errorf(at, "this is not a usable JSON Schema (%s); mend it, and refer to nothing outside it", problem.Shorten(cause, 500))
	}
	return schema
}
