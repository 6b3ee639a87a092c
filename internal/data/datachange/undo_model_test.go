package datachange_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// row is a record in the model: its object, and its fields as text, by their first names.
type row struct {
	object string
	fields map[string]string
}

// world is all the records, by id.
type world map[string]row

// act is one call, with all that its flows and cascades did. The model learns that from looking at the records, not
// from their history.
type act struct {
	isUndone, isDeletion bool
	before, after        world
}

var (
	modelFields = map[string][]string{"vendor": {"name", "markup", "best"}, "item": {"name", "size", "price", "vendor"}, "note": {"name", "item"}}
	modelLinks  = map[string]string{"vendor": "best", "item": "vendor", "note": "item"}
)

// reference returns the world after the undo, by the rules of docs/undo.md.
func reference(acts []act) world {
	now, result := acts[len(acts)-1].after, world{}
	for id, r := range now {
		result[id] = row{r.object, maps.Clone(r.fields)}
	}
	last, edited, created := maps.Clone(now), map[[2]string]bool{}, map[string]bool{}
	for _, a := range slices.Backward(acts) {
		for id, was := range a.before {
			is, remains := a.after[id]
			if !remains && a.isUndone {
				result[id], last[id] = row{was.object, maps.Clone(was.fields)}, was
			}
			for field, v := range is.fields {
				switch key := [2]string{id, field}; {
				case v == was.fields[field]:
				case !a.isUndone:
					edited[key] = edited[key] || !a.isDeletion
				case !edited[key] && result[id].fields != nil && result[id].fields[field] == v:
					result[id].fields[field] = was.fields[field]
				}
			}
		}
		for id, is := range a.after {
			if _, existed := a.before[id]; !existed && a.isUndone {
				created[id] = !slices.ContainsFunc(modelFields[is.object], func(field string) bool { return edited[[2]string{id, field}] })
			}
		}
	}
	// A link cannot go back to a record that someone else has deleted, and a note cannot return without its item.
	for _, object := range []string{"note", "item", "vendor"} {
		for id, r := range result {
			link := modelLinks[object]
			if _, exists := result[r.fields[link]]; r.object != object || exists || r.fields[link] == "" {
				continue
			}
			if r.fields[link] = now[id].fields[link]; object == "note" && r.fields[link] == "" {
				delete(result, id)
			}
		}
	}
	// A created record goes, unless one that stays points to it.
	for spared := true; spared; {
		spared = false
		for id, r := range result {
			if target := r.fields[modelLinks[r.object]]; !created[id] && created[target] {
				created[target], spared = false, true
			}
		}
	}
	maps.DeleteFunc(result, func(id string, _ row) bool { return created[id] })
	return result
}

// modelRun makes random writes to a shop.
type modelRun struct {
	*shop
	random *rand.Rand
	// size is the present name of the item's field of that name.
	size        string
	isConverted bool
}

func (m *modelRun) look() world {
	all, totals := world{}, map[string]int64{}
	for _, object := range []string{"item", "note", "vendor"} {
		answer, err := m.Records.Query(m.t.Context(), m.Admin.Principal(), records.QueryInput{ObjectRef: records.ObjectRef{ObjectName: object}, Selection: records.Selection{Limit: 200}})
		m.must(err)
		for _, record := range gjson.GetBytes(answer, "records").Array() {
			id, r := record.Get("id").Str, row{object, map[string]string{}}
			for _, field := range modelFields[object] {
				r.fields[field] = record.Get(m.nameOf(field)).String()
			}
			all[id] = r
			if totals[r.fields["vendor"]] += record.Get("price").Int(); object == "vendor" && record.Get("total").Int() != totals[id] {
				m.t.Errorf("the items of %s add up to %d", record.Raw, totals[id])
			}
		}
	}
	return all
}

func (m *modelRun) nameOf(field string) string {
	if field == "size" {
		return m.size
	}
	return field
}

// pick returns the id of one of an object's records, or "".
func (m *modelRun) pick(w world, object string) string {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(w)), func(id string) bool { return w[id].object != object })
	if len(ids) == 0 {
		return ""
	}
	return ids[m.random.IntN(len(ids))]
}

