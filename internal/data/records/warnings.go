package records

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Warnings collects what a request's caller must be told although its writes succeeded, such
// as an after-trigger that failed. The copies of a session share it. A nil one collects nothing.
type Warnings struct {
	// For is the caller, whose rights bound what a warning may say.
	For  *auth.Principal
	list []problem.Term
}

// Add adds a warning, unless it is there already or there are enough.
func (w *Warnings) Add(warning problem.Term) {
	if w != nil && len(w.list) < maxWarnings && !slices.Contains(w.list, warning) {
		w.list = append(w.list, warning)
	}
}

// All returns the warnings so far.
func (w *Warnings) All() []problem.Term {
	if w == nil {
		return nil
	}
	return w.list
}

// KeepFirst drops all but the first n, when the writes that caused the others are undone.
func (w *Warnings) KeepFirst(n int) {
	if w != nil {
		w.list = w.list[:min(n, len(w.list))]
	}
}
