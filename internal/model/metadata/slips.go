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

// DecodeAsMeant is shape.Decode, except that a key or word with a slip of the
// finger is reported and then read as the one suggested. The checks thus find
// the mistakes within it, and none that only follow from its absence. unread are
// the other problems, whose values are left zero.
func DecodeAsMeant[T any](raw []byte, at problem.Path) (v *T, slips, unread problem.List) {
	v, unread = shape.Decode[T](raw, at)
	if v != nil && len(unread) > 0 {
		var mended []byte
		if mended, slips = mendSlips(raw, at, unread); mended != nil {
			v, unread = shape.Decode[T](mended, at)
		}
	}
	if len(unread) >= shape.MaxProblems { // the rest was not read, so nothing can be excused
		return v, slips, unread
	}
	return v, slips, slices.DeleteFunc(unread, isBookkeeping)
}

func isUnknownKey(p problem.Problem) bool { return strings.HasPrefix(p.Message, "unknown key;") }

func lastKey(path problem.Path) string {
	return string(path[strings.LastIndexByte(string(path), '.')+1:])
}

// isBookkeeping reports a key that ObjectStack's loaders add. Below the top, a key of
// the format with an underscore before it is a slip, and ignoring it would lose its value.
func isBookkeeping(p problem.Problem) bool {
	key := lastKey(p.Path)
	return isUnknownKey(p) && (strings.HasPrefix(string(p.Path), "_") || strings.HasPrefix(key, "_") && key != "_"+suggestion(p))
}

// IsSlip reports whether a name is near enough to another to be a slip of the finger.
func IsSlip(written, meant string) bool {
	return meant != "" && levenshtein.ComputeDistance(strings.ToLower(written), strings.ToLower(meant)) <= 2
}

// mendSlips returns raw with the suggestions of those problems applied that are
// slips, and those problems. It returns nil if there are none, or if a key would repeat.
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
