package expr

import (
	"iter"
	"maps"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Scope is what an expression or a template may name. It is needed only while compiling.
type Scope struct {
	// Lookup gives a variable's type. It is called for each read, also for vars.x.
	Lookup func(name string) (Type, bool)
	// Names yields the variables, for suggestions.
	Names iter.Seq[string]
	// Flow makes vars.x the same as x, and lets a record be passed on whole.
	Flow bool
	// Objects lets a path continue through a lookup, as in record.account.name.
	// Evaluating that needs Env.Follow.
	Objects metadata.Objects
	// AsDeclared gives a computed field its declared type, not that of its source. Objects is then asked only about
	// lookups.
	AsDeclared bool
	// ForPeople gives each date, amount and option in a template its usual formatter.
	ForPeople bool
	// Compiled, if set, is given each program and template that compiles in the scope.
	Compiled func(Code)
}

// ScopeOf is a scope of fixed variables.
func ScopeOf(objects metadata.Objects, vars map[string]Type) *Scope {
	return &Scope{
		Lookup:  func(name string) (Type, bool) { t, ok := vars[name]; return t, ok },
		Names:   maps.Keys(vars),
		Objects: objects,
	}
}

var userType = sync.OnceValue(func() Type {
	return StructOf(map[string]Type{
		"id": IDOf(metadata.SysUserName), "name": Text, "email": Email, "positions": ListOf(Text), "organizationId": Text,
	})
})

// UserType is the type of current_user.
func UserType() Type { return userType() }

var userHolderType = sync.OnceValue(func() Type { return StructOf(map[string]Type{"user": userType()}) })

// FormulaScope is the scope of formulas, defaults and predicates such as
// visibleWhen: record, and current_user with its aliases. With a nil object,
// as for a global action, record may hold anything.
func FormulaScope(objects metadata.Objects, object *metadata.Object) *Scope {
	return ScopeOf(objects, map[string]Type{
		"record": RecordOf(object), "current_user": userType(), "user": userType(), "ctx": userHolderType(), "os": userHolderType(),
	})
}

// ValidationScope is the scope of validation rules: record and previous.
func ValidationScope(objects metadata.Objects, object *metadata.Object) *Scope {
	return ScopeOf(objects, map[string]Type{"record": RecordOf(object), "previous": RecordOf(object)})
}

// FieldRuleScope is the scope of requiredWhen and readonlyWhen: record,
// previous and, unless master is nil, parent.
func FieldRuleScope(objects metadata.Objects, object, master *metadata.Object) *Scope {
	vars := map[string]Type{"record": RecordOf(object), "previous": RecordOf(object)}
	if master != nil {
		vars["parent"] = RecordOf(master)
	}
	return ScopeOf(objects, vars)
}

// SeedScope is the scope of a seed's values: os.user.
func SeedScope() *Scope { return ScopeOf(nil, map[string]Type{"os": userHolderType()}) }

// Env is what an evaluation runs against.
type Env struct {
	Vars Vars
	// Now is the current time. Its Location is the zone for every conversion between instants and days.
	Now time.Time
	// Follow reads the record that a lookup points to: nil if it is gone or may not be read.
	Follow func(object, id string) (value.Row, error)
	// Spent, if set, grows by the cost of each evaluation.
	Spent *int
}

// Vars gives variables' values. One that is not set reads as empty.
type Vars interface {
	Var(name string) (v any, ok bool)
}

// VarMap is variables in a map.
type VarMap map[string]any

// Var implements Vars.
func (m VarMap) Var(name string) (any, bool) { v, ok := m[name]; return v, ok }

// RecordVars is the variables of the scopes that this package builds. Each
// record is a value.Row, a map[string]any or nil.
type RecordVars struct {
	Record, Previous, Parent any
	User                     *User
}

// Var implements Vars.
func (r *RecordVars) Var(name string) (any, bool) {
	switch name {
	case "record":
		return r.Record, true
	case "previous":
		return r.Previous, true
	case "parent":
		return r.Parent, true
	case "current_user", "user":
		return r.User.Value(), true
	case "ctx", "os":
		return map[string]any{"user": r.User.Value()}, true
	}
	return nil, false
}

// User is the person for whom an expression or a filter is evaluated.
type User struct {
	ID, Name, Email string
	Positions       []string
}

// Value is the user as current_user shows it: nil for no user.
func (u *User) Value() any {
	if u == nil {
		return nil
	}
	positions := make([]any, len(u.Positions))
	for i, position := range u.Positions {
		positions[i] = position
	}
	return map[string]any{"id": u.ID, "name": u.Name, "email": u.Email, "positions": positions, "organizationId": nil}
}
