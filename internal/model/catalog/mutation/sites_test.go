package mutation

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/corpus"
)

// The sites are found in the JSON text alone, by key names and by values that equal
// something that the application defines. Nothing here asks the checker what it checks.

type kind string

const (
	reference kind = "A reference is misspelt"
	option    kind = "An option value is replaced with an unknown one"
	target    kind = "An edge loses its target"
	operand   kind = "An operand gets another type"
)

// site is a stretch of a definition's text that can be mutated.
type site struct {
	kind       kind
	start, end int
	// path leads to the value or key that holds the text.
	path []string
	// isKey is set if the text is in the last key of path.
	isKey bool
	// inCode is set inside an expression, where a literal is not JSON.
	inCode bool
}

// vocabulary is what an application defines.
type vocabulary struct {
	names map[string]bool
	// options holds "field=value" for each option of a field of that name.
	options map[string]bool
}

func vocabularyOf(items []corpus.Item) vocabulary {
	v := vocabulary{names: map[string]bool{}, options: map[string]bool{}}
	for _, name := range []string{"id", "created_at", "updated_at", "created_by", "updated_by", "owner_id"} {
		v.names[name] = true
	}
	for _, item := range items {
		v.names[item.Name] = true
		def := gjson.ParseBytes(item.Definition)
		for _, path := range []string{"dimensions.#.name", "measures.#.name", "actions.#.name", "listViews.@keys", "formViews.@keys", "fieldGroups.#.key", "globalFilters.#.name"} {
			for _, name := range def.Get(path).Array() {
				v.names[name.Str] = true
			}
		}
		if item.Type == "object" {
			for name, field := range def.Get("fields").Map() {
				v.names[name] = true
				for _, value := range field.Get("options.#.value").Array() {
					v.options[name+"="+value.Str] = true
				}
			}
		}
	}
	return v
}

var (
	// defining keys give a name and do not refer to one.
	defining = words("name id key value namespace outputVariable iteratorVariable indexVariable idVariable")
	// prose keys hold display text or a word of the format, which may happen to equal a name.
	prose = words(`label pluralLabel title description message placeholder inlineHelpText helpText icon color type format
		widget variant mode topic language component element`)
	// foreign keys hold JSON of the author's own design, which the format does not describe.
	foreign = words("schema outputSchema")
	// codeKeys hold expressions.
	codeKeys = words("condition expression when visibleWhen readonlyWhen requiredWhen visible disabled disabledWhen using check eligibility")
	// nameMaps are objects whose keys are names.
	nameMaps = words("filter filters runtimeFilter relatedListFilter fields records patch defaults objects input filterBindings tabPermissions $and $or $not")
	// valueMaps are those of them whose values are compared with or written to fields.
	valueMaps = words("filter filters runtimeFilter relatedListFilter fields records patch defaults $and $or $not")

	identifier  = regexp.MustCompile(`[A-Za-z_]\w*`)
	token       = regexp.MustCompile(`\{[^{}]+\}`)
	quotedInCEL = regexp.MustCompile(`'[^']*'|\\"[^"\\]*\\"`)
	comparison  = regexp.MustCompile(`(\w+) *(?:[=!]=|[<>]=?) *('[^']*'|\\"[^"\\]*\\"|\d[\d.]*|true|false)`)
	membership  = regexp.MustCompile(`(\w+) in \[[^\]]*\]`)
)

func words(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}

type finder struct {
	vocabulary
	item corpus.Item
	// local holds a flow's node ids and variables.
	local map[string]bool
	sites []site
	// seeded holds the sites of a seed by column, of which only the first is taken:
	// thousands of like rows would drown every other kind of site.
	seeded map[string]bool
}

func findSites(item corpus.Item, v vocabulary) []site {
	f := &finder{vocabulary: v, item: item, local: map[string]bool{}, seeded: map[string]bool{}}
	def := gjson.ParseBytes(item.Definition)
	if item.Type == "flow" {
		for _, path := range []string{"variables.#.name", "@dig:outputVariable", "@dig:iteratorVariable", "@dig:indexVariable", "@dig:idVariable", "nodes.#.id", "nodes.#.config.fields.#.name|@flatten"} {
			for _, name := range def.Get(path).Array() {
				f.local[name.Str] = true
			}
		}
	}
	f.walk(def, nil, nil)
	return f.sites
}

func (f *finder) add(s site) {
	if f.item.Type == "seed" && len(s.path) > 2 {
		column := string(s.kind) + s.path[2]
		if f.seeded[column] {
			return
		}
		f.seeded[column] = true
	}
	s.path = slices.Clone(s.path)
	f.sites = append(f.sites, s)
}

// walk visits a value. keys are the keys on its path, without array indexes.
func (f *finder) walk(value gjson.Result, path, keys []string) {
	value.ForEach(func(key, member gjson.Result) bool {
		path, keys := append(path, key.String()), keys
		if value.IsObject() {
			f.key(key, member, path, keys)
			keys = append(keys, key.Str)
		}
		if foreign[key.Str] {
			return true
		}
		if member.Type == gjson.JSON {
			f.walk(member, path, keys)
		} else {
			f.scalar(member, value, path, keys)
		}
		return true
	})
}

// last is the key n places from the end.
func last(keys []string, n int) string {
	if n >= len(keys) {
		return ""
	}
	return keys[len(keys)-1-n]
}

// isMapOfNames reports whether keys lead to an object whose own keys are names.
func (f *finder) isMapOfNames(maps map[string]bool, path, keys []string) bool {
	parent := last(keys, 0)
	inArray := last(path, 1) != parent
	switch parent {
	case "fields":
		return !inArray && f.item.Type != "object"
	case "filter":
		return !inArray
	}
	return maps[parent]
}

