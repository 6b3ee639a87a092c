package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Former is a key under which a field's values were stored until a conversion, or its rollback, gave the field another.
type Former struct {
	Key uint32 `json:"key"`
	// Next is the key that took over, which may be a former one by now. It is the lower of the two after a rollback.
	Next uint32 `json:"next"`
	// Field is the field's definition at the time, by which the values under Key are read.
	Field  jsontext.Value  `json:"field"`
	Merges metadata.Merges `json:"merges,omitzero"`
	// Time is when the release began. It is zero in a draft.
	Time time.Time `json:"time,omitzero"`
}

// FieldUnder returns the definition by which the values under a present or former key are read, or nil if there is none.
func (o *Object) FieldUnder(key uint32) *metadata.Field {
	former := o.FormerKey(key)
	if former == nil {
		return o.Def.Field(o.NameOf(key))
	}
	type under uint32
	return Memo(o.Entry, under(key), func() *metadata.Field {
		name := cmp.Or(gjson.GetBytes(former.Field, "name").Str, "former")
		alone := Item{Key: o.Entry.Key, Raw: fmt.Appendf(nil, `{"fields":{%q:%s}}`, name, former.Field)}
		return alone.Definition().(*metadata.Object).Field(name)
	})
}

func definitionOfField(object Item, name string) jsontext.Value {
	return jsontext.Value(gjson.GetBytes(object.Raw, "fields."+gjson.Escape(name)).Raw)
}

// FormerKey returns what is known of a key that another has replaced, or nil.
func (l *Layout) FormerKey(key uint32) *Former {
	if i := slices.IndexFunc(l.Former, func(f Former) bool { return f.Key == key }); i >= 0 {
		return &l.Former[i]
	}
	return nil
}

// Current returns the key that has taken over from key, directly or not. That is key itself if none has.
func (l *Layout) Current(key uint32) uint32 {
	for former := l.FormerKey(key); former != nil; former = l.FormerKey(key) {
		key = former.Next
	}
	return key
}

// Family returns all the keys that a field has had, in order. The first identifies it in every catalog.
func (l *Layout) Family(key uint32) []uint32 {
	keys := []uint32{l.Current(key)}
	for _, former := range l.Former {
		if l.Current(former.Key) == keys[0] {
			keys = append(keys, former.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

// FirstKey returns the key with which a field began.
func (l *Layout) FirstKey(key uint32) uint32 {
	if l.Former == nil {
		return key
	}
	return l.Family(key)[0]
}

// NameOf returns the name of the field that has or had a key, or "" if it has been removed.
func (l *Layout) NameOf(key uint32) string {
	key = l.Current(key)
	for name, its := range l.Keys {
		if its == key {
			return name
		}
	}
	return ""
}

// Date sets the time of the conversions that a draft's layout adds.
func (l *Layout) Date(now time.Time) {
	for i := range l.Former {
		if l.Former[i].Time.IsZero() {
			l.Former[i].Time = now.UTC().Truncate(time.Millisecond)
		}
	}
}

// TakeBack adds to a layout that a rollback restores the keys of the live object that it gives up, so that what was
// written under them can still be read.
func (l *Layout) TakeBack(live Item) {
	isKnown := func(key uint32) bool { return l.FormerKey(key) != nil || l.NameOf(key) != "" }
	var added []Former
	for _, former := range live.Layout.Former {
		if !isKnown(former.Key) {
			added = append(added, former)
		}
	}
	for _, restored := range l.Keys {
		if key := live.Layout.Current(restored); !isKnown(key) && live.Layout.NameOf(key) != "" {
			added = append(added, Former{Key: key, Next: restored, Field: definitionOfField(live, live.Layout.NameOf(key))})
		}
	}
	slices.SortFunc(added, func(a, b Former) int { return int(a.Key) - int(b.Key) })
	l.Former = append(l.Former, added...)
}

// giveNewKeys moves each field whose stored values the release must write anew to a key of its own.
func (l *Layout) giveNewKeys(old Item, before, after *metadata.Object) {
	names := make(map[uint32]string, len(old.Layout.Keys))
	for name, key := range old.Layout.Keys {
		names[key] = name
	}
	for name, field := range after.Fields.All() {
		key := l.Keys[name]
		if was, _ := before.Fields.Get(names[key]); was != nil && field.Type != "" && field.ConvertsFrom(was) {
			l.LastKey++
			l.Keys[name] = l.LastKey
			l.Former = append(l.Former, Former{Key: key, Next: l.LastKey, Field: definitionOfField(old, was.Name), Merges: field.MergesSince(was)})
		}
	}
}
