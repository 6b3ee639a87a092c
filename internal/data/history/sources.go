package history

import (
	"bytes"
	"slices"
	"time"
)

// maxQuoted is how many records a Quoted names.
const maxQuoted = 20

// Quoted are the records whose values have gone into some text or variable.
type Quoted struct {
	IDs []string `json:"ids,omitzero"`
	// More is set if there are further ones.
	More bool `json:"more,omitzero"`
}

// Add adds a record. It does not change copies of q.
func (q *Quoted) Add(id string) {
	switch {
	case q.More || slices.Contains(q.IDs, id):
	case len(q.IDs) < maxQuoted:
		q.IDs = append(slices.Clip(q.IDs), id)
	default:
		q.More = true
	}
}

// Sources says what a copy, such as a notification, was made from. Storing it with the copy lets an erase find that.
type Sources struct {
	// Objects are the names of the quoted records' objects.
	Objects []string `json:"objects,omitzero"`
	Quoted  `json:",inline"`
}

// MayBeIn reports whether a copy that was begun at some time may hold what is gone. In doubt it does.
func (g *Gone) MayBeIn(s Sources, begun time.Time) bool {
	if g.Object != "" {
		return slices.Contains(s.Objects, g.Object) && !begun.After(g.RemovedAt)
	}
	return slices.ContainsFunc(s.IDs, g.HasID) || s.More && slices.ContainsFunc(s.Objects, func(name string) bool { return slices.Contains(g.Objects, name) })
}

// IsNamedIn reports whether some JSON has the id of an erased record as a text, or as the end of an address.
func (g *Gone) IsNamedIn(raw []byte) bool {
	for word := range bytes.FieldsFuncSeq(raw, func(r rune) bool { return r == '"' || r == '/' }) {
		if len(word) >= minDistinctID && g.HasID(string(word)) {
			return true
		}
	}
	return false
}

// minDistinctID is the length of the ids that the server makes. A shorter one, which a seed chose, could be any word.
const minDistinctID = 16
