package records

import (
	"cmp"
	"errors"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// PastWrite is a write from the history, as two versions of a record. One of them may be nil.
type PastWrite struct {
	Object, ID    string
	Before, After codec.Record
}

// Rewind takes back a write, with its index entries and its share in summaries. earlier turns the record
// into what it was before. No rule or flow sees that, so it belongs in an overlay.
func (s *Session) Rewind(object, id string, earlier func(codec.Record) codec.Record) (PastWrite, error) {
	h, err := s.open(object)
	if err != nil {
		return PastWrite{}, err
	}
	row, err := h.stored(id)
	if err != nil {
		return PastWrite{}, err
	}
	w := PastWrite{object, id, earlier(row.Data), row.Data}
	h.table.Write(s.Tx, id, w.After, w.Before)
	// The summaries' own values have entries of their own in the history.
	return w, h.outdate(id, w.After, w.Before, staleSummaries{})
}

// ForReplay returns a session in which flows and rules act as they would if schema were live. It
// shows them nothing that reader may not read, and no observer hears of its writes.
func (s *Session) ForReplay(tx store.Writer, schema *catalog.Catalog, user, reader *auth.Principal) *Session {
	replay := s.As(Actor{User: user, System: true, Reader: reader})
	replay.Tx, replay.Catalog, replay.grants, replay.Observer = tx, schema, schema, Observers{}
	return replay
}

// Objection is why a write is refused. Both lists are empty if a flow refused it.
type Objection struct {
	// Rules names the validation rules that it breaks, and Fields the fields whose own requirements it fails.
	Rules, Fields []string
}

// Replay makes a past write again, through the rules and flows of the session's catalog. It returns nil if
// that succeeds. The writer's rights are not judged, since they may have been others at the time.
func (s *Session) Replay(w PastWrite) (*Objection, error) {
	h, err := s.open(w.Object)
	if err != nil {
		return nil, failureIn(err) // an object that is gone refuses nothing
	}
	var p *pending
	if w.After == nil {
		err = s.Delete(w.Object, w.ID)
	} else if p, err = h.beginReplay(w); err == nil {
		_, err = p.save(nil)
	}
	refusal, refused := errors.AsType[*problem.Refusal](err)
	if !refused || isFailure(err) {
		return nil, err
	}
	objection := new(Objection)
	if p == nil {
		return objection, nil
	}
	for _, found := range refusal.Problems {
		rule, isRule := p.brokenRules[found.Message]
		switch name := string(found.Path); {
		case isRule:
			objection.Rules = append(objection.Rules, rule)
		case len(p.problems) > 0 && h.byName[name] != nil && !slices.Contains(objection.Fields, name):
			objection.Fields = append(objection.Fields, name)
		}
	}
	return objection, nil
}

// beginReplay gives the values as they were stored, since a secret cannot be given again in any other way.
func (h *handle) beginReplay(w PastWrite) (*pending, error) {
	before, after := h.converted(w.ID, w.Before), h.converted(w.ID, w.After)
	p, err := h.begin(w.ID, before)
	if err != nil {
		return nil, err
	}
	p.brokenRules = map[string]string{}
	for _, f := range h.fields {
		v := after.Get(f.slot)
		if f.isID() || f.Formula != nil || f.IsSystem() && f.IsServerSet() || codec.Equal(before.Get(f.slot), v) {
			continue
		}
		p.set(f.slot, v)
		if f.IsServerSet() || v.IsSealed() || !h.limits[f.index].Plain() {
			continue
		}
		p.given = append(p.given, assignment{field: f})
		if _, err := f.NormalizeIn(v.Decode(), h.now.Location()); err != nil {
			p.blame(f, "%s", problem.WordsOf(err))
		}
	}
	return p, cmp.Or(h.failure, p.full.failure)
}

// isReplay reports whether the values come from the history, so that their secrets are not the caller's own.
func (p *pending) isReplay() bool { return p.brokenRules != nil }

// converted adds to a record the values that the drafts' conversions would give it.
func (h *handle) converted(id string, data codec.Record) codec.Record {
	if data == nil || h.previews == nil {
		return data
	}
	record, edited := h.record(query.NewRow(id, data)), codec.Edit(data, len(h.previews))
	for f := range h.previews {
		edited.Set(f.slot, record.value(f))
	}
	return edited.Record()
}
