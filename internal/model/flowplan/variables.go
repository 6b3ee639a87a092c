package flowplan

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// scope knows what each name of a flow refers to, which type it has, and whether it has a value at the
// point that is being compiled.
type scope struct {
	*compile.Context
	def  *metadata.Flow
	plan *Plan
	// overLimit is set once the flow has too many nodes or variables. Compiling then stops.
	overLimit bool

	nodes   map[string]*node
	symbols map[string]*symbol
	record  triggerRecord
	// bits counts the variables and nodes that have been given a bit for use in a set.
	bits int
	// current is the node being built, and state says which variables have a value at that point.
	current   *node
	state     state
	exprScope expr.Scope
	// reads are the names that were looked up since checkReads last ran.
	reads []string
	// inApprover is set while an approver's expression is compiled, which may also read current and trigger.
	inApprover bool
	// inHTTP is set while a value of an http node is compiled, which may also read $secret.
	inHTTP bool
	// inCondition is set while a condition is compiled.
	inCondition bool
}

// symbol is one variable.
type symbol struct {
	// bit is the variable's number in a set.
	bit      int
	declared *metadata.FlowVariable
	// setter is the first node that sets the variable. local is set if only that node's regions can read it.
	setter *node
	local  bool
	// bound is set while the variable is the item or index of the loop or map that is being built.
	bound bool
	// setters are the nodes after which it has a value.
	setters []*node
	// assumed is set if the name is only a word from a config that could not be read; see assumeSet.
	assumed  bool
	reported bool

	// typed is set once the variable has been given a value. typ then covers all its values so far, and
	// latest is the type of the last one, which the node latestBy gave it.
	typed       bool
	typ, latest expr.Type
	latestBy    *node
}

func (c *scope) newBit() int {
	c.bits++
	return c.bits - 1
}

func (c *scope) symbol(name string) *symbol {
	s := c.symbols[name]
	if s == nil {
		if len(c.symbols) > maxVariables {
			c.tooLarge("", "a flow may have %d variables; keep related values in one object", maxVariables)
			return &symbol{}
		}
		s = &symbol{bit: c.newBit()}
		c.symbols[name] = s
	}
	s.assumed = false
	return s
}

// declare notes in the first pass that a node sets a variable, unless name is empty.
func (c *scope) declare(n *node, name string, at problem.Path) {
	if s := c.declareLocal(n, name, at); s != nil {
		s.local, s.setters = false, append(s.setters, n)
		n.sure = n.sure.with(s.bit)
	}
}

// declareLocal notes a variable that can be read only in the node's own regions and inputs.
func (c *scope) declareLocal(n *node, name string, at problem.Path) *symbol {
	if name == "" {
		return nil
	}
	n.sets = append(n.sets, name)
	s := c.symbol(c.checkName(name, at))
	if s.setter == nil {
		s.setter, s.local = n, s.declared == nil
	}
	return s
}

// checkName refuses a name that a variable cannot have. It returns the name without braces and spaces.
func (c *scope) checkName(name string, at problem.Path) string {
	bare := strings.Trim(name, "{} ")
	switch {
	case strings.HasPrefix(bare, "record."):
		c.Errorf(at, `%s is a field, and setting a variable never writes a record; use an update_record node with the filter {"id": "{record.id}"}`, problem.Quote(name))
	case bare != name:
		c.Errorf(at, "a variable is named without braces or spaces; write %s", problem.Quote(bare))
	case strings.ContainsAny(name, ".{}"):
		c.Errorf(at, "%s cannot be read as a variable, because dots and braces have a meaning in tokens; use letters, digits and underscores", problem.Quote(name))
	case name == "vars" || name[0] == '$' && name != errorVariable:
		c.Errorf(at, "the name %s is reserved; choose another", problem.Quote(name))
	}
	return bare
}