func (f *finder) key(key, member gjson.Result, path, keys []string) {
	switch {
	case key.Str == "target" && last(keys, 0) == "edges":
		f.add(site{kind: target, start: key.Index, end: member.Index + len(member.Raw), path: path})
	case last(keys, 0) == "transitions":
		f.add(site{kind: option, start: key.Index + 1, end: key.Index + len(key.Raw) - 1, path: path, isKey: true})
	case f.isMapOfNames(nameMaps, path, keys):
		f.namesIn(key.Raw, key.Index, site{path: path, isKey: true}, func(word string) bool { return f.names[word] || last(keys, 0) == "input" })
	}
}

func (f *finder) scalar(value, parent gjson.Result, path, keys []string) {
	key := last(keys, 0)
	if key == "source" && parent.Get("dialect").Str == "cel" || codeKeys[key] && value.Type == gjson.String {
		f.code(value, path)
		return
	}
	field, isOperand := f.fieldOf(parent, path, keys)
	whole := site{start: value.Index, end: value.Index + len(value.Raw), path: path}
	// What type a token gives cannot be told from its text.
	if isOperand && value.Type != gjson.Null && !token.MatchString(value.Str) {
		whole.kind = operand
		f.add(whole)
	}
	whole.start, whole.end = whole.start+1, whole.end-1
	switch {
	case value.Type != gjson.String:
	case f.options[field+"="+value.Str] || last(keys, 1) == "transitions" || key == "initialStates":
		whole.kind = option
		f.add(whole)
	case token.MatchString(value.Str) && (f.item.Type == "flow" && slices.Contains(keys, "config") || f.item.Type == "object" && !prose[key]):
		for _, at := range token.FindAllStringIndex(value.Raw, -1) {
			f.namesIn(value.Raw[at[0]:at[1]], value.Index+at[0], site{path: path}, f.isName)
		}
	case last(keys, 1) == "edges" && (key == "source" || key == "target"), key == "value" && f.isName(value.Str) && slices.Contains([]string{"approvers", "sharedWith"}, last(keys, 1)):
		whole.kind = reference
		f.add(whole)
	case isOperand || defining[key] || prose[key]:
	case key == "group" && last(keys, 1) == "approvers", last(keys, 1) == "body": // free text, and a request's own members
	case f.names[value.Str]:
		whole.kind = reference
		f.add(whole)
	case f.isCompound(value.Str):
		f.namesIn(value.Raw, value.Index, site{path: path}, f.isName)
	}
}

func (f *finder) isName(word string) bool { return f.names[word] || f.local[word] }

// isCompound matches "object.view", "lookup.field" and "field desc".
func (f *finder) isCompound(text string) bool {
	parts := strings.Split(strings.TrimSuffix(strings.TrimSuffix(text, " desc"), " asc"), ".")
	return !slices.ContainsFunc(parts, func(part string) bool { return !f.names[part] })
}

// fieldOf names the field that a value is compared with or written to, if there is one.
func (f *finder) fieldOf(parent gjson.Result, path, keys []string) (field string, isOperand bool) {
	if last(keys, 0) == "value" && last(keys, 1) != "options" {
		rule := gjson.GetBytes(f.item.Definition, strings.Join(path[:slices.Index(path, "value")], "."))
		return rule.Get("field").Str, rule.Get("operator").Exists()
	}
	if last(keys, 0) == "defaultValue" {
		if f.item.Type == "object" {
			return last(keys, 1), true
		}
		return parent.Get("name").Str + parent.Get("field").Str, false
	}
	for len(keys) > 0 && (strings.HasPrefix(last(keys, 0), "$") || last(path, 0) != last(keys, 0)) {
		if last(path, 0) == last(keys, 0) {
			keys = keys[:len(keys)-1]
		}
		path = path[:len(path)-1]
	}
	if len(keys) > 1 && f.isMapOfNames(valueMaps, path, keys[:len(keys)-1]) && f.names[last(keys, 0)] {
		return last(keys, 0), true
	}
	return "", false
}

// namesIn adds a site for each word of text, which is at offset, that is a name.
func (f *finder) namesIn(text string, offset int, like site, isName func(string) bool) {
	for _, at := range identifier.FindAllStringIndex(text, -1) {
		if isName(text[at[0]:at[1]]) && !strings.HasPrefix(text[at[1]:], "(") {
			like.kind, like.start, like.end = reference, offset+at[0], offset+at[1]
			f.add(like)
		}
	}
}

// code finds the names, option values and literal operands in an expression.
func (f *finder) code(value gjson.Result, path []string) {
	text := value.Raw
	masked := quotedInCEL.ReplaceAllStringFunc(text, func(literal string) string { return strings.Repeat(" ", len(literal)) })
	f.namesIn(masked, value.Index, site{path: path}, f.isName)
	options := func(field string, from, to int) {
		for _, at := range quotedInCEL.FindAllStringIndex(text[from:to], -1) {
			literal := text[from+at[0] : from+at[1]]
			if word := strings.Trim(literal, `'"\`); f.options[field+"="+word] {
				start := value.Index + from + at[0] + strings.Index(literal, word)
				f.add(site{kind: option, start: start, end: start + len(word), path: path})
			}
		}
	}
	for _, at := range comparison.FindAllStringSubmatchIndex(text, -1) {
		f.add(site{kind: operand, start: value.Index + at[4], end: value.Index + at[5], path: path, inCode: true})
		options(text[at[2]:at[3]], at[4], at[5])
	}
	for _, at := range membership.FindAllStringSubmatchIndex(text, -1) {
		options(text[at[2]:at[3]], at[0], at[1])
	}
}
