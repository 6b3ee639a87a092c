package diff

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
	if err != nil || !changes.isObject() {
		return nil, nil, problem.Refuse(problem.Invalid, "patch",
			"must be a JSON object with the keys to change; a list of JSON Patch steps goes in operations")
	}
	var m merger
	target = m.merge(target, changes, nil)
	if err := m.refusals.Err(); err != nil {
		return nil, nil, err
	}
	return target.json(), m.warnings, nil
}

type merger struct{ refusals, warnings problem.List }

// maxFindings keeps a huge patch from producing a still larger answer.
const maxFindings = 100

func note(list *problem.List, at []string, format string, args ...any) {
	if len(*list) < maxFindings {
		list.Add(problem.Invalid, problem.Path("patch").Key(string(dotted(at))), format, args...)
	}
}

func (m *merger) merge(target, patch *node, at []string) *node {
	if !patch.isObject() {
		return patch
	}
	if target.isArray() {
		note(&m.refusals, at, "is an array, which a merge patch can only replace whole; %s", elementAdvice(target, at))
		return target
	}
	if !target.isObject() {
		target = newObject()
	}
	for _, key := range patch.keys {
		value, here := patch.members[key], append(slices.Clip(at), key)
		base := pathBase(target, key, "[./")
		switch {
		case target.members[base].isArray() && base != key:
			note(&m.refusals, here, "is a path, not a key; %s", elementAdvice(target.members[base], append(slices.Clip(at), base)))
		case target.members[base].isObject() && base != key:
			note(&m.refusals, here, `is a path, not a key; nest the keys, as in {%s: {…}}, or use operations`, problem.Quote(base))
		case value.kind != 'n':
			target.set(key, m.merge(target.members[key], value, here))
		case target.members[key] == nil:
			note(&m.warnings, here, "null removes a key, and there is no such key; to store a null, use operations")
		default:
			delete(target.members, key)
		}
	}
	target.dropDeletedKeys()
	return target
}

// pathBase returns "nodes" for a key such as "nodes[1]" that the object does not
// have, and any other key as it is.
func pathBase(object *node, key, separators string) string {
	if object.members[key] != nil {
		return key
	}
	path := strings.TrimPrefix(key, "/")
	if end := strings.IndexAny(path, separators); end > 0 {
		return path[:end]
	}
	return key
}

// elementAdvice shows how to address one element of the array at a path.
func elementAdvice(array *node, at []string) string {
	example := "0"
	if len(array.elements) > 0 && array.elements[0].name() != "" {
		example = array.elements[0].name()
	}
	return fmt.Sprintf(`to change one element use operations with its id, name, value or index in the path, as in [{"op": "replace", "path": %s, "value": …}]`,
		problem.Quote(pointer(append(slices.Clip(at), example))))
}
