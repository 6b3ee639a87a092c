package filter

import (
	"fmt"

	"github.com/draftgate/draftgate/internal/base/value"
)

// Stored is a bound filter as JSON, with which a long run tests records again later.
// It holds each Op by its number, so a new one goes after OpRelated.
type Stored struct {
	Op       Op           `json:"op"`
	Children []*Stored    `json:"of,omitzero"`
	Field    string       `json:"field,omitzero"`
	Other    string       `json:"other,omitzero"`
	Object   string       `json:"object,omitzero"`
	Value    value.JSON   `json:"value,omitzero"`
	Values   []value.JSON `json:"values,omitzero"`
	AnyCase  bool         `json:"anyCase,omitzero"`
	IDs      bool         `json:"ids,omitzero"`
	Zone     string       `json:"zone,omitzero"`
}

// Store returns a bound filter with its fields as rename calls them, including those behind lookups.
func (f *Filter) Store(rename func(field string) string) *Stored {
	if f == nil {
		return nil
	}
	s := &Stored{Op: f.Op, Field: rename(f.Field), Other: rename(f.Other), Object: f.Object, Value: value.JSON{V: f.Value}, AnyCase: f.anyCase, IDs: f.ids}
	for _, child := range f.Children {
		s.Children = append(s.Children, child.Store(rename))
	}
	for _, v := range f.Values {
		s.Values = append(s.Values, value.JSON{V: v})
	}
	if f.days != nil {
		s.Zone = f.days.String()
	}
	return s
}

// Restore undoes Store. It fails if rename has no name for a field.
func (s *Stored) Restore(rename func(field string) string) (f *Filter, err error) {
	if s == nil {
		return nil, nil
	}
	f = &Filter{Op: s.Op, Field: rename(s.Field), Other: rename(s.Other), Object: s.Object, Value: s.Value.V, Children: make([]*Filter, len(s.Children))}
	f.anyCase, f.ids = s.AnyCase, s.IDs
	if f.Field == "" && s.Field != "" || f.Other == "" && s.Other != "" {
		return nil, fmt.Errorf("filter: the field %s, or the one that it is compared with, is gone", s.Field)
	}
	for i, child := range s.Children {
		if f.Children[i], err = child.Restore(rename); err != nil {
			return nil, err
		}
	}
	for _, v := range s.Values {
		f.Values = append(f.Values, v.V)
	}
	if s.Zone != "" {
		var known bool
		if f.days, known = value.Zone(s.Zone); !known {
			return nil, fmt.Errorf("filter: the time zone %s is unknown", s.Zone)
		}
	}
	if pattern, _ := f.Value.(string); f.Op == OpLike {
		f.like, err = likeTest(pattern, f.anyCase)
	}
	return f, err
}
