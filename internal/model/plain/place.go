package plain

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// place is where a path leads in one version of a definition.
type place struct {
	// things are what the path passes through, innermost first.
	things []thing
	// setting is the keys that follow the innermost thing.
	setting []string
	// value is what the path ends at, and region the graph or definition around that.
	value, region gjson.Result
	// fields is what the names of fields mean there, and record what conditions are about.
	fields, record Subject
	key            metadata.Key
}

// thing is a member of a collection.
type thing struct {
	noun, name, label string
	value             gjson.Result
}

func (t thing) String() string { return strings.TrimSpace("the " + t.noun + " " + t.label) }

func locate(key metadata.Key, version Version, steps []string) place {
	p := place{value: gjson.ParseBytes(version.Raw), key: key, fields: Subject{Catalog: version.Catalog}}
	if key.Type == metadata.TypeObject || key.Type == metadata.TypeView {
		p.fields.Object = key.Name
	}
	for i := 0; i < len(steps); i++ {
		p.fields.Object = cmp.Or(p.value.Get("objectName").Str, when(key.Type != metadata.TypeObject, p.value.Get("object").Str), p.fields.Object)
		if steps[i] == "nodes" || steps[i] == "edges" {
			p.region = p.value
		}
		p.value = diff.Member(p.value, steps[i])
		switch noun := nouns[steps[i]]; {
		case noun != "" && i+1 < len(steps):
			if len(p.setting) > 0 {
				p.things = append(p.things, thing{noun: settingName(p.setting)})
			}
			i++
			p.value = diff.Member(p.value, steps[i])
			p.things, p.setting = append(p.things, thing{noun, steps[i], p.labelOf(noun, steps[i]), p.value}), nil
		case steps[i] != "config" || i+1 == len(steps):
			p.setting = append(p.setting, steps[i])
		}
	}
	slices.Reverse(p.things)
	if p.record = p.fields; key.Type == metadata.TypeFlow {
		p.record = RecordOf(version.Catalog, version.Catalog.Flow(key.Name))
	}
	return p
}

// labelOf names the member at which the place now is.
func (p place) labelOf(noun, name string) string {
	own := cmp.Or(text(p.value.Get("label")), text(p.value.Get("title")))
	object, field, isQualified := strings.Cut(name, ".")
	switch {
	case noun == "step":
		return quote(cmp.Or(own, name))
	case noun == "connection":
		return "from " + p.step(p.value.Get("source").Str) + " to " + p.step(p.value.Get("target").Str)
	case noun == "grant on" && name == "*":
		return "all objects"
	case noun == "grant on":
		return Item(p.fields.Catalog, metadata.TypeObject, name)
	case noun == "permission set":
		return Item(p.fields.Catalog, metadata.TypePermission, name)
	case noun == "field" && isQualified && p.key.Type == metadata.TypePermission:
		return Subject{p.fields.Catalog, object}.Field(field) + " of " + Item(p.fields.Catalog, metadata.TypeObject, object)
	case own == "" && (noun == "field" || noun == "column"):
		return p.fields.Field(name)
	case own == "" && strings.Trim(name, "0123456789") == "":
		if n, err := strconv.Atoi(name); err == nil && !p.value.Get("value").Exists() {
			return "number " + strconv.Itoa(n+1)
		}
	}
	return Label(own, name)
}

func (p place) step(id string) string {
	return quote(cmp.Or(text(diff.Member(p.region.Get("nodes"), id).Get("label")), id))
}

// text reads a label, which may be given in several languages.
func text(label gjson.Result) string {
	if label.IsObject() {
		return cmp.Or(label.Get("en").Str, label.Get("*").Str)
	}
	return label.Str
}

// within names what encloses the place, after a preposition, going outwards from the nth innermost.
func (p place) within(preposition string, n int) string {
	words := ""
	for _, t := range p.things[min(n, len(p.things)):] {
		words, preposition = words+preposition+t.String(), " of "
	}
	return words
}

var settingNames = map[string]string{
	"objectName": "object", "flowName": "flow", "reference": "target", "defaultValue": "default",
	"min": "least value", "max": "greatest value", "triggerType": "trigger", "expression": "formula", "ai": "AI", "url": "address",
	"requiredWhen": "condition for being required", "readonlyWhen": "condition for being read-only", "visibleWhen": "condition for being shown",
	"lockedWhen": "condition for locking records and their details",
}

// settingName writes keys such as pluralLabel as words.
func settingName(keys []string) string {
	var words strings.Builder
	for _, key := range keys {
		words.WriteByte(' ')
		if known := settingNames[key]; known != "" {
			words.WriteString(known)
			continue
		}
		if Label("", key) != Name(key) {
			words.WriteString(quote(key))
			continue
		}
		for _, r := range key {
			words.WriteString(when(unicode.IsUpper(r), " ") + string(unicode.ToLower(r)))
		}
	}
	return strings.Join(strings.Fields(words.String()), " ")
}

// isWrittenField reports whether the place is a value that a step gives to a field.
func (p place) isWrittenField() bool {
	return len(p.setting) == 0 && len(p.things) > 1 && p.things[0].noun == "field" && strings.HasSuffix(p.things[1].value.Get("type").Str, "_record") &&
		p.things[1].value.Get("config.fields").IsObject()
}

func (p place) isCondition() bool {
	last := len(p.setting) - 1
	if last > 0 && p.setting[last] == "source" {
		last--
	}
	return last >= 0 && slices.Contains(conditionKeys, p.setting[last]) && source(p.value) != ""
}

// source reads an expression, which is text or an envelope around it.
func source(expression gjson.Result) string {
	if expression.IsObject() {
		return expression.Get("source").Str
	}
	return expression.Str
}

// valueWords says the value at a place.
func (p place) valueWords() string {
	v, setting := p.value, strings.Join(p.setting, ".")
	isConnection := len(p.things) > 0 && p.things[0].noun == "connection"
	switch {
	case p.isCondition():
		if words := p.record.Condition(source(v)); !strings.HasPrefix(words, "`") {
			return "(" + words + ")"
		}
		return Code(source(v))
	case v.Get("dialect").Exists() && v.IsObject():
		return Code(source(v))
	case v.Type == gjson.JSON && len(v.Raw) > maxQuotedBytes:
		return "what the diff shows"
	case p.isWrittenField() && expr.HasToken(v.Str):
		words := flowWords{record: p.record}
		return cmp.Or(words.token(v.Str), words.tokens(quote(v.Str)))
	case p.isWrittenField():
		return p.fields.Value(p.things[0].name, decoded(v))
	case setting == "defaultValue" && len(p.things) > 0:
		return p.fields.Value(p.things[0].name, decoded(v))
	case v.Type != gjson.String:
		return valueOf(nil, decoded(v))
	case isConnection && (setting == "source" || setting == "target"):
		return p.step(v.Str)
	case setting == "objectName" || setting == "object" || setting == "reference":
		return Item(p.fields.Catalog, metadata.TypeObject, v.Str)
	case setting == "flowName":
		return Item(p.fields.Catalog, metadata.TypeFlow, v.Str)
	case setting == "field" || setting == "nameField":
		return p.fields.Field(v.Str)
	}
	return quote(v.Str)
}

func decoded(v gjson.Result) any {
	decoded, _ := value.Decode([]byte(v.Raw)) // the definition has been parsed before
	return decoded
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
