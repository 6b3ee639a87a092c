package metadata

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

// FormerValues are the values that become an option. A single one may be written without the array.
type FormerValues []string

// JSONSchema implements jsonschema's custom schema hook.
func (FormerValues) JSONSchema() *jsonschema.Schema {
	return anyOf(ofKind("string"), arrayOf(ofKind("string")))
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (v *FormerValues) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '"' {
		return json.UnmarshalDecode(dec, (*[]string)(v))
	}
	*v = make(FormerValues, 1)
	return json.UnmarshalDecode(dec, &(*v)[0])
}

// NameKey is the form in which a conversion compares text with a title or with an option's former value.
func NameKey(text string) string { return collation.Fold(strings.TrimSpace(text)) }

// Merges maps the NameKey of each former value to the option that it becomes.
type Merges map[string]string

// MergesSince returns the former values that the field's options claim and those of old did not. A renamedFrom that has
// been published thus never acts again.
func (f *Field) MergesSince(old *Field) (merges Merges) {
	published := map[[2]string]bool{}
	for _, option := range old.Options {
		for _, former := range option.RenamedFrom {
			published[[2]string{option.Value, NameKey(former)}] = true
		}
	}
	for _, option := range f.Options {
		for _, former := range option.RenamedFrom {
			if published[[2]string{option.Value, NameKey(former)}] || old.Kind() == KindOption && old.Option(former) == nil {
				continue
			}
			if merges == nil {
				merges = Merges{}
			}
			merges[NameKey(former)] = option.Value
		}
	}
	return merges
}

// HasFill reports whether the field has a fill. One that is null counts as none.
func (f *Field) HasFill() bool { return len(f.Fill) > 0 && f.Fill.Kind() != 'n' }

// FillsSince reports whether the field has a fill that old, which may be nil, did not have.
func (f *Field) FillsSince(old *Field) bool {
	// The order of an object's keys must not count, or writing a definition out and in again would repeat its fill.
	canonical := func(f *Field) string {
		v, _ := value.Decode(f.Fill) // decoding the definition has proved it valid
		return string(value.AppendJSON(nil, v))
	}
	return f.HasFill() && (old == nil || !old.HasFill() || canonical(old) != canonical(f))
}

// CanBeFilled reports whether a release may write the field in stored records.
func (f *Field) CanBeFilled() bool {
	return f.Type != FieldFormula && f.Type != FieldSummary && !f.IsSystem() && !f.IsMasked()
}

// ConvertsFrom reports whether the values of old must be written anew to become the field's. A secret is never
// converted, in either direction, since the old value would stay stored. A fill may replace one.
func (f *Field) ConvertsFrom(old *Field) bool {
	if !f.CanBeFilled() || old.IsMasked() && !f.FillsSince(old) {
		return false
	}
	storedAlike := f.Kind() == old.Kind() && f.IsList() == old.IsList() && f.Target() == old.Target() &&
		old.Type != FieldFormula && (f.Kind() != KindJSON || f.Type == old.Type || f.Type == FieldJSON)
	startsNumbering := f.Type == FieldAutonumber && old.Type != FieldAutonumber
	return !storedAlike || startsNumbering || f.FillsSince(old) || f.MergesSince(old) != nil
}

// Convert turns a stored value of the field from into one of f. As with Parse, the result has yet to pass Normalize.
// The caller puts titles in place of ids beforehand, and ids in place of titles afterwards.
func (f *Field) Convert(v any, from *Field, merges Merges, c notation.Conventions) (any, error) {
	elements, isList := v.([]any)
	if !isList || from.Kind() == KindJSON {
		elements = []any{v}
	}
	text, isText := v.(string)
	switch {
	case v == nil || len(elements) == 0:
		return nil, nil
	case f.Kind() == KindJSON && (!isText || f.Type == FieldJSON && from.Kind() != KindText):
		return v, nil
	case isText && f.IsList() && from.Kind() == KindText && merges[NameKey(text)] == "":
		elements = nil
		for _, part := range f.splitList(strings.TrimSpace(text)) {
			elements = append(elements, part)
		}
	case len(elements) > 1 && !f.IsList() && f.Kind() == KindText:
		texts := make([]string, len(elements))
		for i, element := range elements {
			texts[i] = from.asText(element, c)
		}
		return notation.JoinList(texts), nil
	}
	var converted []any
	seen := map[string]bool{}
	for _, element := range elements {
		one, err := f.convertOne(element, from, merges, c)
		if err != nil {
			return nil, err
		}
		if text := value.Text(one); one != nil && !seen[text] { // merged options may coincide
			converted, seen[text] = append(converted, one), true
		}
	}
	switch {
	case len(converted) == 0:
		return nil, nil
	case f.IsList():
		return converted, nil
	case len(converted) > 1:
		return nil, problem.Errorf("these are %d values, and the field would hold one", len(converted))
	}
	return converted[0], nil
}

func (f *Field) convertOne(v any, from *Field, merges Merges, c notation.Conventions) (any, error) {
	text, isText := v.(string)
	if merges != nil {
		if option := merges[NameKey(from.asText(v, c))]; option != "" {
			return option, nil
		}
	}
	switch to, was := f.Kind(), from.Kind(); {
	case to == was && (to != KindOption || f.Option(text) != nil):
		return v, nil
	case to == KindText:
		return from.asText(v, c), nil
	case was == KindDateTime && to == KindDate:
		return clockOf(v, c).Format(DateLayout), nil
	case was == KindDateTime && to == KindTime:
		return clockOf(v, c).Format(TimeLayout), nil
	case v == true && to == KindNumber:
		return value.Int(1), nil
	case v == false && to == KindNumber:
		return value.Int(0), nil
	case was == KindOption && to == KindOption && isText:
		return v, nil // Normalize refuses it, and names the options
	}
	return f.ParseOne(from.PlainText(v, c), c)
}

func clockOf(instant any, c notation.Conventions) time.Time {
	t, _ := ParseInstant(instant) // it is a stored value
	return t.In(c.Location())
}

// asText is PlainText, except that an option stays its value, by which filters, flows and programs know it.
func (f *Field) asText(v any, c notation.Conventions) string {
	if text, ok := v.(string); ok && f.Kind() == KindOption {
		return text
	}
	return f.PlainText(v, c)
}
