package flowplan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Approver names people by one of User, Position, Field, Manager and Expression.
type Approver struct {
	// User gives a user's id or e-mail address.
	User     *Value
	Position string
	// Field is a field of the record that holds users' ids or e-mail addresses, or a path through lookups to one.
	// For a path, Expression reads it.
	Field string
	// Manager stands for the submitter's manager, or for that of the record's owner if nobody started the run.
	Manager bool
	// Expression gives one or a list of users, or of positions if Positions is set. Besides
	// the variables it reads current (the record now) and trigger (the record at the start).
	Expression *expr.Program
	Positions  bool
	Group      string
}

func (a Approver) describe(w Vocabulary) string {
	switch {
	case a.User != nil:
		return "the user " + say(w, a.User)
	case a.Position != "":
		return "the holders of the position " + w.Position(a.Position)
	case a.Field != "":
		return "the user in the field " + w.Field("", a.Field)
	case a.Manager:
		return "the submitter's manager"
	case a.Expression != nil:
		return "those given by " + code(a.Expression)
	}
	return "an unknown approver"
}

var (
	approverTypes = []string{"user", "position", "field", "manager", "expression"}
	// groupApprovers are other platforms' groups of people, for which a position stands here.
	groupApprovers = []string{"team", "department", "queue", "role", "org_membership_level"}
	fieldPath      = regexp.MustCompile(`^\w+(\.\w+)+$`)
)

func compileApprover(c *compiler, def metadata.Approver, at problem.Path, valueKey string) Approver {
	approver := Approver{Group: def.Group, Positions: def.ResolveAs == "position"}
	value := at.Key(valueKey)
	switch {
	case def.Type == "" && c.HasUndecodedKey(at):
	case slices.Contains(groupApprovers, def.Type):
		c.Unsupportedf(at.Key("type"), "approvers of type %q are not supported; use a position", def.Type)
	case !slices.Contains(approverTypes, def.Type):
		c.Errorf(at.Key("type"), "unknown type of approver %s; %s", problem.Quote(def.Type), problem.Suggest(def.Type, slices.Values(approverTypes)))
	case def.Organization != "":
		c.Unsupportedf(at.Key("organization"), "a deployment has one organization; remove this key")
	case def.ResolveAs != "" && def.ResolveAs != "user" && (def.ResolveAs != "position" || def.Type != "expression"):
		c.Unsupportedf(at.Key("resolveAs"), `only an expression can be resolved, as "user" or "position"; use one of these`)
	case def.Type == "manager" && def.Value == "":
		approver.Manager = true
	case strings.TrimSpace(def.Value) == "":
		c.Missingf(value, "the approver is blank; name the %s in value", def.Type)
	case def.Type == "user":
		approver.User = c.text(def.Value, value)
		checkPerson(c, approver.User, value)
	case def.Type == "position":
		approver.Position = def.Value
		compile.Need[metadata.Position](c.Context, value, metadata.TypePosition, def.Value)
	case def.Type == "manager":
		approver.Field = def.Value + ".manager"
		approver.Expression = compileUserField(c, approver.Field, value)
	case def.Type == "field":
		approver.Field = def.Value
		approver.Expression = compileUserField(c, approver.Field, value)
	default:
		approver.Expression = approverExpression(c, def.Value, value)
		if p := approver.Expression; p != nil && !namesPeople(p.Type()) && (!approver.Positions || p.Type().Kind != expr.KindText) {
			c.Errorf(value, "the expression gives %s, which names nobody; give a user's id or a list of them", p.Type())
		}
	}
	return approver
}

func approverExpression(c *compiler, source string, at problem.Path) *expr.Program {
	c.inApprover = true
	defer func() { c.inApprover = false }()
	return c.expression(source, expr.Any, at)
}

// compileUserField checks that a field of the record, or a path from it, names people. It returns a program for a path.
func compileUserField(c *compiler, name string, at problem.Path) (path *expr.Program) {
	held := expr.Any
	switch {
	case !fieldPath.MatchString(name):
		if field := c.NeedField(at, c.record.object, name); field != nil {
			held = expr.FieldType(field)
		}
	case c.record.object == nil:
		c.Errorf(at, `a path needs to know the record's object; give the start node an "objectName"`)
	default:
		if path = approverExpression(c, "current."+name, at); path != nil {
			held = path.Type()
		}
	}
	if !namesPeople(held) {
		c.Errorf(at, "%s is %s and cannot name an approver; use a field of type user or email", problem.Quote(name), held)
	}
	return path
}
