package flowplan

import (
	"iter"
	"maps"

	"github.com/draftgate/draftgate/internal/expr"
)

// RunVariables yields the variables that every run has, such as $User.
func RunVariables() iter.Seq2[string, expr.Type] { return maps.All(runVariables) }