// assumeSet treats each word of a config that could not be read as a variable that the node sets. Later
// nodes that read the intended variable then cause no further errors.
func (c *scope) assumeSet(n *node, config gjson.Result) {
	config.ForEach(func(key, member gjson.Result) bool {
		word := strings.ToLower(key.Str)
		switch {
		case member.Type == gjson.JSON && word != "filter":
			c.assumeSet(n, member)
			return true
		case n.Type == "" && !strings.Contains(word, "var") && word != "name":
			word = key.Str
		default:
			word = member.Str
		}
		if word != "" && len(word) <= metadata.MaxNameBytes && len(c.symbols) < maxVariables {
			s := c.symbols[word]
			if s == nil {
				s = c.symbol(word)
				s.assumed = true
			}
			n.sure = n.sure.with(s.bit)
		}
		return true
	})
}

// assign notes in the second pass that the current node gives a variable a value.
func (c *scope) assign(name string, t expr.Type) {
	s := c.symbols[name]
	if s == nil {
		return
	}
	if t.Kind == expr.KindNull {
		t = expr.Any
	}
	s.latest, s.latestBy = t, c.current
	if s.typed {
		t, _ = expr.Union(s.typ, t)
	}
	s.typed, s.typ = true, t
}

// bind gives a variable a value and a type until the returned function is called.
func (c *scope) bind(name string, t expr.Type) (unbind func()) {
	s := c.symbols[name]
	if s == nil {
		return func() {}
	}
	outer, outerState := *s, c.state
	c.state.add(s.bit)
	s.bound, s.typed, s.typ, s.latestBy = true, true, t, nil
	return func() {
		s.bound, s.typed, s.typ, s.latestBy, c.state = outer.bound, outer.typed, expr.Any, nil, outerState
	}
}

// typeOf is the type that a variable has at the current point.
func (c *scope) typeOf(s *symbol) expr.Type {
	if by := s.latestBy; by != nil && !c.state.unknown && (by == c.current || c.state.sure.has(by.bit)) {
		return s.latest
	}
	return s.typ
}

// variableKinds maps the words with which a variable's type may be declared to types.
var variableKinds = map[string]expr.Type{
	"text": expr.Text, "string": expr.Text, "number": expr.Number, "integer": expr.Number, "currency": expr.Number,
	"boolean": expr.Bool, "date": expr.Date, "datetime": expr.DateTime, "list": expr.List, "array": expr.List,
	"collection": expr.List, "record_collection": expr.List, "object": expr.Map, "record": expr.Map,
}

func declaredType(v *metadata.FlowVariable) expr.Type { return variableKinds[strings.ToLower(v.Type)] }

// isOutputPath reports whether a declaration makes a node's output, such as call.response, part of the result.
func isOutputPath(v *metadata.FlowVariable) bool { return v.IsOutput && strings.Contains(v.Name, ".") }

func (c *scope) initVariables() {
	c.symbols = make(map[string]*symbol, len(c.def.Variables)+4)
	c.exprScope = expr.Scope{Lookup: c.lookup, Names: c.names, Flow: true, Objects: c.Context}
	c.exprScope.Compiled = func(code expr.Code) { c.plan.code, c.CodeSize = append(c.plan.code, code), c.CodeSize+code.Size() }
	failure := c.symbol(errorVariable)
	failure.typed, failure.typ = true, errorType
	for i := range c.def.Variables {
		v, at := &c.def.Variables[i], problem.Path("variables").Index(i).Key("name")
		if v.Name == "" || v.Name == "record" || v.Name == "previous" || isOutputPath(v) {
			continue
		}
		if s := c.symbol(c.checkName(v.Name, at)); s.declared != nil {
			c.Errorf(at, "the variable %s is declared twice; keep one declaration", problem.Quote(v.Name))
		} else {
			s.declared = v
		}
	}
}

// hasUnnamedVariable reports whether the name of a declared variable could not be decoded. Any unknown name
// may then be that variable.
func (c *scope) hasUnnamedVariable() bool {
	return slices.ContainsFunc(c.def.Variables, func(v metadata.FlowVariable) bool { return v.Name == "" })
}

func (c *scope) tooLarge(at problem.Path, format string, args ...any) {
	if !c.overLimit {
		c.Report(at, problem.List{problem.New(problem.TooLarge, "", format, args...)})
	}
	c.overLimit = true
}
