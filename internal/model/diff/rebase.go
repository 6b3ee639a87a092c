package diff

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Rebase makes the changes that lead from base to mine on top of theirs. Members
// and named array elements are merged one by one; where both changed the same
// value, mine wins.
func Rebase(base, mine, theirs jsontext.Value) (jsontext.Value, error) {
	var versions [3]*node
	for i, raw := range []jsontext.Value{base, mine, theirs} {
		var err error
		if versions[i], err = parse(raw); err != nil {
			return nil, err
		}
	}
	return rebase(versions[0], versions[1], versions[2]).json(), nil
}

// rebase takes and returns nil for a value that is absent.
func rebase(base, mine, theirs *node) *node {
	switch {
	case bytes.Equal(base.json(), mine.json()):
		return theirs
	case base.isObject() && mine.isObject() && theirs.isObject():
		return rebaseMembers(base, mine, theirs)
	case base.isArray() && mine.isArray() && theirs.isArray():
		if b, m, t := byName(base), byName(mine), byName(theirs); b != nil && m != nil && t != nil {
			merged, array := rebaseMembers(b, m, t), &node{kind: '['}
			for _, name := range merged.keys {
				array.elements = append(array.elements, merged.members[name])
			}
			return array
		}
	}
	return mine
}

// rebaseMembers keeps their order if mine has the keys of base, and otherwise mine, with their new members last.
func rebaseMembers(base, mine, theirs *node) *node {
	order := slices.Concat(mine.keys, theirs.keys)
	if slices.Equal(base.keys, mine.keys) {
		order = slices.Concat(theirs.keys, mine.keys)
	}
	merged, done := newObject(), map[string]bool{}
	for _, key := range order {
		if done[key] {
			continue
		}
		done[key] = true
		if value := rebase(base.members[key], mine.members[key], theirs.members[key]); value != nil {
			merged.set(key, value)
		}
	}
	return merged
}
