package flow

import (
	"fmt"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// recorder collects what a dry run does. It is nil in a real run, where mark and rewind do nothing.
type recorder struct {
	live *catalog.Catalog
	// inputs are the dry run's inputs, which include the answers to its pauses.
	inputs   map[string]any
	path     []string
	writes   []Write
	effects  []Effect
	warnings []string
	// failsInTurn is set once a flow triggered by the run's writes has failed.
	failsInTurn bool
	// ofWrites is set if writes are being tried rather than one flow, so that no flow is the main one.
	ofWrites bool
	runs     []TriggeredRun
	// moves are the paths of all runs, if keepsMoves is set.
	keepsMoves bool
	moves      []Move
}

// TriggeredRun is a run that a write or a due time has started.
type TriggeredRun struct {
	Flow, Object, RecordID string
	Status                 Status
	FailedNode, Error      string
	// FirstMove and EndOfMoves are the run's part of the moves, with those of the runs that it triggered.
	FirstMove, EndOfMoves int
}

// mark is a point to which a recorder can go back.
type mark struct{ writes, effects, runs int }

func (r *recorder) mark() mark {
	if r == nil {
		return mark{}
	}
	return mark{len(r.writes), len(r.effects), len(r.runs)}
}

func (r *recorder) rewind(to mark) {
	if r != nil {
		r.writes, r.effects, r.runs = r.writes[:to.writes], r.effects[:to.effects], r.runs[:to.runs]
	}
}

func (r *recorder) triggered(g *segment) {
	if r != nil && r.ofWrites && g.Status != Skipped {
		r.runs = append(r.runs, TriggeredRun{g.Flow, g.Object, g.RecordID, g.Status, g.FailedNode, g.Error, g.firstMove, len(r.moves)})
	}
}

func (r *recorder) write(flow string, op records.Op, object, id string, fields map[string]any) {
	r.writes = append(r.writes, Write{Op: string(op), Object: object, ID: id, Fields: value.JSON{V: fields}, Flow: flow})
}

const maxWarnings = 20

func (r *recorder) warn(format string, args ...any) {
	if warning := problem.Shorten(fmt.Sprintf(format, args...), 500); len(r.warnings) < maxWarnings && !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

func (r *recorder) isDraftOnly(object string) bool {
	return object != metadata.SysUserName && r.live.Object(object) == nil
}

// given picks the inputs that answer some questions.
func (r *recorder) given(prefix string, questions []question.Question) map[string]any {
	answers := map[string]any{}
	for _, q := range questions {
		if v, isGiven := r.inputs[prefix+q.Field.Name]; isGiven {
			answers[q.Field.Name] = v
		}
	}
	return answers
}

func (g *segment) record(f *frame, effect Effect) {
	effect.Node, effect.Flow = f.node.ID, g.nameOf(f.call)
	g.dry.effects = append(g.dry.effects, effect)
}

// stopAt ends a dry run where the real run would wait for a person.
func (g *segment) stopAt(f *frame, format string, args ...any) error {
	g.dry.warn("the run waits at %s: %s", f.node.ID, fmt.Sprintf(format, args...))
	g.Status = Waiting
	return nil
}
