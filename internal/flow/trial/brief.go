package trial

import (
	"context"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

const (
	// longRunBytes is the size from which a dry run is summed up.
	longRunBytes = 8 << 10
	// shownOfAKind is how many like steps, writes or effects a summed-up run still shows.
	shownOfAKind = 3
)

// Brief is a dry run for a model, which has to read all of it.
type Brief struct {
	*flow.DryRun
	// Totals is set if repeats are left out.
	Totals *Totals `json:"totals,omitzero"`
}

// Totals counts all that a run did, by kind.
type Totals struct {
	Steps   shape.Map[int] `json:"steps"`
	Writes  shape.Map[int] `json:"writes,omitzero"`
	Effects shape.Map[int] `json:"effects,omitzero"`
}

// DryRunBriefly is DryRun, with the repeats of a long run counted instead of listed.
func (s *Service) DryRunBriefly(ctx context.Context, p *auth.Principal, in Input) (*Brief, error) {
	d, err := s.dryRun(ctx, p, in)
	if err != nil {
		return nil, err
	}
	brief := &Brief{DryRun: d}
	if shape.EncodedSize(d) <= longRunBytes {
		return brief, nil
	}
	entries := func() int { return len(d.Path) + len(d.Writes) + len(d.Effects) }
	all, totals := entries(), &Totals{}
	d.Path = firstOfEach(d.Path, &totals.Steps, func(node string) string { return node })
	d.Writes = firstOfEach(d.Writes, &totals.Writes, func(w flow.Write) string { return strings.TrimPrefix(w.Flow+": "+w.Op+" "+w.Object, ": ") })
	d.Effects = firstOfEach(d.Effects, &totals.Effects, func(e flow.Effect) string { return strings.TrimPrefix(e.Flow+": "+e.Type+" "+e.Node, ": ") })
	if entries() < all {
		brief.Totals = totals
		d.Warnings = append(d.Warnings, "the run is long, so path, writes and effects show only the first few of each kind; totals counts them all")
	}
	fit(d, shape.MaxAnswerBytes-longRunBytes)
	return brief, nil
}

// firstOfEach counts a list's elements by kind, and keeps the first few of each.
func firstOfEach[T any](list []T, counts *shape.Map[int], kind func(T) string) []T {
	return slices.DeleteFunc(list, func(element T) bool {
		n, _ := counts.Get(kind(element))
		counts.Set(kind(element), n+1)
		return n >= shownOfAKind
	})
}
