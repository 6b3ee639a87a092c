package flow

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// UpgradeRuns is the upgrade step that replaces the records in waiting runs with rows. Store format 1 kept
// copies of records, keyed by field name, with nothing to tell them from other values.
func UpgradeRuns(tx store.Writer, live *catalog.Catalog, from []byte) (next []byte, err error) {
	return store.Batch(tx, states.Key(), from, func(key, raw []byte) error {
		var saved savedRun
		if err := json.Unmarshal(raw, &saved); err != nil {
			return err
		}
		e, err := findEntry(tx, string(splitKey(key[len(states):])[0]))
		if e == nil {
			return err
		}
		u := upgrade{
			segment: new(Service).newSegment(records.NewSession(tx, live, live, records.Actor{}, time.Now())),
			known:   map[string]*row{}, lists: map[string][]any{},
		}
		if err := u.convert(&saved, e); err != nil {
			return err
		}
		raw, err = json.Marshal(saved, jsontext.AllowInvalidUTF8(true))
		tx.Put(key, raw)
		return err
	})
}

// upgrade converts one run.
type upgrade struct {
	*segment
	// known has the row for each copy that is known to be a record, by its JSON.
	known map[string]*row
	// lists are the stored lists, by their placeholders.
	lists map[string][]any
}

func (u *upgrade) convert(saved *savedRun, e *entry) error {
	for id := range saved.Legend.Sizes {
		list, err := store.GetJSON[value.JSON](u.base, longLists.Key(id))
		if err != nil {
			return err
		}
		u.lists[saved.Legend.Mark+id], _ = cmp.Or(list, new(value.JSON)).V.([]any)
		u.base.Delete(longLists.Key(id))
	}
	var parts []*value.JSON
	for i := range saved.Frames {
		f := &saved.Frames[i]
		parts = append(parts, &f.Items, &f.Results, &f.Pages)
		if c := f.Call; c != nil {
			if err := u.findRecords(c, i == 0, e); err != nil {
				return err
			}
			parts = append(parts, &c.Record, &c.Previous, &c.Original, &c.Vars, &c.Inputs)
		}
	}
	for placeholder, list := range u.lists {
		u.lists[placeholder], _ = replaceIn(list, u.rowFor).([]any)
	}
	p := newPacker(u.segment)
	for _, part := range parts {
		*part = p.pack(u.withRows(part.V))
	}
	saved.Legend = p.legend
	return p.err
}

// withRows returns v with its stored lists and rows in place of placeholders and copies.
func (u *upgrade) withRows(v any) any {
	return replaceIn(v, func(v any) any {
		if list, isStored := u.lists[textOf(v)]; isStored {
			return list
		}
		return u.rowFor(v)
	})
}

func textOf(v any) string { text, _ := v.(string); return text }

func (u *upgrade) rowFor(v any) any {
	if copied, _ := v.(map[string]any); textOf(copied[metadata.ID]) != "" {
		if r := u.known[value.Text(v)]; r != nil {
			return r
		}
	}
	return nil
}

// findRecords works out which of a call's values are records, from the nodes that read or created them.
func (u *upgrade) findRecords(c *savedCall, isOutermost bool, e *entry) error {
	flow, err := c.in(u.base, u.data.Catalog)
	if err != nil || flow.plan == nil {
		return err
	}
	plan, asSystem := flow.plan, flow.plan.Def.RunsAsSystem()
	if c.Object != "" {
		about := source{table: table{c.Object, asSystem || e.Trigger != byAction}, Subject: isOutermost}
		for _, earlier := range []*value.JSON{&c.Previous, &c.Original} {
			if copied, isCopy := earlier.V.(map[string]any); isCopy {
				earlier.V = u.past(about, copied)
			}
		}
		if copied, isCopy := c.Record.V.(map[string]any); isCopy && c.Original.V == nil {
			c.Original.V = u.past(about, copied)
		}
		if isOutermost { // a subflow has its caller's record, or an item of its list
			err = u.learn(about, []any{c.Record.V}, true)
		}
	}
	vars, _ := c.Vars.V.(map[string]any)
	for node := range plan.Nodes() {
		from := source{table: table{System: asSystem}}
		var output string
		switch step := node.Step.(type) {
		case *flowplan.GetRecord:
			from.Object, output = step.Object, step.Output
			for _, name := range step.Fields {
				from.Chosen = append(from.Chosen, namingIn(u.data.Catalog, step.Object).id(name))
			}
		case *flowplan.CreateRecord:
			from.Object, output = step.Object, step.Output
		default:
			continue
		}
		outputs, _ := vars[node.Outputs].(map[string]any)
		for _, v := range []any{vars[output], outputs["record"], outputs["records"]} {
			list, isList := v.([]any)
			if stored, isStored := u.lists[textOf(v)]; isStored {
				list, isList = stored, true
			} else if !isList {
				list = []any{v}
			}
			// A loop skips a record that is gone, unless the run may have deleted it itself.
			err = cmp.Or(err, u.learn(from, list, !isList || slices.Contains(plan.Facts.Deletes, from.Object)))
		}
	}
	return err
}

// learn adds a row to u.known for each value that is a record of the source. If keepsGone is set, a record
// that no longer exists keeps its copied values.
func (u *upgrade) learn(from source, values []any, keepsGone bool) error {
	live := namingIn(u.data.Catalog, from.Object)
	values = slices.DeleteFunc(slices.Clone(values), func(v any) bool { return !from.couldGive(v, live) || u.rowFor(v) != nil })
	for chunk := range slices.Chunk(values, idsPage) {
		ids := make([]string, len(chunk))
		for i, v := range chunk {
			ids[i] = textOf(v.(map[string]any)[metadata.ID])
		}
		found, err := u.fetch(u.base, table{from.Object, true}, ids)
		if err != nil {
			return err
		}
		for i, v := range chunk {
			text := value.Text(v)
			if u.known[text] = (&row{source: &from, id: ids[i], size: len(text)}); found[i] == nil && keepsGone {
				u.known[text] = u.past(from, v.(map[string]any))
			}
		}
	}
	return nil
}

// couldGive reports whether v has the shape of the source's records. The flow may have given the variable another value.
func (s *source) couldGive(v any, live *naming) bool {
	copied, _ := v.(map[string]any)
	if s.Chosen == nil {
		_, isStamped := copied[metadata.CreatedAt]
		return isStamped && textOf(copied[metadata.ID]) != ""
	}
	for name := range copied {
		if name != metadata.ID && !slices.Contains(s.Chosen, live.id(name)) {
			return false
		}
	}
	return textOf(copied[metadata.ID]) != ""
}

func (u *upgrade) past(from source, copied map[string]any) *row {
	from.Past, from.Subject = true, false
	return &row{
		source: &from, id: textOf(copied[metadata.ID]), size: len(value.Text(copied)),
		read: snapshot{values: namingIn(u.data.Catalog, from.Object).byID(maps.All(copied))},
	}
}
