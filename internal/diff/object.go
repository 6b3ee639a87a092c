package diff

import "github.com/draftgate/draftgate/internal/metadata"

var sharingInWords = map[string]string{
	metadata.Private:            "each record is private to its owner",
	metadata.PublicRead:         "everyone with a grant reads all records, and owners edit",
	metadata.PublicReadWrite:    "everyone with a grant reads and edits all records",
	metadata.ControlledByParent: "access follows the parent record",
}

// SharingInWords says what a sharing model means.
func SharingInWords(model string) string { return sharingInWords[model] }

// Object describes a change to an object.
func Object(v Versions[metadata.Object]) Description {
	d := v.describe("object", func(o *metadata.Object) string {
		return " with " + Count(o.Fields.Len(), "field") + "; " + sharingInWords[o.Sharing()]
	})
	oldNames := map[uint32]string{}
	for name := range orZero(v.Before).Fields.All() {
		oldNames[v.Live.FieldKey(v.Name, name)] = name
	}
	for name := range orZero(v.After).Fields.All() {
		if old := oldNames[v.Next.FieldKey(v.Name, name)]; old != "" && old != name {
			d.say("Renames the field %s to %s and keeps its values.", word(old), word(name))
		}
	}
	return d
}

// TypeInWords is a field's type with its target, such as "lookup to account".
func TypeInWords(field *metadata.Field) string {
	text := word(string(field.Type))
	if field.Reference != "" {
		text += " to " + word(field.Reference)
	}
	if field.Multiple {
		text += ", multiple"
	}
	return text
}
