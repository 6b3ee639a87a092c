package expr

import (
	"maps"
	"slices"

	"cel.dev/cel-go/common/operators"
)

// Code is a *Program or a *Template.
type Code interface {
	// Trace tells t what the code reads, and returns the records that its result may hold.
	Trace(t *Tracer) []Held
	// Size counts the names, values and operations in the code, by which its memory grows.
	Size() int
}

// Held says that a value may be, or contain, records of an object.
type Held struct {
	Object string
	// Member is the key under which a map has them, if the value is a map.
	Member string
	// InList is set if they are the elements of a list.
	InList bool
}

// A Tracer follows records through compiled code to find the fields that can affect its result. It does not rely on
// types, which are often unknown. Any use of a record other than reading one named field counts as reading all of it, so
// a new function is covered by default.
type Tracer struct {
	// Variable gives the records that a variable may hold.
	Variable func(name string) []Held
	// Read is told of each field that is read. An empty Field stands for all of the object's.
	Read func(Read)

	locals map[string][]Held
}

// Whole notes that all fields of some records are read.
func (t *Tracer) Whole(held []Held) {
	for _, h := range held {
		t.Read(Read{Object: h.Object})
	}
}

// Member notes the reading of a named member, and returns what that may hold.
func (t *Tracer) Member(from []Held, name string) (held []Held) {
	for _, h := range from {
		switch {
		case h.Member != "":
			if h.Member == name {
				held = append(held, Held{Object: h.Object, InList: h.InList})
			}
		case h.InList:
			if name != "length" {
				held = append(held, Held{Object: h.Object})
			}
		case name != "":
			t.Read(Read{h.Object, name})
		}
	}
	return held
}

// Elements returns what the elements of a list may be. A record or a map in its place is read whole.
func (t *Tracer) Elements(list []Held) (held []Held) {
	for _, h := range t.lists(list) {
		held = append(held, Held{Object: h.Object})
	}
	return held
}

// lists keeps the lists of records, and reads everything else whole.
func (t *Tracer) lists(held []Held) (lists []Held) {
	for _, h := range held {
		if h.InList && h.Member == "" {
			lists = append(lists, h)
		} else {
			t.Read(Read{Object: h.Object})
		}
	}
	return lists
}

// Either joins what several values may hold.
func Either(values ...[]Held) (held []Held) {
	for _, h := range slices.Concat(values...) {
		if !slices.Contains(held, h) {
			held = append(held, h)
		}
	}
	return held
}

// Trace implements Code.
func (p *Program) Trace(t *Tracer) []Held { return t.node(p.code, p.root) }

// Trace implements Code. A record that is rendered into text is read whole.
func (t *Template) Trace(tracer *Tracer) []Held {
	if t.IsLone() {
		return t.parts[0].trace(tracer)
	}
	for _, part := range t.parts {
		if part.IsToken {
			tracer.Whole(part.trace(tracer))
		}
	}
	return nil
}

func (p Part) trace(t *Tracer) []Held {
	if p.program != nil {
		return p.program.Trace(t)
	}
	held := t.Variable(p.path[0].name)
	for _, step := range p.path[1:] {
		if step.follow != "" {
			held = Either(held, []Held{{Object: step.follow}})
		}
		held = t.Member(held, step.name)
	}
	return held
}

func (t *Tracer) node(c code, n node) []Held {
	in := c.at(n)
	var args []node
	for arg := in.first; arg != 0; arg = c.at(arg).next {
		args = append(args, arg)
	}
	isNull := func(n node) bool { v, ok := c.at(n).literal(); return ok && v == nil }
	switch in.form {
	case formVariable:
		if held, isLocal := t.locals[in.name]; isLocal {
			return held
		}
		return t.Variable(in.name)
	case formLoop:
		return t.loop(c, args)
	}
	switch in.function() {
	case "@member":
		return t.Member(t.node(c, args[0]), c.at(args[1]).name)
	case "@follow":
		return Either(t.node(c, args[0]), []Held{{Object: c.at(args[1]).name}})
	case "@index":
		t.Whole(t.node(c, args[1]))
		return t.Elements(t.node(c, args[0]))
	case "@range":
		return t.node(c, args[0])
	case "@has":
		t.node(c, args[0])
		return nil
	case "size", "len", "isEmpty", "isBlank":
		t.lists(t.node(c, args[0]))
		return nil
	case "@append", "+":
		return Either(t.lists(t.node(c, args[0])), t.lists(t.node(c, args[1])))
	case "@list":
		return t.list(c, args)
	case operators.Conditional:
		t.Whole(t.node(c, args[0]))
		return Either(t.node(c, args[1]), t.node(c, args[2]))
	case "==", "!=", "@==", "@!=":
		if slices.ContainsFunc(args, isNull) {
			t.node(c, args[0])
			t.node(c, args[1])
			return nil
		}
	}
	for _, arg := range args {
		t.Whole(t.node(c, arg))
	}
	return nil
}

func (t *Tracer) list(c code, elements []node) (held []Held) {
	for _, element := range elements {
		for _, h := range t.node(c, element) {
			if h.InList || h.Member != "" {
				t.Read(Read{Object: h.Object})
			} else {
				held = Either(held, []Held{{Object: h.Object, InList: true}})
			}
		}
	}
	return held
}

// loop traces a list macro. Its step only ever adds to the accumulator, so one pass finds all that it may hold.
func (t *Tracer) loop(c code, args []node) []Held {
	item, accumulator := c.at(args[0]).name, c.at(args[1]).name
	inner := Tracer{Variable: t.Variable, Read: t.Read, locals: map[string][]Held{}}
	maps.Copy(inner.locals, t.locals)
	inner.locals[item], inner.locals[accumulator] = t.Elements(t.node(c, args[2])), t.node(c, args[3])
	t.Whole(inner.node(c, args[4]))
	inner.locals[accumulator] = Either(inner.locals[accumulator], inner.node(c, args[5]))
	return inner.node(c, args[6])
}
