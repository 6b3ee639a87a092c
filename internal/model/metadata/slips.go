package metadata

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

// DecodeAsMeant is like shape.Decode, but forgives slips: small typing errors in a key or in an
// enum's word. Each slip is returned as a problem, and then read as the word that was meant, so that
// later checks see its value instead of reporting it as missing. unread holds the other
// problems, whose values are left zero.
func DecodeAsMeant[T any](raw []byte, at problem.Path) (v *T, slips, unread problem.List) {
	v, unread = shape.Decode[T](raw, at)
	if v != nil && len(unread) > 0 {
		var mended []byte
		if mended, slips = mendSlips(raw, at, unread); mended != nil {
			v, unread = shape.Decode[T](mended, at)
		}
	}
	if len(unread) >= shape.MaxProblems { // decoding stopped early, so keep every problem to show that it failed
		return v, slips, unread
	}
	return v, slips, slices.DeleteFunc(unread, isBookkeeping)
}

func isUnknownKey(p problem.Problem) bool { return strings.HasPrefix(p.Message, "unknown key;") }

func lastKey(path problem.Path) string {
	return string(path[strings.LastIndexByte(string(path), '.')+1:])
}

// isBookkeeping reports whether a problem is about a key such as _id, which ObjectStack's loaders add and
// which is ignored. A nested key such as _label does not count: it is a slip for label, whose value would be lost.
func isBookkeeping(p problem.Problem) bool {
	key := lastKey(p.Path)
	return isUnknownKey(p) && (strings.HasPrefix(string(p.Path), "_") || strings.HasPrefix(key, "_") && key != "_"+suggestion(p))
}

// IsSlip reports whether a name differs so little from another that it is probably a typing error.
func IsSlip(written, meant string) bool {
	return meant != "" && levenshtein.ComputeDistance(strings.ToLower(written), strings.ToLower(meant)) <= 2
}

// mendSlips finds the problems that are slips, and returns them with a copy of raw in which they
// are corrected. It returns nil if there is no slip, or if a correction would repeat a key.
func mendSlips(raw []byte, at problem.Path, problems problem.List) (mended []byte, slips problem.List) {
	type place struct {
		path  problem.Path
		isKey bool
	}
	suggested := map[place]problem.Problem{}
	for _, p := range problems {
		if suggestion(p) != "" && !isBookkeeping(p) {
			suggested[place{p.Path, isUnknownKey(p)}] = p
		}
	}
	if len(suggested) == 0 {
		return nil, nil
	}
	var out bytes.Buffer
	dec, enc := jsontext.NewDecoder(bytes.NewReader(raw)), jsontext.NewEncoder(&out)
	for {
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) && slips != nil {
			return out.Bytes(), slips
		}
		if token.Kind() == '"' {
			container, read := dec.StackIndex(dec.StackDepth())
			path := at.Key(strings.Join(slices.Collect(dec.StackPointer().Tokens()), "."))
			if p := suggested[place{path, container == '{' && read%2 == 1}]; IsSlip(token.String(), suggestion(p)) {
				token, slips = jsontext.String(suggestion(p)), append(slips, p)
			}
		}
		if err != nil || enc.WriteToken(token) != nil {
			return nil, nil
		}
	}
}

// suggestion returns the name that a problem's message ends by suggesting, or "".
func suggestion(p problem.Problem) string {
	_, meant, _ := strings.Cut(p.Message, `; did you mean "`)
	return strings.TrimSuffix(meant, `"?`)
}
