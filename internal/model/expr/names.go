package expr

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// variable resolves a name in the scope.
func (c *checker) variable(name string) Type {
	c.inContext = c.inContext || name != "record"
	t, ok := c.scope.Lookup(name)
	if !ok && len(c.problems) < maxProblems {
		c.fail("unknown variable %s; %s", problem.Quote(name), c.variableAdvice(name))
	}
	return t
}

func (c *checker) variableAdvice(name string) string {
	names := slices.Collect(c.scope.Names)
	for _, l := range c.locals {
		if !strings.HasPrefix(l.name, "@") {
			names = append(names, l.name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	var record Type
	if slices.Contains(names, "record") {
		record, _ = c.scope.Lookup("record")
	}
	if record.Kind == KindRecord && record.Object.Field(name) != nil {
		return "write record." + name
	}
	switch lower := strings.ToLower(name); {
	case (lower == "today" || lower == "now") && c.inToken:
		return "write {" + strings.ToUpper(name) + "()}"
	case lower == "today" || lower == "now":
		return "write " + lower + "()"
	case lower == "true" || lower == "false" || lower == "null":
		return "write " + lower
	case name == "current_user_id" && slices.Contains(names, "current_user"):
		return "write current_user.id"
	case name == secretVar:
		return "a secret can be used only in a flow's http node and as a webhook's secret"
	}
	if record.Kind == KindRecord && problem.Nearest(name, slices.Values(names)) == "" {
		if field := problem.Nearest(name, record.Object.FieldNames()); field != "" {
			return fmt.Sprintf("did you mean %q?", "record."+field)
		}
	}
	if record.Kind == KindAny && slices.Contains(names, "record") && problem.Nearest(name, slices.Values(names)) == "" {
		return "use one of " + problem.Choices(names) + ", or for a member of the record write record." + problem.Shorten(name, 60)
	}
	return problem.Suggest(name, slices.Values(names))
}

// member returns the type of from.name. spell writes from for a message. If from is a record's id, follow names the
// object whose record must be read first.
func (c *checker) member(from Type, name string, spell func() string) (t Type, follow string) {
	switch {
	case from.Kind == KindAny:
	case from.Kind == KindRecord:
		return c.read(from.Object, name), ""
	case from.Kind == KindMap:
		t, ok := from.Members[name]
		if !ok && from.Members != nil {
			c.fail("%s has no member %s; %s", spell(), problem.Quote(name), problem.Suggest(name, maps.Keys(from.Members)))
		}
		return t, ""
	case from.Target != "" && c.scope.Objects != nil:
		// A lookup to a missing object is reported where the lookup is declared.
		if target := c.scope.Objects.Object(from.Target); target != nil {
			if field := target.Field(name); field != nil {
				c.followed = append(c.followed, Followed{target.Name, field})
			}
			return c.read(target, name), from.Target
		}
	case from.Target != "":
		c.fail("%s is only %s here, so its fields cannot be read; use the id itself", spell(), from)
	case from.Kind == KindList && c.inToken && name == "length":
		return Number, ""
	case from.Kind == KindList && c.inToken:
		if _, err := strconv.ParseUint(name, 10, 31); err == nil {
			return from.Element(), ""
		}
		c.fail("%s is %s and has no member %s; pick an element, as in {%[1]s.0.%[4]s}, or loop over it", spell(), from, problem.Quote(name), problem.Shorten(name, 60))
	case name == "length" || name == "size" || name == "count":
		c.fail("%s is %s and has no member %q; write size(%[1]s)", spell(), from, name)
	case from.Kind == KindList:
		c.fail("%s is %s and has no member %s; pick an element, as in %[1]s[0], or test them with %[1]s.exists(x, ...)", spell(), from, problem.Quote(name))
	default:
		c.fail("%s is %s and has no member %s; use %[1]s itself", spell(), from, problem.Quote(name))
	}
	return Any, ""
}

// read types a field of a record, and notes that it is read.
func (c *checker) read(object *metadata.Object, name string) Type {
	field := object.Field(name)
	if field == nil {
		if len(c.problems) < maxProblems {
			c.fail("%s", object.NoField(name))
		}
		return Any
	}
	if read := (Read{object.Name, name}); !c.inToken && !slices.Contains(c.reads, read) {
		c.reads = append(c.reads, read)
	}
	if !c.scope.AsDeclared {
		field = field.Typed(c.scope.Objects)
	}
	if field.GivesList {
		return List
	}
	t := FieldType(field)
	if name == metadata.ID && c.scope.Flow {
		t.Target = object.Name
	}
	return t
}
