package jsondoc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// Merge applies a JSON merge patch (RFC 7396) to a definition. Members keep
// their places and new ones go last. Where the RFC would wipe an array or store
// a path as a key, Merge refuses and names the form that does what was meant.
// The warnings name each null that removed nothing. Paths start at "patch".
func Merge(definition, patch jsontext.Value) (merged jsontext.Value, warnings problem.List, err error) {
	target, err := parse(definition)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the definition: %w", err)
	}
	changes, err := parse(patch)
	if err != nil || !changes.IsObject() {
		return nil, nil, problem.Refuse(problem.Invalid, "patch",
			"must be a JSON object with the keys to change; a list of JSON Patch steps goes in operations")
	}
	var m merger
	target = m.merge(target, changes, nil)
	if err := m.refusals.Err(); err != nil {
		return nil, nil, err
	}
	return target.JSON(), m.warnings, nil
}

type merger struct{ refusals, warnings problem.List }

// maxFindings keeps a huge patch from producing a still larger answer.
const maxFindings = 100

func note(list *problem.List, at []string, format string, args ...any) {
	if len(*list) < maxFindings {
		list.Add(problem.Invalid, problem.Path("patch").Key(string(Dotted(at))), format, args...)
	}
}

func (m *merger) merge(target, patch *Node, at []string) *Node {
	if !patch.IsObject() {
		return patch
	}
	if target.IsArray() {
		note(&m.refusals, at, "is an array, which a merge patch can only replace whole; %s", elementAdvice(target, at))
		return target
	}
	if !target.IsObject() {
		target = NewObject()
	}
	for _, key := range patch.Keys {
		value, here := patch.Members[key], append(slices.Clip(at), key)
		base := pathBase(target, key, "[./")
		switch {
		case target.Members[base].IsArray() && base != key:
			note(&m.refusals, here, "is a path, not a key; %s", elementAdvice(target.Members[base], append(slices.Clip(at), base)))
		case target.Members[base].IsObject() && base != key:
			note(&m.refusals, here, `is a path, not a key; nest the keys, as in {%s: {…}}, or use operations`, problem.Quote(base))
		case value.Kind != 'n':
			target.Set(key, m.merge(target.Members[key], value, here))
		case target.Members[key] == nil:
			note(&m.warnings, here, "null removes a key, and there is no such key; to store a null, use operations")
		default:
			delete(target.Members, key)
		}
	}
	target.dropDeletedKeys()
	return target
}

// pathBase returns "nodes" for a key such as "nodes[1]" that the object does not
// have, and any other key as it is.
func pathBase(object *Node, key, separators string) string {
	if object.Members[key] != nil {
		return key
	}
	path := strings.TrimPrefix(key, "/")
	if end := strings.IndexAny(path, separators); end > 0 {
		return path[:end]
	}
	return key
}

// elementAdvice shows how to address one element of the array at a path.
func elementAdvice(array *Node, at []string) string {
	example := "0"
	if len(array.Elements) > 0 && array.Elements[0].Name() != "" {
		example = array.Elements[0].Name()
	}
	return fmt.Sprintf(`to change one element use operations with its id, name, value or index in the path, as in [{"op": "replace", "path": %s, "value": …}]`,
		problem.Quote(pointer(append(slices.Clip(at), example))))
}
