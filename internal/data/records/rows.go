package records

import (
	"cmp"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// rule returns a row rule as a condition. The rule names live fields, which have the same slots in a
// draft. It reads as the system, so that the row rules of objects behind its lookups do not apply as well.
func (h *handle) rule(rows *filter.Filter, how lookupTest) (query.Cond, error) {
	switch {
	case rows.IsAll():
		return query.Cond{}, nil
	case rows.IsNone():
		return query.None(), nil
	}
	live := *h.session
	live.Catalog, live.Actor = cmp.Or(live.grants, live.Live), Actor{User: live.Actor.User, System: true}
	unlimited, err := h.openBehind(live.open, h.name)
	if err != nil {
		return query.None(), err
	}
	return lowering{handle: unlimited, lookups: how}.bindAndLower(rows)
}

// readable selects the records that the actor may read.
func (h *handle) readable(how lookupTest) (query.Cond, error) {
	own, err := h.rule(h.granted.ReadRows, how)
	if h.reader == nil || err != nil {
		return own, err
	}
	// A dry run also sees the records that it has made itself, and its reader's account.
	reader, stored := h.session.Actor.Reader, query.None()
	if reader.Scopes.Has(auth.DataRead) {
		if stored, err = h.rule(h.reader.granted.ReadRows, how); err != nil || stored.IsAll() {
			return own, err
		}
	}
	var tried []codec.Value
	if h.isUsers() {
		tried = append(tried, codec.Text(reader.User.ID))
	}
	prefix := h.key(triedSpace)
	err = h.session.Tx.Scan(store.Prefix(prefix), func(key, _ []byte) bool {
		tried = append(tried, codec.Text(key[len(prefix):len(key)-1]))
		return true
	})
	return query.And(own, query.Or(stored, query.In(query.ID, tried...))), err
}

// rowsTo is the row rule of an update or a delete.
func (h *handle) rowsTo(op Op) *filter.Filter {
	if op == Delete {
		return h.granted.DeleteRows
	}
	return h.granted.EditRows
}

func (h *handle) mayRead(row query.Row) (bool, error) {
	readable, err := h.readable(rowByRow)
	if err != nil {
		return false, err
	}
	return h.matches(row, readable)
}

func (h *handle) passes(row query.Row, rule *filter.Filter) (bool, error) {
	cond, err := h.rule(rule, rowByRow)
	if err != nil {
		return false, err
	}
	return h.matches(row, cond)
}

func (h *handle) matches(row query.Row, cond query.Cond) (bool, error) {
	matches := cond.IsAll() || cond.Matcher()(row)
	return matches, h.failure
}

// checkRowRules tests the record as it would be written.
func (p *pending) checkRowRules() error {
	rule := p.granted.CreateCheck
	if p.before != nil {
		rule = p.granted.EditCheck
	}
	p.session.unsaved = p
	allowed, err := p.passes(p.row(), rule)
	if p.session.unsaved = nil; err != nil || allowed {
		return err
	}
	p.checkRequired() // a missing master fails the rule too
	return cmp.Or(p.refusal(), problem.Refuse(problem.Forbidden, "",
		"your permissions do not allow a %s record with these values, or under this parent; change them, or ask an admin", p.term()))
}
