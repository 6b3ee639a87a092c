package tools

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
)

// fit returns an answer within shape.MaxAnswerBytes. Services page what they can, and this catches the rest, such as a
// flow's large output. Refusing would be wrong, since the call may have changed something. The member $cut says what is missing.
func fit(answer jsontext.Value) jsontext.Value {
	if len(answer) <= shape.MaxAnswerBytes {
		return answer
	}
	const roomForNotes = 4 << 10
	var c cutter
	kept := c.value(gjson.ParseBytes(answer), shape.MaxAnswerBytes-roomForNotes, "")
	if kept = kept[:len(kept)-1]; len(kept) > 1 {
		kept = append(kept, ',')
	}
	return append(value.AppendJSON(append(kept, `"$cut":`...), c.notes), '}')
}

// cutter shortens lists and drops members. It never shortens a text, which a client could mistake for the whole.
type cutter struct{ notes []any }

func (c *cutter) note(at problem.Path, format string, args ...any) {
	if len(c.notes) < 5 {
		c.notes = append(c.notes, problem.New(problem.TooLarge, problem.Path(problem.Shorten(string(at), 100)), format, args...).String())
	}
}

// value returns v in at most room bytes, or nil if none of it fits.
func (c *cutter) value(v gjson.Result, room int, at problem.Path) []byte {
	const leastUseful = 256
	switch {
	case len(v.Raw) <= room:
		return []byte(v.Raw)
	case room >= leastUseful && v.IsArray():
		return c.array(v.Array(), room, at)
	case room >= leastUseful && v.IsObject():
		return c.object(v, room, at)
	}
	c.note(at, "left out, since its %d bytes do not fit in an answer", len(v.Raw))
	return nil
}

func (c *cutter) array(elements []gjson.Result, room int, at problem.Path) []byte {
	kept, n := append([]byte("["), c.value(elements[0], room-len("[]"), at.Index(0))...), 1
	if len(kept) == 1 {
		return nil
	}
	for ; n < len(elements) && len(kept)+len(elements[n].Raw)+len(",]") <= room; n++ {
		kept = append(append(kept, ','), elements[n].Raw...)
	}
	if n < len(elements) {
		c.note(at, "only the first %d of %d fit in an answer", n, len(elements))
	}
	return append(kept, ']')
}

// object keeps the small members whole, and shares the remaining room among the large ones.
func (c *cutter) object(v gjson.Result, room int, at problem.Path) []byte {
	var members [][2]gjson.Result
	for key, member := range v.ForEach {
		members = append(members, [2]gjson.Result{key, member})
	}
	slices.SortStableFunc(members, func(a, b [2]gjson.Result) int { return cmp.Compare(len(a[1].Raw), len(b[1].Raw)) })
	var kept []byte
	for i, m := range members {
		share := room - len(kept) - len(m[0].Raw) - len(",:}")
		if len(m[1].Raw) > 1<<10 {
			share /= len(members) - i
		}
		if part := c.value(m[1], share, at.Key(m[0].Str)); part != nil {
			kept = fmt.Appendf(kept, ",%s:%s", m[0].Raw, part)
		}
	}
	if kept == nil {
		return []byte("{}")
	}
	kept[0] = '{' // in place of the first comma
	return append(kept, '}')
}