// write makes one call, and reports whether it was a deletion.
func (m *modelRun) write(p *auth.Principal, w world) bool {
	object := []string{"vendor", "item", "item", "note"}[m.random.IntN(4)]
	link, target := modelLinks[object], m.pick(w, map[string]string{"vendor": "item", "item": "vendor", "note": "item"}[object])
	field := modelFields[object][m.random.IntN(len(modelFields[object]))]
	value := fmt.Sprint(1 + m.random.IntN(4))
	if field == link {
		value = fmt.Sprintf("%q", target)
	} else if field == "name" || field == "size" && !m.isConverted {
		value = fmt.Sprintf("%q", value)
	}
	switch id, kind := m.pick(w, object), m.random.IntN(10); {
	case target == "" && (object == "note" || field == link):
	case id == "" || kind < 3:
		m.createAs(p, object, `{"name": "new", %q: %q}`, link, target)
	case kind == 3:
		m.deleteAs(p, object, id)
		return true
	default:
		m.updateAs(p, object, id, `{%q: %s}`, m.nameOf(field), value)
	}
	return false
}

func TestUndoMatchesASimpleReference(t *testing.T) {
	for seed := range uint64(modelSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := &modelRun{random: rand.New(rand.NewPCG(seed, 16)), size: "size", shop: writingShop(t,
				apptest.Item(metadata.TypeFlow, "mark", onItem("mark", "after", "record.price != previous.price && record.vendor != null",
					`"type": "update_record", "config": {"objectName": "vendor", "filter": {"id": "{record.vendor}"}, "fields": {"markup": "{record.price}"}}`)),
				apptest.Item(metadata.TypeFlow, "note", onItem("note", "after", "record.name != previous.name",
					`"type": "create_record", "config": {"objectName": "note", "fields": {"name": "renamed", "item": "{record.id}"}}`)))}
			m.Patch(metadata.TypeObject, "item", `{"fields": {"size": {"type": "text"}}}`)
			m.Patch(metadata.TypeObject, "vendor", `{"fields": {"best": {"type": "lookup", "reference": "item"},
				"total": {"type": "summary", "summaryOperations": {"object": "item", "field": "price", "function": "sum", "relationshipField": "vendor"}}}}`)
			m.Publish()
			writers := []*auth.Principal{m.agent, m.agent, m.Admin.Principal(), m.Agent(m.Admin, auth.DataRead, auth.DataWrite)}
			const calls, start = 70, 20
			var acts []act
			var since string
			now := world{}
			for call := range calls {
				switch m.Advance(time.Second); call {
				case start:
					since = m.Now().Format(time.RFC3339Nano)
				case start + 15:
					m.Patch(metadata.TypeObject, "item", `{"fields": {"size": null, "width": {"type": "text", "renamedFrom": "size"}}}`)
					m.size = "width"
					m.Publish()
				case start + 30:
					m.Patch(metadata.TypeObject, "item", `{"fields": {"width": {"type": "number"}}}`)
					m.isConverted = true
					m.Publish()
				}
				p := writers[m.random.IntN(len(writers))]
				isDeletion := m.write(p, now)
				acts = append(acts, act{p == m.agent && call >= start, isDeletion, now, m.look()})
				now = acts[call].after
			}
			drafted := m.draft(undoOf(`"writer": "me", "since": %q`, since))
			m.wantApplied(drafted, drafted.Counts)
			m.wantWorld("the undo", reference(acts))
			m.apply(m.draft(undoOf(`"changeId": %q`, drafted.ID)))
			m.wantWorld("undoing the undo", now)
		})
	}
}

const modelSeeds = 8

func (m *modelRun) wantWorld(after string, want world) {
	m.t.Helper()
	got, ids := m.look(), world{}
	maps.Copy(ids, got)
	maps.Copy(ids, want)
	for id := range ids {
		if !maps.Equal(got[id].fields, want[id].fields) {
			m.t.Errorf("after %s, %s is %v, want %v", after, id, got[id], want[id])
		}
	}
}
