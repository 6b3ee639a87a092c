// Package plain puts definitions and their changes into a reviewer's words: labels
// for names, and sentences for conditions. What it cannot say exactly, it shows as written.
package plain

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Catalog is the items around the one that is described.
type Catalog interface {
	Objects() metadata.Objects
	// Definition returns a decoded definition, such as a *metadata.Object, or nil.
	Definition(key metadata.Key) any
	// Label returns an item's label, or its name if it has none.
	Label(key metadata.Key) string
	// Flow returns a flow's plan, or nil if it is missing or has errors.
	Flow(name string) *flowplan.Plan
}

const maxQuotedBytes = 120

func quote(text string) string { return wording.Quoted(text, maxQuotedBytes) }

// Name writes a name such as due_date as words.
func Name(name string) string { return capital(strings.ReplaceAll(name, "_", " ")) }

func capital(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}

var kinds = map[metadata.Type]string{metadata.TypePermission: "permission set", metadata.TypeView: "lists and forms", metadata.TypeSeed: "seed records"}

// Kind says what the items of a type are.
func Kind(t metadata.Type) string { return cmp.Or(kinds[t], strings.ReplaceAll(string(t), "_", " ")) }

// joiningWords would let a label pass for a part of the sentence around it.
var joiningWords = strings.Fields("and or not never if unless when is are but only except becomes changes was with without where nothing to from")

// Label writes an author's label, or without one the name in words. A label that
// could be taken for more than a name is put in quotes.
func Label[S ~string](label S, name string) string {
	const mostWords, mostBytes = 3, 32
	text := string(label)
	if text == "" || text == name {
		text = Name(name)
	}
	words := strings.Split(strings.ToLower(text), " ")
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != ' ' && r != '-' || unicode.Is(unicode.Lm, r)
	}
	joins := func(word string) bool { return word == "" || slices.Contains(joiningWords, word) }
	if len(words) > mostWords || len(text) > mostBytes || strings.ContainsFunc(text, isOdd) || slices.ContainsFunc(words, joins) || wording.Visible(text) != text {
		return quote(text)
	}
	return text
}

// Item writes the label of an item.
func Item(c Catalog, t metadata.Type, name string) string {
	if object := c.Objects().Object(name); t == metadata.TypeObject && object != nil {
		return Label(object.Label, name)
	}
	return Label(c.Label(metadata.Key{Type: t, Name: name}), name)
}

// One writes one record of an object, as in: a Ticket.
func One(c Catalog, object string) string {
	label := Item(c, metadata.TypeObject, object)
	start := strings.ToLower(strings.TrimPrefix(label, "“"))
	if strings.IndexAny(start, "aeio") == 0 || strings.HasPrefix(start, "up") {
		return "an " + label
	}
	return "a " + label
}

// Several writes the records of an object, as in: Tickets.
func Several(c Catalog, object string) string {
	if o := c.Objects().Object(object); o != nil && o.PluralLabel != "" {
		return Label(o.PluralLabel, object)
	}
	return Item(c, metadata.TypeObject, object) + " records"
}

// Subject is the object whose fields some names mean.
type Subject struct {
	Catalog Catalog
	Object  string
}

// follow returns the fields along a path through lookups, or nil if it is none.
func (s Subject) follow(path string) (fields []*metadata.Field, words string) {
	object := s.Catalog.Objects().Object(s.Object)
	for name := range strings.SplitSeq(path, ".") {
		if object == nil || object.Field(name) == nil {
			return nil, ""
		}
		field := object.Field(name)
		if words != "" {
			words += "'s "
		}
		fields, words = append(fields, field), words+fieldLabel(object, field)
		if object = s.Catalog.Objects().Object(field.Target()); field.IsList() {
			object = nil
		}
	}
	return fields, words
}

// fieldLabel adds the name to a label that another field of the object has too.
func fieldLabel(object *metadata.Object, field *metadata.Field) string {
	label, shown := Label(field.Label, field.Name), field.Label.Or(Name(field.Name))
	for name, other := range object.Fields.All() {
		if name != field.Name && (strings.EqualFold(string(other.Label), shown) || other.Label == "" && len(name) == len(shown) && strings.EqualFold(Name(name), shown)) {
			return label + " (" + field.Name + ")"
		}
	}
	return label
}

// Field writes the label of a field, or of a path through lookups, as in: Customer's Name.
func (s Subject) Field(path string) string {
	if _, words := s.follow(path); words != "" {
		return words
	}
	return Label("", path)
}

// Value writes a value of a field: an option by its label, and other text in quotes.
func (s Subject) Value(path string, v any) string {
	var field *metadata.Field
	if fields, _ := s.follow(path); fields != nil {
		field = fields[len(fields)-1]
	}
	return valueOf(field, v)
}

func valueOf(field *metadata.Field, v any) string {
	switch v := v.(type) {
	case nil:
		return "nothing"
	case bool:
		if v {
			return "Yes"
		}
		return "No"
	case string:
		if field != nil && field.Option(v) != nil {
			return optionLabel(field, field.Option(v))
		}
		return quote(v)
	case []any:
		words := make([]string, len(v))
		for i, element := range v {
			words[i] = valueOf(field, element)
		}
		return cmp.Or(strings.Join(words, ", "), "nothing")
	case map[string]any:
		return quote(value.Text(v))
	}
	return value.Text(v)
}

// optionLabel adds the value to a label that another option has too.
func optionLabel(field *metadata.Field, option *metadata.Option) string {
	label := Label(option.Label, option.Value)
	if strings.EqualFold(label, "empty") {
		return quote(label)
	}
	if slices.ContainsFunc(field.Options, func(other metadata.Option) bool { return other.Value != option.Value && other.Label == option.Label }) {
		return label + " (" + quote(option.Value) + ")"
	}
	return label
}

// series joins words as "a, b or c".
func series(words []string, conjunction string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
	}
	return strings.Join(words, "")
}
