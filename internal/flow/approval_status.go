package flow

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// This file keeps an approval's status field up to date, even when a run ends without a decision.

// pendingField is a status field that a run has set to pending, and that no decision has replaced yet.
type pendingField struct {
	Object   string  `json:"object"`
	RecordID string  `json:"recordId"`
	Field    fieldID `json:"field"`
	// Before is the value that the field had before it was set to pending.
	Before string `json:"before,omitzero"`
}

func (p pendingField) key(runID ...string) []byte {
	return pendingFields.Key(append([]string{p.RecordID, p.Field}, runID...)...)
}

// setStatus writes the status field of the frame's approval, if that has one.
func setStatus(g *segment, f *frame, step *flowplan.Approval, status string) (err error) {
	if step.StatusField == "" {
		return nil
	}
	name := f.names.live(g.data.Catalog, f.object, step.StatusField)
	p := pendingField{Object: f.object, RecordID: f.id, Field: namingIn(g.data.Catalog, f.object).id(name)}
	if p.Before, err = readStatus(g, f.call, p); err != nil {
		return err
	}
	if err := writeStatus(g, f.call, p, status); err != nil || g.dry != nil {
		return err
	}
	at := slices.IndexFunc(g.Pending, func(other pendingField) bool { return other.RecordID == p.RecordID && other.Field == p.Field })
	if status == approval.Pending {
		if g.tx().Put(p.key(g.id()), nil); at < 0 {
			g.Pending = append(g.Pending, p)
		}
	} else if at >= 0 {
		g.tx().Delete(p.key(g.id()))
		g.Pending = slices.Delete(g.Pending, at, at+1)
	}
	return nil
}

// readStatus returns the field's value, or "" if it is empty or the field or record no longer exists.
func readStatus(g *segment, c *call, p pendingField) (string, error) {
	name := namingIn(g.data.Catalog, p.Object).name(p.Field)
	if name == "" {
		return "", nil
	}
	record, err := g.system(c, p.Object).Get(p.Object, p.RecordID)
	if err != nil {
		return "", unlessNotFound(err)
	}
	status, _ := record.Field(name)
	text, _ := status.(string)
	return text, nil
}

func writeStatus(g *segment, c *call, p pendingField, status any) error {
	g.mirroring = true
	_, err := g.system(c, p.Object).Update(p.Object, p.RecordID, map[string]any{namingIn(g.data.Catalog, p.Object).name(p.Field): status})
	g.mirroring = false
	return unlessNotFound(err)
}

// fallbacks returns the values to which the field may be reset, best first. It is never approved again. It becomes
// rejected only if it takes nothing else, because flows would mistake that for a decision.
func (p pendingField) fallbacks(field *metadata.Field) []any {
	approved, rejected := approval.StatusAfter(flowplan.Approve), approval.StatusAfter(flowplan.Reject)
	statuses := []any{p.Before, nil}
	if p.Before == rejected {
		statuses = []any{nil, rejected}
	}
	if initial := gjson.ParseBytes(field.DefaultValue); initial.Type == gjson.String {
		statuses = append(statuses, initial.Str)
	}
	for _, option := range field.Options {
		if option.Default {
			statuses = append(statuses, option.Value)
		}
	}
	statuses = append(statuses, approval.StatusAfter(approval.Withdraw), "cancelled", "draft", rejected)
	return slices.DeleteFunc(statuses, func(status any) bool { return status == "" || status == approval.Pending || status == approved })
}

// takeBackPending resets the status fields that an ended run has left pending.
func (s *Service) takeBackPending(data *records.Session, e *entry, fields []pendingField) error {
	for _, p := range fields {
		data.Tx.Delete(p.key(e.ID))
		shared := false // another run may still ask for a decision on the same field
		if err := data.Tx.Scan(store.Prefix(p.key()), func(_, _ []byte) bool { shared = true; return false }); err != nil {
			return err
		} else if shared {
			continue
		}
		g := s.newSegment(data)
		g.entry = entry{ID: e.ID, Flow: e.Flow, RecordID: e.RecordID}
		if err := g.actFor(e.UserID); err != nil {
			return err
		}
		if err := resetStatus(g, p); err != nil {
			return err
		}
	}
	return nil
}

// resetStatus writes the first fallback that the app's rules accept. If they refuse all of them, it leaves
// the field alone, because a rule must not keep a run from ending.
func resetStatus(g *segment, p pendingField) error {
	name := namingIn(g.data.Catalog, p.Object).name(p.Field)
	if name == "" {
		return nil
	}
	for _, status := range p.fallbacks(g.data.Catalog.Objects().Object(p.Object).Field(name)) {
		g.guard(0)
		now, err := readStatus(g, nil, p)
		if now == approval.Pending {
			err = writeStatus(g, nil, p, status)
		}
		if _, refused := errors.AsType[*failure](err); !refused {
			g.release(0)
			return err
		}
		g.undo(0)
	}
	return nil
}

// pendingOf returns a waiting run's pending fields. A run saved in store format 1 has no such list, so its
// field is taken from the approval node at which it waits.
func pendingOf(data *records.Session, run *parked) ([]pendingField, error) {
	if len(run.saved.Progress.Pending) > 0 || run.entry.WaitingFor != forApproval {
		return run.saved.Progress.Pending, nil
	}
	var c *savedCall
	var node string
	for _, frame := range run.saved.Frames {
		c, node = cmp.Or(frame.Call, c), frame.Node
	}
	flow, err := c.in(data.Tx, data.Catalog)
	if err != nil || flow.plan == nil || flow.plan.Node(node) == nil {
		return nil, err
	}
	step, _ := flow.plan.Node(node).Step.(*flowplan.Approval)
	if step == nil || step.StatusField == "" {
		return nil, nil
	}
	name := flow.names.live(data.Catalog, c.Object, step.StatusField)
	return []pendingField{{Object: c.Object, RecordID: c.RecordID, Field: namingIn(data.Catalog, c.Object).id(name)}}, nil
}
