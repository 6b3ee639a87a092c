package shape

import (
	"reflect"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// Decode checks raw against T's schema and decodes it. raw must have passed
// Limits, or come from an encoder or the store. Problems' paths begin with at.
//
// Even with problems it returns what it could decode, with each bad value left
// zero, unless raw as a whole is of the wrong kind. Empty input reads as an
// empty object, and null for an optional key as if the key were absent.
func Decode[T any](raw []byte, at problem.Path) (*T, problem.List) {
	return decode[T](raw, at, false)
}

// DecodeArguments is Limits and then Decode, for a tool's arguments or a URL's
// query. Some clients send every argument as a string, so one that cannot be a
// string is read as the JSON that it holds.
func DecodeArguments[T any](raw []byte) (*T, error) {
	if len(raw) > 0 {
		if err := Limits(raw); err != nil {
			return nil, err
		}
	}
	v, problems := decode[T](raw, "", true)
	return v, problems.Err()
}

func decode[T any](raw []byte, at problem.Path, arguments bool) (*T, problem.List) {
	v := new(T)
	decoded, problems := decodeInto(reflect.ValueOf(v).Elem(), raw, at, arguments)
	if !decoded {
		return nil, problems
	}
	return v, problems
}

var emptyObject = []byte("{}")

// decodeInto is not generic, so that the binary holds it once rather than for each type.
func decodeInto(into reflect.Value, raw []byte, at problem.Path, arguments bool) (decoded bool, problems problem.List) {
	if len(raw) == 0 {
		raw = emptyObject
	}
	w := walker{cursor: cursor{doc: raw}, arguments: arguments}
	decoded = w.value(ruleFor(into.Type()), into) && !w.stopped()
	w.place(0, string(at))
	return decoded, w.problems
}
