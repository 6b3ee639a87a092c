// Package shape reads JSON into structs strictly. The struct is the one
// definition of a shape: its JSON Schema is generated from it, input is checked
// against that schema, and every mismatch is reported with its path and a fix.
package shape

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
)

const (
	// MaxAnswerBytes bounds the JSON of a tool's answer, which clients cut or refuse when it is larger. Claude Code files
	// away an answer of 50,000 characters.
	MaxAnswerBytes = 44_000
	// MaxDepth is how deeply objects and arrays may nest.
	MaxDepth = 64
	// MaxNumberLength is the most characters that a number may have.
	MaxNumberLength = 100
)

// Limits refuses JSON that is malformed, repeats a key, nests too deeply or has
// a number too long or outside float64's range. Code behind it may assume none of these.
func Limits(raw []byte) error {
	dec := newDecoder(raw)
	defer dec.release()
	for {
		if dec.PeekKind() == '0' {
			number, err := dec.ReadValue()
			if err != nil {
				return syntaxRefusal(raw, err)
			}
			if err := numberLimits(dec, number); err != nil {
				return err
			}
		} else if _, err := dec.ReadToken(); err != nil {
			return syntaxRefusal(raw, err)
		}
		switch depth := dec.StackDepth(); {
		case depth > MaxDepth:
			return problem.Refuse(problem.TooLarge, dec.path(), "the JSON nests more than %d levels deep; flatten it", MaxDepth)
		case depth > 0:
		case len(bytes.TrimLeft(raw[dec.InputOffset():], " \t\r\n")) > 0:
			end := len(raw) - len(bytes.TrimLeft(raw[dec.InputOffset():], " \t\r\n"))
			return malformed(raw, int64(end), "", "text follows the end of the value")
		default:
			return nil
		}
	}
}

func numberLimits(dec *decoder, number []byte) error {
	if len(number) > MaxNumberLength {
		return problem.Refuse(problem.TooLarge, dec.path(), "a number has more than %d characters; shorten it, or send it as text", MaxNumberLength)
	}
	exponentAt := bytes.IndexAny(number, "eE")
	if exponentAt < 0 {
		return nil
	}
	// The exponent is bounded by itself too: 0e999999999 is zero, yet takes gigabytes to write out.
	f, err := strconv.ParseFloat(string(number), 64)
	exponent, _ := strconv.ParseFloat(string(number[exponentAt+1:]), 64)
	underflows := f == 0 && bytes.ContainsAny(number[:exponentAt], "123456789")
	if err != nil || underflows || math.Abs(exponent) > 500 {
		return problem.Refuse(problem.TooLarge, dec.path(), "the number %s is outside the range of a 64-bit float; use one between 1e-308 and 1e308 in size", number)
	}
	return nil
}

func syntaxRefusal(raw []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok, errors.Is(err, io.ErrUnexpectedEOF):
		return malformed(raw, int64(len(raw)), "", "it ends too early")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return malformed(raw, syntax.ByteOffset, pointerPath(syntax.JSONPointer), "this key appears twice in its object")
	}
	return malformed(raw, syntax.ByteOffset, "", syntax.Err.Error())
}

func malformed(raw []byte, offset int64, path problem.Path, cause string) error {
	before := raw[:min(offset, int64(len(raw)))]
	line := bytes.Count(before, []byte("\n")) + 1
	column := len(bytes.Runes(before[bytes.LastIndexByte(before, '\n')+1:])) + 1
	return problem.Refuse(problem.Invalid, path, "malformed JSON at line %d, column %d: %s; mend it there", line, column, cause)
}

type decoder struct {
	jsontext.Decoder
	input bytes.Buffer
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func newDecoder(raw []byte) *decoder {
	dec := decoders.Get().(*decoder)
	dec.input = *bytes.NewBuffer(raw) // jsontext reads a Buffer in place
	dec.Reset(&dec.input)
	return dec
}

func (dec *decoder) release() {
	dec.input = bytes.Buffer{}
	dec.Reset(&dec.input)
	decoders.Put(dec)
}

// path is where the value or key that was read last stands.
func (dec *decoder) path() problem.Path { return pointerPath(dec.StackPointer()) }

func pointerPath(pointer jsontext.Pointer) problem.Path {
	var keys []string
	for key := range pointer.Tokens() {
		keys = append(keys, problem.Shorten(key, maxKeyBytes))
	}
	return problem.Path(strings.Join(keys, "."))
}
