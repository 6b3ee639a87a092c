package describe

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const maxDescriptionBytes = 1000

// ObjectSchema is what a client needs to read and write an object's records.
type ObjectSchema struct {
	Name        string `json:"name"`
	Label       string `json:"label"`
	Description string `json:"description,omitzero"`
	State       State  `json:"state"`
	NameField   string `json:"nameField,omitzero"`
	// Fields are the declared ones, or a page of them if there is a NextCursor.
	Fields         []FieldSchema `json:"fields"`
	NextCursor     string        `json:"nextCursor,omitzero"`
	SystemFields   []string      `json:"systemFields"`
	EnableFeatures shape.Object  `json:"enableFeatures"`
	Draft          *ObjectDraft  `json:"draft,omitzero"`
}

// FieldSchema is one field of an ObjectSchema.
type FieldSchema struct {
	Name        string             `json:"name"`
	Type        metadata.FieldType `json:"type"`
	Label       string             `json:"label"`
	Required    bool               `json:"required"`
	Description string             `json:"description,omitzero"`
	Multiple    bool               `json:"multiple,omitzero"`
	Unique      bool               `json:"unique,omitzero"`
	Readonly    bool               `json:"readonly,omitzero"`
	Reference   string             `json:"reference,omitzero"`
	Options     []OptionSchema     `json:"options,omitzero"`
	// OptionsOmitted counts the options that only describe_metadata shows.
	OptionsOmitted int            `json:"optionsOmitted,omitzero"`
	DefaultValue   jsontext.Value `json:"defaultValue,omitzero"`
	Min            jsontext.Value `json:"min,omitzero"`
	Max            jsontext.Value `json:"max,omitzero"`
	Scale          *int           `json:"scale,omitzero"`
	MaxLength      *int           `json:"maxLength,omitzero"`
}

// OptionSchema is one choice of a field.
type OptionSchema struct {
	Value   string `json:"value"`
	Label   string `json:"label"`
	Default bool   `json:"default,omitzero"`
}

// ObjectDraft is how an object's draft differs from the published object.
type ObjectDraft struct {
	Op          authoring.Op `json:"op"`
	ChangedKeys []string     `json:"changedKeys,omitzero"`
	// Fields are those that are added or changed, as drafted.
	Fields        []FieldSchema `json:"fields,omitzero"`
	FieldsOmitted int           `json:"fieldsOmitted,omitzero"`
	RemovedFields []string      `json:"removedFields,omitzero"`
}

// newObjectSchema returns an object's schema and, separately for paging, its declared fields that are not hidden.
func newObjectSchema(object *catalog.Object, hidden []string) (schema *ObjectSchema, fields []FieldSchema) {
	def := object.Def
	schema = &ObjectSchema{
		Name: def.Name, Label: authoring.ShortLabel(object.Entry.Item), State: StatePublished,
		Description:    problem.Shorten(string(def.Description), maxDescriptionBytes),
		EnableFeatures: shape.Object("{}"),
	}
	if enable := gjson.GetBytes(object.Entry.Raw, "enable"); enable.IsObject() && len(enable.Raw) <= maxDescriptionBytes {
		schema.EnableFeatures = shape.Object(enable.Raw)
	}
	if title := def.TitleField(); title != nil && !slices.Contains(hidden, title.Name) {
		schema.NameField = title.Name
	}
	for field := range def.AllFields() {
		switch {
		case slices.Contains(hidden, field.Name):
		case object.Keys[field.Name] == 0:
			schema.SystemFields = append(schema.SystemFields, field.Name)
		default:
			fields = append(fields, fieldSchema(field))
		}
	}
	return schema, fields
}

func fieldSchema(f *metadata.Field) FieldSchema {
	schema := FieldSchema{
		Name: f.Name, Type: f.Type, Label: problem.Shorten(f.Label.Or(f.Name), authoring.MaxLabelBytes), Required: f.IsRequired(),
		Description: problem.Shorten(string(f.Description), maxDescriptionBytes),
		Multiple:    f.IsList(), Unique: f.IsUnique(), Readonly: f.Readonly || f.IsServerSet(), Reference: f.Target(),
		Min: numberJSON(f.Min), Max: numberJSON(f.Max), Scale: f.Scale, MaxLength: f.MaxLength,
	}
	if !f.IsMasked() && len(f.DefaultValue) <= maxDescriptionBytes {
		schema.DefaultValue = f.DefaultValue
	}
	for _, option := range f.Options {
		schema.Options = append(schema.Options, OptionSchema{option.Value, problem.Shorten(string(option.Label), authoring.MaxLabelBytes), option.Default})
	}
	schema.Options = authoring.Fitting(schema.Options, authoring.ListBudget, shape.EncodedSize)
	schema.OptionsOmitted = len(f.Options) - len(schema.Options)
	return schema
}

func numberJSON(n *metadata.Number) jsontext.Value {
	if n == nil {
		return nil
	}
	return jsontext.Value(n.String())
}

// objectDraft compares an object with its draft, which is nil for a deletion.
func objectDraft(live, drafted *catalog.Object) *ObjectDraft {
	if drafted == nil {
		return &ObjectDraft{Op: authoring.OpDelete}
	}
	changes := diff.Changes(live.Entry.Raw, drafted.Entry.Raw)
	touched := map[string]bool{}
	for _, change := range changes {
		if rest, ok := strings.CutPrefix(string(change.Path), "fields."); ok {
			name, _, _ := strings.Cut(rest, ".")
			touched[name] = true
		}
	}
	var fields []FieldSchema
	for name, field := range drafted.Def.Fields.All() {
		if touched[name] {
			fields = append(fields, fieldSchema(field))
		}
	}
	removed := slices.DeleteFunc(slices.Clone(live.Def.Fields.Keys()), func(name string) bool { return drafted.Keys[name] != 0 })
	draft := &ObjectDraft{Op: authoring.OpUpdate, ChangedKeys: draft.ChangedKeys(changes), Fields: authoring.Fitting(fields, authoring.ListBudget, shape.EncodedSize)}
	draft.FieldsOmitted = len(fields) - len(draft.Fields)
	if len(removed) > 0 {
		draft.RemovedFields = authoring.CutShort(removed)
	}
	return draft
}
