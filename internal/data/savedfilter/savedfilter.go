// Package savedfilter keeps the ways of narrowing and sorting a list that each person has given a name.
package savedfilter

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/store"
)

const space store.Space = "vf" // user id, object's stable id -> []Filter

// These limit what one person saves for one object.
const (
	maxFilters    = 30
	maxNameLength = 60
	maxQueryBytes = 4 << 10
)

// Filter is a list's query string under a name.
type Filter struct {
	Name  string `json:"name"`
	Query string `json:"query"`
}

// Collection is one person's filters for one object.
type Collection struct {
	UserID   string
	ObjectID uint64
}

func (c Collection) key() []byte { return space.Key(c.UserID, store.Ordered(c.ObjectID)) }

// All returns the filters in the order of their names.
func (c Collection) All(tx store.Reader) ([]Filter, error) {
	all, err := store.GetJSON[[]Filter](tx, c.key())
	if all == nil {
		return nil, err
	}
	return *all, err
}

// Save adds a filter. It refuses a name that another filter has.
func (c Collection) Save(tx store.Writer, f Filter) error {
	all, err := c.All(tx)
	f.Name = strings.TrimSpace(f.Name)
	switch {
	case err != nil || slices.Contains(all, f):
		return err
	case f.Name == "" || utf8.RuneCountInString(f.Name) > maxNameLength || !utf8.ValidString(f.Name):
		return problem.Refuse(problem.Invalid, "name", "give a name of 1 to %d characters", maxNameLength)
	case slices.ContainsFunc(all, func(known Filter) bool { return known.Name == f.Name }):
		return problem.Refuse(problem.Conflict, "name", "you have another filter of this name; choose a new name, or remove that filter")
	case len(f.Query) > maxQueryBytes:
		return problem.Refuse(problem.TooLarge, "name", "this filter is too long to save; search for less text")
	case len(all) >= maxFilters:
		return problem.Refuse(problem.TooLarge, "name", "you can save %d filters for these records; remove one first", maxFilters)
	}
	all = append(all, f)
	slices.SortFunc(all, func(a, b Filter) int { return collation.Compare(a.Name, b.Name) })
	return store.PutJSON(tx, c.key(), all)
}

// Remove removes the filter of a name, if there is one.
func (c Collection) Remove(tx store.Writer, name string) error {
	all, err := c.All(tx)
	if err != nil {
		return err
	}
	return store.PutJSON(tx, c.key(), slices.DeleteFunc(all, func(f Filter) bool { return f.Name == name }))
}
