package records

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// amend makes a change that results from a change to another record, such as refreshing a summary. It runs
// no before-trigger, and does nothing if the record is missing or unchanged. It adds the summaries that it
// outdates to stale. w names the record and the reason. h must have the system's rights.
func (h *handle) amend(w *Write, stale staleSummaries, edit func(*codec.Builder)) ([]*Change, error) {
	row, err := h.get(w.ID)
	if row.Data == nil {
		return nil, err
	}
	p := &pending{handle: h, full: h, id: w.ID, before: row.Data, next: codec.Edit(row.Data, 1)}
	if edit(&p.next); slices.Equal(p.data(), row.Data) {
		return nil, nil
	}
	if !h.session.settingUp {
		if !h.session.waivesRules {
			if err := p.checkNewlyBroken(); err != nil {
				return nil, err
			}
		}
		p.set(codec.UpdatedAt, codec.Instant(h.now))
	}
	w.Before, w.After = row.Data, p.data()
	return h.put(w, stale)
}

// checkNewlyBroken refuses an amendment that breaks a rule which the record met before. It ignores rules
// that were already broken or cannot be evaluated, because the other record's change is not to blame for
// those. For an undo, which alone gives it fields, it also ignores state machines.
func (p *pending) checkNewlyBroken() error {
	if len(p.rules) == 0 {
		return nil
	}
	env := p.env(p.data())
	for _, rule := range p.rules {
		if !rule.AppliesTo(metadata.Update) || !rule.Refuses() {
			continue
		}
		broken, failure := p.broken(rule, metadata.Update, env)
		if broken == nil || failure != nil || !broken.Refuses() || broken.Type == metadata.RuleStateMachine && p.given != nil {
			continue
		}
		unchanged := &pending{handle: p.handle, full: p.full, id: p.id, before: p.before, next: codec.Edit(p.before, 0)}
		if already, _ := unchanged.broken(rule, metadata.Update, unchanged.env(p.before)); already != broken {
			p.problems.Add(problem.Invalid, "", "%s (%s the %s record that this would change)", p.messageOf(broken), problem.Either("rule "+broken.Name+" of", "a rule of"), p.term())
		}
	}
	return cmp.Or(p.failure, p.problems.Err())
}
