package flowplan

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// variables is what the compiler knows of a flow's variables.
type variables struct {
	symbols map[string]*symbol
	bits    int
	// current is the node being built, and state what is set at that point.
	current *node
	state   state
	scope   expr.Scope
	// reads are the names that were looked up since checkReads last ran.
	reads []string
	// inApprover and inHTTP widen the scope while such a value is compiled.
	inApprover, inHTTP bool
	// inCondition is set while a condition is compiled.
	inCondition bool
}

// symbol is one variable. In a set, bit stands for it.
type symbol struct {
	bit      int
	declared *metadata.FlowVariable
	// setter is the first node that sets it; local is set if only that node's regions see it.
	setter *node
	local  bool
	// bound is set while the region of which it is the item or index is built.
	bound bool
	// setters are the nodes after which it has a value.
	setters []*node
	// assumed is set for a word in a config that could not be read, and which may name a variable.
	assumed  bool
	reported bool

	// typ covers every value that it has been given so far; latest is the last, given by latestBy.
	typed       bool
	typ, latest expr.Type
	latestBy    *node
}

func (c *compiler) newBit() int {
	c.bits++
	return c.bits - 1
}

func (c *compiler) symbol(name string) *symbol {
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
func (c *compiler) declare(n *node, name string, at problem.Path) {
	if s := c.declareLocal(n, name, at); s != nil {
		s.local, s.setters = false, append(s.setters, n)
		n.sure = n.sure.with(s.bit)
	}
}

// declareLocal notes a variable that only the node's own regions and inputs see.
func (c *compiler) declareLocal(n *node, name string, at problem.Path) *symbol {
	if name == "" {
		return nil
	}
	s := c.symbol(c.checkName(name, at))
	if s.setter == nil {
		s.setter, s.local = n, s.declared == nil
	}
	return s
}

// checkName refuses a name that a variable cannot have, and returns the one that was meant.
func (c *compiler) checkName(name string, at problem.Path) string {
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

// assumeSet lets each word of a config that could not be read stand for a variable,
// so that those who read what it was meant to set raise no further errors.
func (c *compiler) assumeSet(n *node, config gjson.Result) {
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
func (c *compiler) assign(name string, t expr.Type) {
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

// bind sets a variable for what the current node compiles next, and returns how to undo that.
func (c *compiler) bind(name string, t expr.Type) (unbind func()) {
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
func (c *compiler) typeOf(s *symbol) expr.Type {
	if by := s.latestBy; by != nil && !c.state.unknown && (by == c.current || c.state.sure.has(by.bit)) {
		return s.latest
	}
	return s.typ
}

// variableKinds reads the free text with which a variable's type is declared.
var variableKinds = map[string]expr.Type{
	"text": expr.Text, "string": expr.Text, "number": expr.Number, "integer": expr.Number, "currency": expr.Number,
	"boolean": expr.Bool, "date": expr.Date, "datetime": expr.DateTime, "list": expr.List, "array": expr.List,
	"collection": expr.List, "record_collection": expr.List, "object": expr.Map, "record": expr.Map,
}

func declaredType(v *metadata.FlowVariable) expr.Type { return variableKinds[strings.ToLower(v.Type)] }

// isOutputPath reports whether a declaration names a node's output, such as call.response, for the result.
func isOutputPath(v *metadata.FlowVariable) bool { return v.IsOutput && strings.Contains(v.Name, ".") }

func (c *compiler) initVariables() {
	c.symbols = make(map[string]*symbol, len(c.def.Variables)+4)
	c.scope = expr.Scope{Lookup: c.lookup, Names: c.names, Flow: true, Objects: c.Context}
	c.scope.Compiled = func(code expr.Code) { c.plan.code, c.CodeSize = append(c.plan.code, code), c.CodeSize+code.Size() }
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

// hasUnnamedVariable reports whether a declaration's name could not be read, so that any name may be that one.
func (c *compiler) hasUnnamedVariable() bool {
	return slices.ContainsFunc(c.def.Variables, func(v metadata.FlowVariable) bool { return v.Name == "" })
}

// declareVariables compiles the declared variables, and returns what is set when a run starts.
func (c *compiler) declareVariables() state {
	c.state = state{}
	for i := range c.def.Variables {
		v, at := &c.def.Variables[i], problem.Path("variables").Index(i)
		s := c.symbols[v.Name]
		if s == nil || s.declared != v {
			continue
		}
		t := declaredType(v)
		variable := Variable{Name: v.Name, Input: v.IsInput, Default: c.value(v.DefaultValue, at.Key("defaultValue"))}
		if t.Kind != expr.KindAny {
			variable.Kind = t.Kind.String()
		}
		c.expect(variable.Default, t, at.Key("defaultValue"), "the variable "+problem.Quote(v.Name))
		// With no value of its own, the name still means the record's field.
		if c.record.has(v.Name) && variable.Default == nil {
			t = fieldType(c.record.object, v.Name)
		}
		if v.IsInput || variable.Default != nil || c.record.has(v.Name) || c.HasUndecodedKey(at) {
			c.state.add(s.bit)
			c.assign(v.Name, t)
		}
		c.plan.Variables = append(c.plan.Variables, variable)
	}
	return c.state
}

// declareOutputs compiles the run's result, which may read whatever some path sets.
func (c *compiler) declareOutputs(root *graph) {
	initial := c.state
	c.state = state{unknown: true}
	for i := range c.def.Variables {
		v, at := &c.def.Variables[i], problem.Path("variables").Index(i).Key("name")
		switch s := c.symbols[v.Name]; {
		case isOutputPath(v):
			c.plan.Outputs = append(c.plan.Outputs, Member{v.Name, c.text("{"+v.Name+"}", at)})
		case v.IsOutput:
			c.plan.Outputs = append(c.plan.Outputs, Member{v.Name, &Value{variable: v.Name}})
			if s != nil && !s.reported && !initial.possibly(s.bit) && !root.may.has(s.bit) && len(c.Errors) == 0 {
				c.Warnf(at, "nothing sets the output %s, so it is always null; set it in an assignment or as a node's outputVariable", problem.Quote(v.Name))
			}
		}
	}
}
