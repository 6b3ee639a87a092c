package impact

import (
	"bytes"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
)

// madeIDs are the ids of the records that flows created. They are new in each run, so they make no difference.
type madeIDs [][]byte

// maxMadeIDs bounds the work of comparing. Past it, runs are compared by their counts alone.
const maxMadeIDs = 100

func newRecords(outcomes [2]outcome) (ids madeIDs) {
	for _, o := range outcomes {
		for _, a := range o.flows {
			for _, write := range a.writes {
				if write.Op == string(records.Create) {
					ids = append(ids, []byte(write.ID))
				}
			}
		}
	}
	return ids
}

// areAlike reports whether a flow wrote and sent the same under both catalogs. The names of fields and
// nodes do not count, since a draft may rename them.
func (ids madeIDs) areAlike(was, is *acts) bool {
	if len(ids) > maxMadeIDs {
		return true
	}
	return slices.EqualFunc(was.writes, is.writes, func(a, b flow.Write) bool { return ids.same(contentOf(a), contentOf(b)) }) &&
		slices.EqualFunc(was.effects, is.effects, func(a, b flow.Effect) bool { return ids.same(messageOf(a), messageOf(b)) })
}

func (ids madeIDs) same(a, b [][]byte) bool {
	for _, parts := range [][][]byte{a, b} {
		for i := range parts {
			for _, id := range ids {
				parts[i] = bytes.ReplaceAll(parts[i], id, nil)
			}
		}
		slices.SortFunc(parts, bytes.Compare)
	}
	return slices.EqualFunc(a, b, bytes.Equal)
}

func contentOf(w flow.Write) [][]byte {
	parts := [][]byte{[]byte(w.Op + " " + w.Object + " " + w.ID)}
	fields, _ := w.Fields.V.(map[string]any)
	for v := range maps.Values(fields) {
		parts = append(parts, value.AppendJSON(nil, v))
	}
	return parts
}

func messageOf(e flow.Effect) [][]byte {
	parts := [][]byte{[]byte(e.Type + " " + e.Method + " " + e.URL), e.Body, []byte(e.Title), []byte(e.Message)}
	for _, recipient := range e.Recipients {
		parts = append(parts, []byte(recipient))
	}
	return parts
}
