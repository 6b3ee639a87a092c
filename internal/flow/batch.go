package flow

import (
	"slices"
	"strconv"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/store"
)

// idsPage is how many of a batch's remaining ids are stored under one key and rechecked in one query.
const idsPage = 500

// batch is the progress of an update or delete of many records. A record is changed once if it matched the
// filter when the node began, and still matches when the batch reaches it.
type batch struct {
	Where *filter.Stored `json:"where,omitzero"`
	// Pages is the number of stored pages of ids. Page and Offset locate the next id.
	Pages   int `json:"pages"`
	Page    int `json:"page,omitzero"`
	Offset  int `json:"offset,omitzero"`
	Changed int `json:"changed,omitzero"`
}

func pageKey(g *segment, page int) []byte { return aside.Key(g.id(), "ids", strconv.Itoa(page)) }

// changeEach updates the selected records with f.values, or deletes them. Naming one record that does not exist is a failure.
func changeEach(g *segment, f *frame, step *flowplan.Selection) error {
	where, err := g.bind(step.Object, step.Filter)
	if err != nil {
		return err
	}
	data, err := g.session(f.call, step.Object)
	if err != nil {
		return err
	}
	if id := onlyID(where); id != "" && !step.Multi {
		if err := expectLoopChanges(g, data, step.Object, id); err != nil {
			return err
		}
		if err := f.changeOne(data, id); err != nil {
			return asFailure(err)
		}
		return completeChange(g, f, 1)
	}
	var ids []string
	err = data.Scan(step.Object, where, func(record *records.Record) bool {
		ids = append(ids, record.ID())
		return true
	})
	if err != nil {
		return asFailure(err)
	}
	f.began = g.work
	done, changed, err := changeSome(g, f, data, step.Object, ids, nil)
	if err != nil {
		return err
	} else if done == len(ids) {
		return completeChange(g, f, changed)
	}
	f.batch, g.HasAside = &batch{Where: where.Store(namingIn(g.data.Catalog, step.Object).id), Changed: changed}, true
	for page := range slices.Chunk(ids[done:], idsPage) {
		if err := store.PutJSON(g.tx(), pageKey(g, f.batch.Pages), page); err != nil {
			return err
		}
		f.batch.Pages++
	}
	return g.yield()
}

// changeRest goes on with a batch in a later segment.
func changeRest(g *segment, f *frame, object string) error {
	b := f.batch
	data, err := g.session(f.call, object)
	if err != nil {
		return err
	}
	where, err := b.Where.Restore(namingIn(g.data.Catalog, object).name)
	if err != nil {
		return fatal("the node cannot go on: %v", err)
	}
	for ; b.Page < b.Pages; b.Page, b.Offset = b.Page+1, 0 {
		page, err := store.GetJSON[[]string](g.tx(), pageKey(g, b.Page))
		if err != nil {
			return err
		}
		ids := (*page)[b.Offset:]
		matching, err := stillMatching(data, object, where, ids)
		if err != nil {
			return asFailure(err)
		}
		done, changed, err := changeSome(g, f, data, object, ids, matching)
		if err != nil {
			return err
		}
		if b.Offset, b.Changed = b.Offset+done, b.Changed+changed; done < len(ids) {
			return g.yield()
		}
		g.tx().Delete(pageKey(g, b.Page))
	}
	return completeChange(g, f, b.Changed)
}

// changeSome changes records until the node must yield. It returns how many ids it handled, and how many
// records it changed. If matching is not nil, it skips the ids that are not in it.
func changeSome(g *segment, f *frame, data *records.Session, object string, ids []string, matching map[string]bool) (done, changed int, err error) {
	for ; done < len(ids); done++ {
		if done > 0 && g.hasHadTurn(f) {
			break
		}
		if err := g.checkWork(); err != nil {
			return 0, 0, err
		}
		if done%readAhead == 0 {
			if err := data.ReadAhead(object, ids[done:min(done+readAhead, len(ids))]); err != nil {
				return 0, 0, err
			}
		}
		if matching != nil && !matching[ids[done]] {
			continue
		}
		// An earlier change of this node may have deleted the record, by a cascade or a trigger.
		if err := f.changeOne(data, ids[done]); err == nil {
			changed++
		} else if problem.CodeOf(err) != problem.NotFound {
			return 0, 0, asFailure(err)
		}
	}
	return done, changed, nil
}

// expectLoopChanges reads ahead for a loop that changes its current record, as it is likely to change the next ones too.
func expectLoopChanges(g *segment, data *records.Session, object, id string) error {
	if slices.Contains(g.expected, id) {
		return nil
	}
	for _, f := range g.frames {
		if f.index >= len(f.items) {
			continue
		}
		if r, isRow := f.items[f.index].(*row); isRow && r.id == id && r.Object == object {
			_, g.expected = r.ahead()
			return data.ReadAhead(object, g.expected)
		}
	}
	return nil
}

func (f *frame) changeOne(data *records.Session, id string) (err error) {
	switch step := f.node.Step.(type) {
	case *flowplan.UpdateRecord:
		_, err = data.Update(step.Object, id, f.values)
	case *flowplan.DeleteRecord:
		err = data.Delete(step.Object, id)
	}
	return err
}

func completeChange(g *segment, f *frame, changed int) error {
	f.output("result", value.Int(changed))
	return g.complete(f)
}
