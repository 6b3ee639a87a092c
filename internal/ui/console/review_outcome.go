package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// runOutcome is a dry run in a person's words.
type runOutcome struct {
	*flow.DryRun
	// Tone is good only for a run that completed with no step failing.
	Tone, Verdict string
	// Message is that of the refusal or failure that ended the run.
	Message string
	// Troubles are the other steps that failed or were undone, and Changes the writes that would stay.
	Troubles, Changes []string
}

func outcomeOf(view *catalog.Catalog, plan *flowplan.Plan, run *flow.DryRun, users directory) *runOutcome {
	o, numbers := &runOutcome{DryRun: run, Tone: "bad", Message: run.Error}, plan.StepNumbers()
	step := func(s flow.Setback) string {
		in := view.Flow(cmp.Or(s.Flow, plan.Def.Name))
		if in == nil || in.Node(s.Node) == nil {
			return "a step"
		}
		label := wording.Quoted(in.Node(s.Node).Label, 120)
		if s.Flow != "" {
			return "the step " + label + " of the flow " + plain.Item(view, metadata.TypeFlow, s.Flow)
		}
		return "step" + prefixed(" ", numbers[s.Node]) + " " + label
	}
	var at string
	for _, setback := range run.Setbacks {
		message, isLast := strings.CutPrefix(run.Error, "nodes."+setback.Node+": ")
		switch {
		case setback.Status == flow.Refused:
			at = " at " + step(setback)
		case setback.Status == flow.Failed && isLast:
			at, o.Message = " at "+step(setback), message
		case setback.Status == flow.Failed:
			o.Troubles = append(o.Troubles, step(setback)+" fails: "+wording.Quoted(setback.Error, 300))
		case setback.Flow != "" || numbers[setback.Node] != "":
			o.Troubles = append(o.Troubles, step(setback)+" is undone.")
		}
	}
	switch run.Status {
	case flow.Skipped:
		o.Tone, o.Verdict = "neutral", "The trigger's condition does not hold, so nothing runs."
	case flow.Refused:
		o.Verdict = "The flow refuses" + at + when(plan.Trigger.Before, ", so the record is not "+cmp.Or(when(plan.Trigger.Delete, "deleted"), "saved"))
	case flow.Failed:
		o.Verdict = "The run fails" + at + when(plan.Trigger.Before, ", so the record is not "+cmp.Or(when(plan.Trigger.Delete, "deleted"), "saved"))
	case flow.Waiting:
		o.Tone, o.Verdict = "neutral", "Runs "+stepsTaken(run.Path, numbers)+", and then waits for a person."
	default:
		o.Tone, o.Verdict = "good", "Runs "+stepsTaken(run.Path, numbers)+"."
		if len(o.Troubles) > 0 || run.FailsInTurn {
			o.Tone, o.Verdict = "warn", "Runs "+stepsTaken(run.Path, numbers)+", but something fails on the way."
		}
	}
	for _, write := range run.Writes {
		o.Changes = append(o.Changes, writeInWords(view, write))
	}
	for _, effect := range run.Effects {
		for i, recipient := range effect.Recipients {
			email, _ := users.Email(strings.TrimPrefix(recipient, "user:")) // without it the recipient is shown as the flow names them
			effect.Recipients[i] = cmp.Or(email, recipient)
		}
	}
	return o
}

// stepsTaken lists the numbered steps of a path, each once.
func stepsTaken(path []string, numbers map[string]string) string {
	const most = 12
	var taken []string
	for _, id := range path {
		if number := numbers[id]; number != "" && !slices.Contains(taken, number) {
			taken = append(taken, number)
		}
		if len(taken) > most {
			return "steps " + list(taken[:most]...) + " and more"
		}
	}
	if len(taken) == 0 {
		return "no step"
	}
	return "step" + when(len(taken) > 1, "s") + " " + list(taken...)
}

func writeInWords(view *catalog.Catalog, write flow.Write) string {
	record := plain.Subject{Catalog: view, Object: write.Object}
	fields, _ := write.Fields.V.(map[string]any)
	values := listOf(slices.Sorted(maps.Keys(fields)), func(name string) string { return record.Field(name) + " to " + record.Value(name, fields[name]) })
	return wording.Visible("Would " + write.Op + " " + plain.One(view, write.Object) +
		when(write.Flow != "", ", through the flow "+plain.Item(view, metadata.TypeFlow, write.Flow)) + prefixed(", setting ", values) + ".")
}
