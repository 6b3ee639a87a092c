package describe

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// ExpressionInput is an expression to check, and where it would be used.
type ExpressionInput struct {
	ObjectName string   `json:"objectName" jsonschema:"required" jsonschema_description:"The object of record."`
	Expression string   `json:"expression" jsonschema:"required" jsonschema_description:"CEL, or for a template text with {tokens}."`
	Site       string   `json:"site,omitzero" jsonschema:"enum=formula,enum=validation,enum=flow_condition,enum=template,enum=visibility,enum=policy" jsonschema_description:"formula if omitted."`
	Variables  []string `json:"variables,omitzero" jsonschema:"maxItems=100" jsonschema_description:"A flow's own variables and node ids."`
}

// ExpressionVerdict is the answer of ValidateExpression.
type ExpressionVerdict struct {
	OK           bool              `json:"ok"`
	Errors       []ExpressionError `json:"errors"`
	Warnings     []string          `json:"warnings"`
	InferredType string            `json:"inferredType,omitzero"`
	InScope      ExpressionScope   `json:"inScope"`
}

// ExpressionError is one mistake in an expression.
type ExpressionError struct {
	Source  string `json:"source"`
	Message string `json:"message"`
}

// ExpressionScope is what an expression may name.
type ExpressionScope struct {
	Dialect   string   `json:"dialect"`
	Roots     []string `json:"roots"`
	Fields    []string `json:"fields"`
	Functions []string `json:"functions"`
}

// maxListedFields keeps a verdict within the size of an answer.
const maxListedFields = 300

// ValidateExpression checks an expression against an object. A caller with metadata:read gets the drafted object; any
// other gets the live one, without the fields that are hidden from them.
func (s *Service) ValidateExpression(ctx context.Context, p *auth.Principal, in ExpressionInput) (*ExpressionVerdict, error) {
	v, err := s.schemaView(ctx, p)
	if err != nil {
		return nil, err
	}
	object := v.Object(in.ObjectName)
	if object == nil {
		return nil, v.noObject(in.ObjectName)
	}
	verdict := &ExpressionVerdict{InScope: ExpressionScope{Dialect: "cel", Functions: expr.FunctionNames()}}
	verdict.InScope.Fields = slices.Collect(object.FieldNames())
	if len(verdict.InScope.Fields) > maxListedFields {
		verdict.InScope.Fields = verdict.InScope.Fields[:maxListedFields]
		verdict.Warnings = append(verdict.Warnings, "inScope.fields is cut short; describe_object lists them all")
	}

	var problems problem.List
	result := expr.Bool
	if in.Site == "policy" {
		verdict.InScope.Roots, verdict.InScope.Functions = []string{"current_user", "record"}, []string{"contains", "endsWith", "isBlank", "startsWith"}
		_, problems = filter.ParsePolicy(in.Expression, object, v)
	} else {
		scope := v.scope(object, in)
		verdict.InScope.Roots = slices.Sorted(scope.Names)
		result, problems = checkAtSite(in, scope)
	}
	for _, found := range problems {
		verdict.Errors = append(verdict.Errors, ExpressionError{problem.Shorten(in.Expression, 200), problem.Shorten(found.Message, 1000)})
	}
	if verdict.OK = len(problems) == 0; verdict.OK {
		verdict.InferredType = result.Kind.String()
	}
	return verdict, nil
}

func checkAtSite(in ExpressionInput, scope *expr.Scope) (expr.Type, problem.List) {
	want := expr.Bool
	switch cmp.Or(in.Site, "formula") {
	case "template":
		template, problems := expr.CompileTemplate(in.Expression, scope)
		if problems != nil {
			return expr.Any, problems
		}
		return template.Type(), nil
	case "formula":
		want = expr.Any
	}
	program, problems := expr.Compile(in.Expression, scope, want)
	if problems != nil {
		return expr.Any, problems
	}
	return program.Type(), nil
}

// Object implements metadata.Objects with the objects that the caller may know.
func (v schemaView) Object(name string) *metadata.Object {
	switch {
	case name == metadata.SysUserName:
		return metadata.SysUser
	case v.rights == nil:
		return v.snap.DraftView().Objects().Object(name)
	case v.reaches(name):
		return v.readable(v.snap.Live.Objects().Object(name))
	}
	return nil
}

// readable returns the object without the fields that are hidden from the caller.
func (v schemaView) readable(object *metadata.Object) *metadata.Object {
	shown := &metadata.Object{Item: object.Item}
	for name, field := range object.Fields.All() {
		if !v.rights.Hidden(object.Name, name) {
			shown.Fields.Set(name, field)
		}
	}
	return shown
}

func (v schemaView) scope(object *metadata.Object, in ExpressionInput) *expr.Scope {
	switch in.Site {
	case "validation":
		return expr.ValidationScope(v, object)
	case "flow_condition", "template":
	default:
		return expr.FormulaScope(v, object)
	}
	variables := maps.Collect(flowplan.RunVariables())
	variables["record"], variables["previous"] = expr.RecordOf(object), expr.RecordOf(object)
	for _, name := range in.Variables {
		variables[problem.Shorten(name, 100)] = expr.Any
	}
	return &expr.Scope{Flow: true, Objects: v, Names: maps.Keys(variables), Lookup: func(name string) (expr.Type, bool) {
		if t, ok := variables[name]; ok {
			return t, true
		}
		// A flow may name its record's fields without the prefix "record.".
		if field := object.Field(name); field != nil {
			return expr.FieldType(field), true
		}
		return expr.Any, false
	}}
}
