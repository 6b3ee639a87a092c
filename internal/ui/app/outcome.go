package app

import (
	"fmt"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// This file builds the messages that say what a request did, or would do.

// noticedWarnings is how many warnings fit in a notice, which a cookie carries.
const noticedWarnings = 3

// report redirects with a notice. If there are warnings, it appends them and shows the notice as a warning.
func report(r *page.Request, next, notice string, warnings []problem.Term) error {
	if len(warnings) == 0 {
		return r.Redirect(next, notice)
	}
	return r.Warn(next, withWarnings(notice, warnings))
}

func withWarnings(notice string, warnings []problem.Term) string {
	if len(warnings) == 0 {
		return notice
	}
	var texts []string
	for _, warning := range warnings[:min(len(warnings), noticedWarnings)] {
		texts = append(texts, problem.Shorten(warning.Person, 420))
	}
	lead := "Warning: "
	if sentence, isSentence := strings.CutSuffix(notice, "."); isSentence {
		lead = sentence + ", with a warning: "
	} else if notice != "" {
		lead = notice + " " + lead
	}
	return lead + strings.Join(texts, "; ") + "."
}

// runCounts counts the runs of one action on several records, by where each stands.
type runCounts struct {
	done, atScreen, atApproval, inBackground, skipped int
	warnings                                          []problem.Term
}

func (c *runCounts) add(outcome *action.Result) {
	switch result := outcome.Result; {
	case result.Screen != nil:
		c.atScreen++
	case result.WaitingFor == "approval":
		c.atApproval++
	case result.WaitingFor != "":
		c.inBackground++
	case result.Status == string(flow.Skipped):
		c.skipped++
	default:
		c.done++
	}
	for _, warning := range outcome.Warnings {
		if !slices.Contains(c.warnings, warning) {
			c.warnings = append(c.warnings, warning)
		}
	}
}

// String completes a sentence whose subject is the action.
func (c runCounts) String() string {
	var parts []string
	for _, part := range []struct {
		count int
		words string
	}{
		{c.done, "ran on %s"}, {c.atScreen, "waits at a screen for your answers on %s"}, {c.atApproval, "waits for approval on %s"},
		{c.inBackground, "goes on in the background for %s"}, {c.skipped, "skipped %s for which its condition does not hold"},
	} {
		if part.count > 0 {
			parts = append(parts, fmt.Sprintf(part.words, wording.Count(part.count, "record")))
		}
	}
	return joinWithAnd(parts)
}

func joinWithAnd(parts []string) string {
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}

// countOf reads like "3 Invoice lines".
func (v *pageRequest) countOf(count int, name string) string {
	def := v.data.Catalog.Objects().Object(name)
	label := def.Label.Or(words(name))
	if count != 1 {
		label = def.PluralLabel.Or(label + " records")
	}
	return fmt.Sprintf("%d %s", count, label)
}

// deletedBy names some records of an object, and those that go with them.
func (v *pageRequest) deletedBy(object string, count int, fallout *records.Fallout) string {
	var others []string
	for _, tally := range fallout.Deleted {
		others = append(others, v.countOf(tally.Count, tally.Object))
	}
	if others == nil {
		return v.countOf(count, object)
	}
	return v.countOf(count, object) + ", together with " + joinWithAnd(others)
}

// deletionWarning says what deleting some records of an object would do.
func (v *pageRequest) deletionWarning(object string, ids []string) (string, error) {
	fallout, err := v.data.Fallout(object, ids)
	if err != nil {
		return "", err
	}
	text := "This deletes " + v.deletedBy(object, len(ids), fallout) + "."
	if fallout.Partial {
		text += " Any details that you cannot see go too."
	}
	for _, tally := range fallout.Cleared {
		field := v.data.Catalog.Objects().Object(tally.Object).Field(tally.Field)
		text += fmt.Sprintf(" It clears %s on %s.", quoted(labelOf(field)), v.countOf(tally.Count, tally.Object))
	}
	return text + " Deleted records go to the trash.", nil
}
