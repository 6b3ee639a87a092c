package flow

import "github.com/draftgate/draftgate/internal/model/flowplan"

func init() { define("start", runStart, nil) }

func runStart(g *segment, f *frame, _ *flowplan.Start) error { return g.complete(f) }
