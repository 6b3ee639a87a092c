package diff

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/problem"
)

const (
	maxLines       = 40
	maxQuotedBytes = 120
)

// Visible spells out the characters with which text could hide part of itself
// from a reviewer or rearrange what surrounds it. Line breaks, tabs and the
// joiners and selectors that emoji and some scripts need stay as they are.
func Visible(text string) string {
	hidden := func(r rune) bool {
		if r <= unicode.MaxASCII {
			return unicode.IsControl(r) && r != '\n' && r != '\t'
		}
		return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) &&
			!strings.ContainsRune("\u200c\u200d\ufe0e\ufe0f", r)
	}
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if hidden(r) {
			fmt.Fprintf(&b, "<U+%04X>", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

var plainQuotes = strings.NewReplacer("“", `"`, "”", `"`, "‟", `"`, "ˮ", `"`, "″", `"`, "〞", `"`, "❞", `"`, "\n", " ")

// Quoted sets the start of an author's text apart, in marks that the text cannot close.
func Quoted(text string, maxBytes int) string {
	return "“" + Visible(plainQuotes.Replace(problem.Shorten(text, maxBytes))) + "”"
}

func quote[S ~string](text S) string { return Quoted(string(text), maxQuotedBytes) }

// word writes a name as it is, or in quotes if it could pass for prose.
func word(name string) string {
	odd := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.-$*:", r)
	}
	if name == "" || len(name) > maxQuotedBytes || strings.ContainsFunc(name, odd) {
		return quote(name)
	}
	return name
}

// Count writes a number with a noun whose plural takes an s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// nouns say what the members of a collection are called, in every type.
var nouns = map[string]string{
	"actions": "action", "areas": "area", "blocks": "block", "branches": "branch", "bulkActionDefs": "bulk action",
	"children": "menu entry", "columns": "column", "dimensions": "dimension", "edges": "connection",
	"fields": "field", "formViews": "form", "globalFilters": "filter", "indexes": "index", "listViews": "list",
	"measures": "measure", "navigation": "menu entry", "nodes": "step", "objects": "grant on", "options": "option",
	"params": "parameter", "permissionSets": "permission set", "records": "record", "requiredPermissions": "required capability",
	"rowLevelSecurity": "row policy", "sections": "section", "systemPermissions": "capability", "tools": "tool",
	"validations": "validation", "values": "measure", "variables": "variable", "widgets": "widget",
}

// adjectives are the settings that read best as "makes it so".
var adjectives = map[string]string{"required": "required", "unique": "unique", "readonly": "read-only", "hidden": "hidden", "searchable": "searchable"}

// InWords puts changes into sentences, of which it gives a few dozen at most.
func InWords(changes []Change) []string {
	lines := make([]string, 0, min(len(changes), maxLines+1))
	for i, change := range changes {
		if i == maxLines {
			return append(lines, fmt.Sprintf("Makes %s that only the full diff shows.", Count(len(changes)-i, "more change")))
		}
		lines = append(lines, change.sentence()+".")
	}
	return lines
}

// parts reads a path as the things that it passes through, innermost first, and
// the setting that it ends in, if any.
func parts(steps []string) (things []string, setting string) {
	var keys []string
	for i := 0; i < len(steps); i++ {
		noun := nouns[steps[i]]
		switch {
		case noun != "" && i+1 < len(steps):
			if len(keys) > 0 {
				things = append(things, "the "+word(strings.Join(keys, ".")))
			}
			i++
			things, keys = append(things, "the "+noun+" "+word(steps[i])), nil
		case steps[i] != "config" || i+1 == len(steps):
			keys = append(keys, steps[i])
		}
	}
	slices.Reverse(things)
	return things, strings.Join(keys, ".")
}

func (c Change) sentence() string {
	things, setting := parts(c.steps)
	adjective, isSwitch := adjectives[setting], string(c.After) == "true" || string(c.Before) == "true" && !gjson.ParseBytes(c.After).Bool()
	if adjective != "" && isSwitch && len(things) > 0 && c.After.Kind() != '"' {
		if string(c.After) != "true" {
			adjective = "no longer " + adjective
		}
		return "Makes " + strings.Join(things, " of ") + " " + adjective
	}
	if setting != "" || len(things) == 0 {
		things = slices.Insert(things, 0, settingInWords(setting))
	}
	subject := strings.Join(things, " of ")
	within := func(preposition string) string {
		if len(things) == 1 {
			return ""
		}
		return preposition + strings.Join(things[1:], " of ")
	}
	switch {
	case c.Op == Reordered:
		return "Reorders " + subject
	case c.Op == Replaced:
		return "Changes " + subject + " from " + valueInWords(c.Before) + " to " + valueInWords(c.After)
	case c.Op == Removed && setting != "":
		return "Removes " + subject + ", which was " + valueInWords(c.Before)
	case c.Op == Removed:
		return "Removes " + things[0] + outline(c.Before) + within(" from ")
	case setting != "":
		return "Sets " + subject + " to " + valueInWords(c.After)
	}
	return "Adds " + things[0] + outline(c.After) + within(" to ")
}

// settingInWords gives an article to the keys that are nouns.
func settingInWords(key string) string {
	if nouns[key] != "" || slices.Contains([]string{"label", "description", "type", "title", "message", "condition", "expression", "filter", "source", "target", "instructions"}, key) {
		return "the " + key
	}
	return word(key)
}

func valueInWords(raw jsontext.Value) string {
	value := gjson.ParseBytes(raw)
	if source := value.Get("source"); value.Get("dialect").Exists() && source.Exists() {
		value = source
	}
	if value.Type == gjson.String || value.Type == gjson.JSON {
		return quote(value.String())
	}
	return value.Raw
}

// outline says in brackets what kind of field, step or widget a value is.
func outline(raw jsontext.Value) string {
	value := gjson.ParseBytes(raw)
	if !value.IsObject() {
		return ""
	}
	var traits []string
	if source, target := value.Get("source"), value.Get("target"); source.Exists() && target.Exists() {
		traits = append(traits, word(source.String())+" → "+word(target.String()))
	} else if kind := value.Get("type"); kind.Exists() {
		traits = append(traits, word(kind.String()))
	}
	if target := value.Get("reference"); target.Exists() {
		traits = append(traits, "to "+word(target.String()))
	}
	if value.Get("required").Bool() {
		traits = append(traits, "required")
	}
	if len(traits) == 0 {
		return ""
	}
	return " (" + strings.Join(traits, ", ") + ")"
}
