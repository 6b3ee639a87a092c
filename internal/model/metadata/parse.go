package metadata

import (
	"strings"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/value"
)

// Parse reads a value from text as a person wrote it, such as a cell of a spreadsheet. Empty text gives nil.
// The result has yet to pass Normalize, and a reference is still the text that names its record.
// If the text has two readings, the error is a *notation.UnclearError.
func (f *Field) Parse(text string, c notation.Conventions) (any, error) {
	if !f.IsList() {
		return f.ParseOne(text, c)
	}
	return f.ParseEach(f.splitList(strings.TrimSpace(text)), c)
}

// splitList returns the text of each value in a cell, which may also be a JSON array.
func (f *Field) splitList(text string) (texts []string) {
	if option, _ := f.optionNamed(text); option != nil { // its label may hold a comma
		return []string{text}
	}
	if strings.HasPrefix(text, "[") {
		if array, err := parseJSON(text); err == nil {
			for _, element := range array.([]any) {
				texts = append(texts, value.Text(element))
			}
			return texts
		}
	}
	return notation.SplitList(text)
}

// ParseEach reads a list from one text for each element. It leaves out empty ones, and gives nil for an empty list.
func (f *Field) ParseEach(texts []string, c notation.Conventions) (any, error) {
	var elements []any
	for _, text := range texts {
		element, err := f.ParseOne(text, c)
		if err != nil {
			return nil, err
		}
		if element != nil {
			elements = append(elements, element)
		}
	}
	if elements == nil {
		return nil, nil
	}
	return elements, nil
}

// ParseOne is like Parse, but reads only one element if the field is a list.
func (f *Field) ParseOne(text string, c notation.Conventions) (any, error) {
	kind := kinds[f.Kind()]
	if !kind.FreeText {
		text = strings.TrimSpace(text)
	}
	if text == "" {
		return nil, nil
	}
	return kind.parse(f, text, c)
}

// ParseParts reads a structured value from texts in the order of its type's Parts. It gives nil if all are empty.
func (f *Field) ParseParts(texts []string, c notation.Conventions) (any, error) {
	members := map[string]any{}
	for i, part := range f.Type.Info().Parts[:len(texts)] {
		member, err := (&Field{Type: part.Type}).ParseOne(strings.TrimSpace(texts[i]), c)
		if err != nil {
			return nil, err
		}
		if member != nil {
			members[part.Key] = member
		}
	}
	if len(members) == 0 {
		return nil, nil
	}
	return members, nil
}

// PartTexts is the inverse of ParseParts. It returns nil if the type has no parts, or if the value has other members too.
func (f *Field) PartTexts(v any) (texts []string) {
	members, _ := v.(map[string]any)
	known := 0
	for _, part := range f.Type.Info().Parts {
		member, ok := members[part.Key]
		if texts = append(texts, value.Text(member)); ok {
			known++
		}
	}
	if known < len(members) {
		return nil
	}
	return texts
}

// PlainText writes a stored value, or one element of a list, so that Parse reads it again under the same conventions.
func (f *Field) PlainText(v any, c notation.Conventions) string {
	kind := kinds[f.Kind()]
	elements, isList := v.([]any)
	switch {
	case v == nil:
		return ""
	case !isList || kind.Structured && !f.IsList():
		return kind.plainText(f, v, c)
	}
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = f.PlainText(element, c)
	}
	return notation.JoinList(texts)
}
