package action

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// publishedAction finds an action by name. It prefers one embedded in object, then a standalone action,
// then one embedded in another object. object may be empty.
func publishedAction(live *catalog.Catalog, object, name string) *compile.CompiledAction {
	embeddedIn := actionIndexOf(live).embeddedIn[name]
	if !slices.Contains(embeddedIn, object) {
		if item := live.Get(metadata.Key{Type: metadata.TypeAction, Name: name}); item != nil && len(item.Errors) == 0 {
			compiled, _ := item.Compiled.(*compile.CompiledAction)
			return compiled
		}
		if len(embeddedIn) == 0 {
			return nil
		}
		object = embeddedIn[0]
	}
	if o := live.Object(object); len(o.Entry.Errors) == 0 {
		for _, compiled := range o.Compiled.Actions {
			if compiled.Name == name {
				return compiled
			}
		}
	}
	return nil
}

// actionRef names an action. Several objects may each embed one of the same name.
type actionRef struct{ name, object string }

// cursor returns a paging cursor. Cursors sort like the references, because a space sorts before every
// character of a name.
func (r actionRef) cursor() string { return r.name + " " + r.object }

// actionIndex lists all actions, standalone or embedded in objects. Its lists are sorted.
type actionIndex struct {
	all []actionRef
	// byObject has the global actions under "".
	byObject   map[string][]actionRef
	embeddedIn map[string][]string
}

func actionIndexOf(live *catalog.Catalog) *actionIndex {
	type key struct{}
	return catalog.Memo(live, key{}, func() *actionIndex {
		index := &actionIndex{byObject: map[string][]actionRef{}, embeddedIn: map[string][]string{}}
		for item := range live.Items(metadata.Key{}) { // listing the items does not decode them
			switch item.Type {
			case metadata.TypeAction:
				index.all = append(index.all, actionRef{item.Name, gjson.GetBytes(item.Raw, "objectName").Str})
			case metadata.TypeObject:
				for _, name := range gjson.GetBytes(item.Raw, "actions.#.name").Array() {
					index.all = append(index.all, actionRef{name.Str, item.Name})
					index.embeddedIn[name.Str] = append(index.embeddedIn[name.Str], item.Name)
				}
			}
		}
		slices.SortFunc(index.all, func(a, b actionRef) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.object, b.object)) })
		index.all = slices.Compact(index.all)
		for _, ref := range index.all {
			index.byObject[ref.object] = append(index.byObject[ref.object], ref)
		}
		return index
	})
}

// named returns the actions with the given name.
func (index *actionIndex) named(name string) []actionRef {
	start, _ := slices.BinarySearchFunc(index.all, name, func(ref actionRef, name string) int { return cmp.Compare(ref.name, name) })
	end := start
	for end < len(index.all) && index.all[end].name == name {
		end++
	}
	return index.all[start:end]
}

// Label returns the label of a published action, which an object may embed, or "".
func Label(live *catalog.Catalog, object, name string) string {
	if a := publishedAction(live, object, name); a != nil {
		return string(a.Label)
	}
	return ""
}
