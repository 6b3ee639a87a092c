package plain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Renames maps the new names of an object's renamed fields to their old ones.
// It follows the rules by which the catalog hands on stored values, but needs only the two definitions.
func Renames(key metadata.Key, before, after jsontext.Value) map[string]string {
	if key.Type != metadata.TypeObject || before == nil || !strings.Contains(string(after), `"renamedFrom"`) {
		return nil
	}
	old := gjson.GetBytes(before, "fields").Map()
	renames, taken := map[string]string{}, map[string]bool{}
	for name, field := range gjson.GetBytes(after, "fields").ForEach {
		from := field.Get("renamedFrom").Str
		if from != name.Str && old[from].Exists() && !taken[from] && old[name.Str].Get("renamedFrom").Str != from {
			renames[name.Str], taken[from] = from, true
		}
	}
	return renames
}

// Renamed returns an object's earlier definition with its fields under their new names.
func Renamed(before jsontext.Value, renames map[string]string) jsontext.Value {
	if len(renames) == 0 {
		return before
	}
	newNames := map[string]string{}
	for name, from := range renames {
		newNames[from] = name
	}
	fields := gjson.GetBytes(before, "fields")
	var members []string
	for name, field := range fields.ForEach {
		key := []byte(name.Raw)
		newName := newNames[name.Str]
		if newName == "" && renames[name.Str] != "" {
			newName = name.Str + " (earlier)" // it loses its name to another field
		}
		if newName != "" {
			key, _ = jsontext.AppendQuote(nil, newName) // parsed text is valid UTF-8
		}
		members = append(members, string(key)+":"+field.Raw)
	}
	return fmt.Appendf(nil, "%s{%s}%s", []byte(before[:fields.Index]), strings.Join(members, ","), []byte(before[fields.Index+len(fields.Raw):]))
}

// isPartOfRename reports whether a change is only a side effect of some renames, and so needs no sentence of its own.
// For example, a merge patch that renames a field also moves it to the end.
func isPartOfRename(c diff.Change, renames map[string]string) bool {
	if len(renames) == 0 || len(c.Steps) == 0 || c.Steps[0] != "fields" {
		return false
	}
	if len(c.Steps) == 1 && c.Op == diff.Reordered {
		kept := func(names, others jsontext.Value) (kept []string) {
			present := map[string]bool{}
			for _, name := range gjson.ParseBytes(others).Array() {
				present[name.Str] = true
			}
			for _, name := range gjson.ParseBytes(names).Array() {
				if present[name.Str] && renames[name.Str] == "" {
					kept = append(kept, name.Str)
				}
			}
			return kept
		}
		return slices.Equal(kept(c.Before, c.After), kept(c.After, c.Before))
	}
	return len(c.Steps) == 3 && renames[c.Steps[1]] != "" && (c.Steps[2] == "renamedFrom" || c.Steps[2] == "label")
}

func renameSentence(from, to string, before, after jsontext.Value) string {
	label := func(definition jsontext.Value, name string) string {
		return Label(text(diff.Member(gjson.GetBytes(definition, "fields"), name).Get("label")), name)
	}
	was, is := label(before, from), label(after, to)
	return "Renames the field " + was + when(was != is, " to "+is) + " (" + Code(from) + " becomes " + Code(to) + ") and keeps its values."
}
