package flowplan

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/emailtemplate"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// This file compiles what a notify node puts into a mail besides plain text.

// Mail is an e-mail template as one node fills it in.
type Mail struct {
	*emailtemplate.Template
	Name string
	// Data has a member for each variable of the template, which hides the flow's variable of that name.
	Data []Member
}

// variableTypes has the types of a template's variable that rule some values out.
var variableTypes = map[string]expr.Type{"number": expr.Number, "boolean": expr.Bool, "date": expr.DateTime}

// compileMail compiles a template as part of the flow. So its tokens are checked against the types of this node's
// data, and what they read counts among the flow's Uses.
func compileMail(c *compiler, n *node, name string) *Mail {
	at, dataAt := n.key("template"), n.key("templateData")
	m, types := &Mail{Name: name}, map[string]expr.Type{}
	gjson.GetBytes(n.config, "templateData").ForEach(func(key, written gjson.Result) bool {
		v := c.json(written, expr.Any, dataAt.Key(key.Str))
		c.forgetsBraces(v.constantText(), dataAt.Key(key.Str))
		m.Data, types[key.Str] = append(m.Data, Member{key.Str, v}), v.valueType()
		return true
	})
	def := compile.Need[metadata.EmailTemplate](c.Context, at, metadata.TypeEmailTemplate, name)
	if def == nil || c.Full() {
		return m
	}
	if def.Active != nil && !*def.Active {
		c.Errorf(at, "the template %s is not active; make it active, or name another", name)
	}
	for _, v := range def.Variables {
		switch given := slices.IndexFunc(m.Data, func(m Member) bool { return m.Name == v.Name }); {
		case given >= 0:
			c.expect(m.Data[given].Value, variableTypes[v.Type], dataAt.Key(v.Name), "the template's variable "+problem.Quote(v.Name))
		case slices.Contains(emailtemplate.Builtins, v.Name):
		default:
			m.Data, types[v.Name] = append(m.Data, Member{Name: v.Name}), expr.Any
			if v.Required {
				c.Missingf(dataAt.Key(v.Name), "the template %s requires this; give it a value", name)
			}
		}
	}

	scope, read := c.exprScope, map[string]bool{}
	scope.Names = slices.Values(slices.AppendSeq(slices.Clone(emailtemplate.Builtins), maps.Keys(types)))
	scope.Lookup = func(name string) (expr.Type, bool) {
		t, isGiven := types[name]
		if read[name] = true; !isGiven && slices.Contains(emailtemplate.Builtins, name) {
			return c.lookup(name)
		}
		return t, isGiven
	}
	var problems problem.List
	m.Template, problems = emailtemplate.Compile(&def.EmailContent, scope)
	c.checkReads("", at)
	for _, p := range problems {
		c.Errorf(at, "the %s of the template %s does not fit this node and its templateData: %s", p.Path, name, p.Message)
	}
	for _, member := range m.Data {
		if member.Value != nil && !read[member.Name] && problems == nil {
			c.Warnf(dataAt.Key(member.Name), "the template %s does not use this; remove it, or write {{%s}} there", name, problem.Shorten(member.Name, 100))
		}
	}
	if c.plan.Templates == nil {
		c.plan.Templates = map[string]metadata.EmailContent{}
	}
	const bytesPerNode = 32 // about what the same memory holds of compiled code
	c.plan.Templates[name], c.CodeSize = def.EmailContent, c.CodeSize+len(def.BodyHTML)/bytesPerNode
	return m
}

// compileAttachments takes only values that come from file fields, so that the review sees which files can leave.
func compileAttachments(c *compiler, n *node, raw metadata.FlowValue) (files []*Value) {
	written := gjson.ParseBytes(raw)
	for i, element := range written.Array() {
		at := n.key("attachments")
		if written.IsArray() {
			at = at.Index(i)
		}
		v := c.json(element, expr.Any, at)
		t := v.valueType()
		for t.Kind == expr.KindList {
			t = t.Element()
		}
		if v == nil || !v.invalid && (t.Field == nil || t.Field.Kind() != metadata.KindFile) {
			c.Errorf(at, `%s is not the value of a file field; give a token such as "{record.quote}"`, problem.Shorten(strings.TrimSpace(element.Raw), 120))
		}
		files = append(files, v)
	}
	return files
}
