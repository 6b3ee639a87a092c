package jsondoc

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Rebase makes the changes that lead from base to mine on top of theirs. Members
// and named array elements are merged one by one; where both changed the same
// value, mine wins.
func Rebase(base, mine, theirs jsontext.Value) (jsontext.Value, error) {
	var versions [3]*Node
	for i, raw := range []jsontext.Value{base, mine, theirs} {
		var err error
		if versions[i], err = parse(raw); err != nil {
			return nil, err
		}
	}
	return rebase(versions[0], versions[1], versions[2]).JSON(), nil
}

// rebase takes and returns nil for a value that is absent.
func rebase(base, mine, theirs *Node) *Node {
	switch {
	case bytes.Equal(base.JSON(), mine.JSON()):
		return theirs
	case base.IsObject() && mine.IsObject() && theirs.IsObject():
		return rebaseMembers(base, mine, theirs)
	case base.IsArray() && mine.IsArray() && theirs.IsArray():
		if b, m, t := ByName(base), ByName(mine), ByName(theirs); b != nil && m != nil && t != nil {
			merged, array := rebaseMembers(b, m, t), &Node{Kind: '['}
			for _, name := range merged.Keys {
				array.Elements = append(array.Elements, merged.Members[name])
			}
			return array
		}
	}
	return mine
}

// rebaseMembers keeps their order if mine has the keys of base, and otherwise mine, with their new members last.
func rebaseMembers(base, mine, theirs *Node) *Node {
	order := slices.Concat(mine.Keys, theirs.Keys)
	if slices.Equal(base.Keys, mine.Keys) {
		order = slices.Concat(theirs.Keys, mine.Keys)
	}
	merged, done := NewObject(), map[string]bool{}
	for _, key := range order {
		if done[key] {
			continue
		}
		done[key] = true
		if value := rebase(base.Members[key], mine.Members[key], theirs.Members[key]); value != nil {
			merged.Set(key, value)
		}
	}
	return merged
}
