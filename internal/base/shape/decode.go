package shape

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// Decode checks raw against T's schema and decodes it. raw must have passed
// Limits, or come from an encoder or the store. Problems' paths begin with at.
//
// Even with problems it returns what it could decode, with each bad value left
// zero, unless raw as a whole is of the wrong kind. Empty input reads as an
// empty object, and null for an optional key as if the key were absent.
func Decode[T any](raw []byte, at problem.Path) (*T, problem.List) {
	v := new(T)
	decoded, problems := decodeInto(reflect.ValueOf(v).Elem(), raw, at)
	if !decoded {
		return nil, problems
	}
	return v, problems
}

// DecodeArguments is Limits and then Decode, for a tool's arguments or a URL's query. At any depth it reads a value as
// what was plainly meant: JSON inside a string, one value for a list, and a key or a choice in another case.
func DecodeArguments[T any](raw []byte) (*T, error) {
	v := new(T)
	return v, decodeArguments(reflect.ValueOf(v).Elem(), raw)
}

func decodeArguments(into reflect.Value, raw []byte) error {
	if len(raw) == 0 {
		raw = emptyObject
	}
	if err := Limits(raw); err != nil {
		return err
	}
	_, problems := decodeInto(into, raw, "")
	// Quoted JSON causes no problem where a string is allowed too.
	if len(problems) == 0 && !bytes.Contains(raw, []byte(`"{\"`)) && !bytes.Contains(raw, []byte(`"[`)) {
		return nil
	}
	l := lenient{arguments: true}
	if rewritten := l.value(ruleFor(into.Type()), raw, ""); l.changed && Limits(rewritten) == nil {
		into.SetZero()
		_, problems = decodeInto(into, rewritten, "")
	}
	for _, cause := range l.malformed[:min(len(l.malformed), MaxProblems)] {
		if i := slices.IndexFunc(problems, func(p problem.Problem) bool { return p.Path == cause.Path }); i >= 0 {
			problems[i] = cause
		}
	}
	return problems.Err()
}

var emptyObject = []byte("{}")

// decodeInto is not generic, so that the binary holds it once rather than for each type.
func decodeInto(into reflect.Value, raw []byte, at problem.Path) (decoded bool, problems problem.List) {
	if len(raw) == 0 {
		raw = emptyObject
	}
	w := walker{cursor: cursor{doc: raw}}
	decoded = w.value(ruleFor(into.Type()), into) && !w.stopped()
	w.place(0, string(at))
	return decoded, w.problems
}
