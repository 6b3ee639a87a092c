package risk

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// guardedFields notes flows that can pass on fields which not everyone may read: of the
// record that starts them, which is of one of the subjects, of those that they read, or behind a lookup.
func (d *findings) guardedFields(at problem.Path, plans []*flowplan.Plan, subjects []string, live *catalog.Catalog) {
	used := usageOf(plans)
	source := used.text.String()
	named, far := namesIn(source), farNamesIn(source)
	fieldsOf := func(object string) []string {
		return orZero(lookup[metadata.Object](live, metadata.TypeObject, object)).Fields.Keys()
	}
	read := map[string][]string{}
	for _, object := range subjects {
		if read[object] = slices.Clip(named); used.isWhole("record") || used.isWhole("previous") {
			read[object] = slices.Clip(fieldsOf(object))
		}
	}
	for _, plan := range plans {
		for node := range plan.Nodes() {
			verb, object, where := selectionOf(node)
			if verb == "" {
				continue
			}
			read[object] = slices.AppendSeq(read[object], where.Fields())
			switch step, _ := node.Step.(*flowplan.GetRecord); {
			case step == nil:
			case len(step.Fields) > 0:
				read[object] = append(read[object], step.Fields...)
			case step.Limit > 1 || node.Outputs != "" || used.isWhole(step.Output):
				read[object] = append(read[object], fieldsOf(object)...)
			default:
				read[object] = append(read[object], named...)
			}
		}
	}
	for _, object := range behindLookups(live, slices.Collect(maps.Keys(read)), named) {
		read[object] = append(read[object], far...)
	}
	for _, object := range slices.Sorted(maps.Keys(read)) {
		if names := guarded(live, object, read[object]); len(names) > 0 {
			slices.Sort(names)
			d.risk(AccessWidened, at, "It can pass on %s of %s, which not everyone may read.", words(names), word(object))
		}
	}
}

// usage is how some flows name fields and variables.
type usage struct {
	// text is all in which a field can be named, without JSON's escapes.
	text strings.Builder
	// whole has the variables that are used other than field by field.
	whole map[string]bool
}

func usageOf(plans []*flowplan.Plan) *usage {
	u := &usage{whole: map[string]bool{}}
	for _, plan := range plans {
		for _, node := range plan.Def.Nodes {
			u.addJSON("", gjson.ParseBytes(node.Config))
		}
		for _, edge := range plan.Def.Edges {
			u.addText(orZero(edge.Condition).Source)
		}
		for _, variable := range plan.Def.Variables {
			u.addText(variable.Name) // an input takes the record's field of its name
			u.addJSON("", gjson.ParseBytes(variable.DefaultValue))
			u.whole[variable.Name] = u.whole[variable.Name] || variable.IsOutput
		}
	}
	return u
}

func (u *usage) isWhole(variable string) bool { return u.whole[variable] || u.whole["vars"] }

func (u *usage) addText(text string) { u.text.WriteString(text + "; ") }

var (
	tokenPattern = regexp.MustCompile(`\{[^{}]*\}`)
	// mentionPattern is a variable with its members, and with a test for null, which reveals none.
	mentionPattern = regexp.MustCompile(`\w+(\s*\.\s*\w+)*(\s*[!=]=\s*null\b)?`)
)

func (u *usage) addJSON(key string, v gjson.Result) {
	if u.addText(key); v.Type == gjson.JSON {
		for key, member := range v.ForEach {
			u.addJSON(key.Str, member)
		}
		return
	}
	if u.addText(v.Str); key == "source" {
		u.addCode(v.Str)
	}
	for _, token := range tokenPattern.FindAllString(v.Str, -1) {
		u.addCode(token)
	}
}

// addCode also reads string literals and comments as code, so that neither can hide any.
func (u *usage) addCode(code string) {
	for _, mention := range mentionPattern.FindAllString(code, -1) {
		u.whole[strings.TrimPrefix(strings.Join(strings.Fields(mention), ""), "vars.")] = true
	}
}

// behindLookups returns the objects to which the named lookups lead from some objects, in any number of steps.
func behindLookups(c *catalog.Catalog, from, named []string) (reached []string) {
	for ; len(from) > 0; from = from[1:] {
		for name, field := range orZero(lookup[metadata.Object](c, metadata.TypeObject, from[0])).Fields.All() {
			if target := field.Target(); target != "" && !slices.Contains(reached, target) && slices.Contains(named, name) {
				reached, from = append(reached, target), append(from, target)
			}
		}
	}
	return reached
}
