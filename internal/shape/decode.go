package shape

import (
	"bytes"
	"errors"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/problem"
)

// Limits has checked for duplicates, and a blanked member repeats the empty key.
var allowDuplicates = jsontext.AllowDuplicateNames(true)

var unmarshalOptions = json.JoinOptions(allowDuplicates, json.WithUnmarshalers(
	json.UnmarshalFromFunc(func(dec *jsontext.Decoder, d *decimal.Decimal) error {
		raw, err := dec.ReadValue()
		if err != nil {
			return err
		}
		return d.UnmarshalJSON(raw)
	})))

// Decode checks raw against T's schema and decodes it. Problems' paths begin
// with at. Even with problems it returns what it could decode, with each bad
// value left zero, unless raw as a whole is of the wrong kind. Empty input reads
// as an empty object, and null for an optional key as if the key were absent.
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

func decode[T any](raw []byte, at problem.Path, unquoteArguments bool) (*T, problem.List) {
	v := new(T)
	decoded, problems := decodeInto(v, raw, at, unquoteArguments)
	if !decoded {
		return nil, problems
	}
	return v, problems
}

// decodeInto is not generic, so that the binary holds it once rather than for each type.
func decodeInto(v any, raw []byte, at problem.Path, unquoteArguments bool) (decoded bool, problems problem.List) {
	if len(raw) == 0 {
		raw = []byte("{}")
	}
	w := walker{dec: newDecoder(raw, allowDuplicates), at: at, unquoteArguments: unquoteArguments}
	ok := w.value(ruleFor(reflect.TypeOf(v).Elem()))
	w.dec.release()
	if w.err != nil {
		refusal, _ := errors.AsType[*problem.Refusal](syntaxRefusal(raw, w.err))
		return false, refusal.Problems.Under(at)
	}
	if !ok || len(w.problems) >= maxProblems {
		return false, w.problems
	}
	if len(w.unquoted) > 0 {
		decoded, problems = decodeInto(v, splice(raw, w.unquoted), at, false)
		return decoded, mergeArgumentProblems(w.unreadable, problems)
	}
	if err := json.Unmarshal(splice(raw, w.edits), v, unmarshalOptions); err != nil {
		if len(w.problems) == 0 {
			w.problems = unmarshalProblems(err).Under(at)
		}
		return false, w.problems
	}
	return true, mergeArgumentProblems(w.unreadable, w.problems)
}

// mergeArgumentProblems prefers why a quoted argument was unreadable to the
// news that it is a string.
func mergeArgumentProblems(unreadable, problems problem.List) problem.List {
	for _, cause := range unreadable {
		if i := slices.IndexFunc(problems, func(p problem.Problem) bool { return p.Path == cause.Path }); i >= 0 {
			problems[i] = cause
		}
	}
	return problems
}

// unmarshalProblems reports what a type's own unmarshaler refused.
func unmarshalProblems(err error) problem.List {
	var path problem.Path
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		path = pointerPath(semantic.JSONPointer)
	}
	if refusal, ok := errors.AsType[*problem.Refusal](err); ok {
		return refusal.Problems.Under(path)
	}
	return problem.List{problem.New(problem.Invalid, path, "this value does not have the form that the schema gives; see describe_type")}
}

// edit replaces the bytes from start to end, skipping any separator at start.
type edit struct {
	start, end int64
	text       []byte
}

func splice(raw []byte, edits []edit) []byte {
	if len(edits) == 0 {
		return raw
	}
	out := make([]byte, 0, len(raw))
	var done int64
	for _, e := range edits {
		start := e.end - int64(len(bytes.TrimLeft(raw[e.start:e.end], " \t\r\n,:")))
		out = append(append(out, raw[done:start]...), e.text...)
		done = e.end
	}
	return append(out, raw[done:]...)
}
