package storage

import (
	"math"

	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/store"
)

// step is one part of an upgrade.
type step struct {
	// name is stored while the step is pending, so it never changes.
	name string
	// format is the first that does not need the step.
	format int
	// run does a bounded part of the work, and returns where to go on from, or nil
	// at the end. from is nil at first. The writes commit together with that place,
	// so each part is done exactly once. store.Batch walks a range of keys in this way.
	run func(tx store.Writer, live *catalog.Catalog, from []byte) (next []byte, err error)
}

// everyFormat is for a step that any change of edition needs, also one of the Unicode tables alone.
const everyFormat = math.MaxInt

// steps run in this order.
var steps = []step{
	{"mark undone releases", 2, release.MarkUndoneReleases},
	{"indexes and summaries", everyFormat, records.Rebuild},
	{"quote faulty tokens", 2, flow.QuoteFaultyTokens},
	{"line up calls", 2, flow.LineUpCalls},
	{"refer to records in runs", 2, flow.UpgradeRuns},
}
