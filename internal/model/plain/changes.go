package plain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const maxLines = 40

// nouns say what the members of a collection are called, in every type.
var nouns = map[string]string{
	"actions": "action", "areas": "area", "blocks": "block", "branches": "branch", "bulkActionDefs": "bulk action",
	"children": "menu entry", "columns": "column", "dimensions": "dimension", "edges": "connection",
	"fields": "field", "formViews": "form", "globalFilters": "filter", "indexes": "index", "listViews": "list",
	"measures": "measure", "navigation": "menu entry", "nodes": "step", "objects": "grant on", "options": "option",
	"params": "parameter", "permissionSets": "permission set", "records": "record", "requiredPermissions": "required capability",
	"rowLevelSecurity": "row policy", "sections": "section", "systemPermissions": "capability", "tools": "tool",
	"validations": "rule", "values": "measure", "variables": "variable", "widgets": "widget",
}

// Version is a definition, with the catalog whose labels apply to it.
type Version struct {
	Catalog Catalog
	Raw     jsontext.Value
}

// Changes puts the differences between two versions of an item into sentences, of
// which it gives a few dozen at most. A renamed field is one rename.
func Changes(key metadata.Key, before, after Version) []string {
	renames := Renames(key, before.Raw, after.Raw)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(renames)) {
		lines = append(lines, renameSentence(renames[name], name, before.Raw, after.Raw))
	}
	before.Raw = Renamed(before.Raw, renames)
	changes := slices.DeleteFunc(itemized(diff.Changes(before.Raw, after.Raw)), func(c diff.Change) bool { return isPartOfRename(c, renames) })
	for i, change := range changes {
		if i == maxLines {
			return append(lines, fmt.Sprintf("Makes %s that only the full diff shows.", wording.Count(len(changes)-i, "more change")))
		}
		lines = append(lines, wording.Visible(sentence(change, locate(key, before, change.Steps), locate(key, after, change.Steps)))+".")
	}
	return lines
}

// itemized splits the addition or removal of a whole collection into one change for each member.
func itemized(changes []diff.Change) (all []diff.Change) {
	for _, change := range changes {
		var members []diff.Change
		if last := len(change.Steps) - 1; last >= 0 && nouns[change.Steps[last]] != "" && (change.Op == diff.Added || change.Op == diff.Removed) {
			members = diff.Members(change)
		}
		if len(members) == 0 {
			members = []diff.Change{change}
		}
		all = append(all, members...)
	}
	return all
}

var (
	// adjectives are the settings that read best as "makes it so".
	adjectives = map[string]string{
		"required": "required", "unique": "unique", "readonly": "read-only", "hidden": "hidden", "searchable": "searchable",
		"readable": "readable", "editable": "editable",
	}
	grants = map[string]string{
		"allowRead": "read", "allowCreate": "create", "allowEdit": "edit", "allowDelete": "delete",
		"viewAllRecords": "read everyone's", "modifyAllRecords": "change and delete everyone's",
	}
	conditionKeys = []string{"condition", "when", "requiredWhen", "readonlyWhen", "lockedWhen", "visibleWhen", "visible", "disabled"}
)

// sentence says one change, given its place before and after.
func sentence(c diff.Change, before, after place) string {
	p := after
	if c.Op == diff.Removed && (len(p.setting) == 0 || len(p.things) == 0) {
		p = before
	}
	if words := switched(before, after, p); words != "" {
		return words
	}
	if len(p.setting) == 0 && len(p.things) > 0 {
		return memberSentence(c.Op, before, after, p)
	}
	switch setting := strings.Join(p.setting, "."); {
	case len(p.things) > 0:
	case setting == "sharingModel" && SharingInWords(cmp.Or(after.value.Str, metadata.Private)) != "":
		return "Sets the sharing so that " + SharingInWords(cmp.Or(after.value.Str, metadata.Private))
	case setting == "runAs" && p.key.Type == metadata.TypeFlow:
		return "Makes it run " + when(after.value.Str == "system", "as the system") + when(after.value.Str != "system", "with the rights of the user who starts it")
	}
	subject := "the " + cmp.Or(settingName(p.setting), "definition") + p.within(" of ", 0)
	switch c.Op {
	case diff.Reordered:
		return "Reorders " + subject
	case diff.Replaced:
		if len(p.things) > 0 && p.things[0].noun == "connection" && slices.Equal(p.setting, []string{"target"}) {
			return "Makes the connection from " + p.step(p.things[0].value.Get("source").Str) + " lead to " + after.valueWords() + " instead of " + before.valueWords()
		}
		if len(p.things) > 0 && (p.things[0].noun == "connection" || slices.Equal(p.setting, []string{"label"})) {
			subject = "the " + settingName(p.setting) + before.within(" of ", 0)
		}
		return "Changes " + subject + fromTo(before, after)
	case diff.Removed:
		return "Removes " + subject + ", which was " + before.valueWords()
	}
	return "Sets " + subject + " to " + after.valueWords()
}

// switched says the change of a setting that is on or off, or returns "".
func switched(before, after, p place) string {
	isOn, setting := after.value.Type == gjson.True, strings.Join(p.setting, ".")
	if len(p.things) == 0 || !isOn && (before.value.Type != gjson.True || after.value.Exists() && after.value.Type != gjson.False) {
		return ""
	}
	if verb := grants[setting]; verb != "" && p.things[0].noun == "grant on" {
		return when(isOn, "Lets") + when(!isOn, "No longer lets") + " its holders " + verb + " " + p.granted()
	}
	if adjective := adjectives[setting]; adjective != "" {
		return "Makes" + p.within(" ", 0) + when(!isOn, " no longer") + " " + adjective
	}
	return ""
}

// granted names the records that the permission at this place is about.
func (p place) granted() string {
	if p.things[0].name == "*" {
		return "records of all objects"
	}
	return Several(p.fields.Catalog, p.things[0].name)
}

func fromTo(before, after place) string {
	was, is := before.valueWords(), after.valueWords()
	if was == is && source(before.value) != source(after.value) && max(len(before.value.Raw), len(after.value.Raw)) < maxQuotedBytes {
		was, is = Code(source(before.value)), Code(source(after.value))
	}
	if was == is {
		return ", as the diff shows"
	}
	return " from " + was + " to " + is
}

// memberSentence says that a member of a collection came, went or was replaced.
func memberSentence(op diff.Op, before, after, p place) string {
	member := p.things[0]
	switch {
	case p.isWrittenField() && op == diff.Added:
		return "Makes" + p.within(" ", 1) + " set " + member.label + " to " + p.valueWords()
	case p.isWrittenField() && op == diff.Removed:
		return "Makes" + p.within(" ", 1) + " no longer set " + member.label + " to " + p.valueWords()
	case op == diff.Added:
		return "Adds " + member.String() + p.within(" to ", 1) + p.outline(false)
	case op == diff.Removed:
		return "Removes " + member.String() + p.within(" from ", 1) + p.outline(true)
	}
	return "Changes" + p.within(" ", 0) + fromTo(before, after)
}
