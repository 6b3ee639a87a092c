package records

import (
	"fmt"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// checkReference refuses a new link to a record that by's actor cannot read. A hidden record gives the
// same answer as a missing one.
func (p *pending) checkReference(by *handle, f *field, v codec.Value) error {
	if f.slot == codec.Owner && !p.mayOwn(by, v) {
		p.problems.Add(problem.Forbidden, problem.Path(f.Name), "you may not choose the owner of %s; leave it out, or ask an admin%s", p.recordsTerm(), problem.ForAgents(" for allowTransfer"))
		return nil
	}
	if f.Target() == "" || v == nil {
		return nil
	}
	target, err := by.session.open(f.Target())
	if err != nil {
		return err
	}
	for _, id := range p.added(f, v) {
		row, err := target.get(id)
		if err != nil {
			return err
		}
		if row.Data == nil {
			p.blame(f, "%s", problem.Either(
				fmt.Sprintf("%s has no record with the id %s that you may see; find the id with query_records on %[1]s", target.name, problem.Quote(id)),
				"this "+target.term().Person+" has been deleted, or you may not see it; choose another"))
			return nil
		}
	}
	if f.Target() == p.name && p.before != nil && (f.Type == metadata.FieldTree || f.Type == metadata.FieldMasterDetail) {
		return p.checkNoCycle(f, v)
	}
	return nil
}

// mayOwn reports whether by may leave the record with this owner.
func (p *pending) mayOwn(by *handle, owner codec.Value) bool {
	if p.before == nil {
		return by.granted.Transfer || owner == nil || codec.Equal(owner, p.next.Get(codec.CreatedBy))
	}
	return by.granted.Transfer || codec.Equal(owner, p.before.Get(codec.Owner))
}

func (p *pending) checkNoCycle(f *field, parent codec.Value) error {
	for seen := map[string]bool{}; parent != nil && !seen[string(parent)]; {
		if string(parent.Bytes()) == p.id {
			p.blame(f, "the record would be its own ancestor; choose a parent outside its branch")
			return nil
		}
		seen[string(parent)] = true
		row, err := p.stored(string(parent.Bytes()))
		if err != nil {
			return err
		}
		parent = row.Data.Get(f.slot)
	}
	return nil
}
