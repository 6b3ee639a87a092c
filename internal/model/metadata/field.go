package metadata

import (
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// Field is one field of an object.
type Field struct {
	// Name is always set on a field that came from an Object.
	Name        string         `json:"name,omitzero" jsonschema_description:"Optional; the field's key in fields is its name."`
	Type        FieldType      `json:"type" jsonschema:"required"`
	Label       Label          `json:"label,omitzero"`
	Description Label          `json:"description,omitzero"`
	RenamedFrom string         `json:"renamedFrom,omitzero" jsonschema_description:"The field's former name. Its stored values are kept."`
	Fill        jsontext.Value `json:"fill,omitzero" jsonschema_description:"Written once to stored records: a literal fills empty values, and {\"dialect\":\"cel\",\"source\":\"...\"} computes each from record as published."`

	Required     bool           `json:"required,omitzero"`
	Storage      FieldStorage   `json:"storage,omitzero"`
	Unique       Uniqueness     `json:"unique,omitzero"`
	ExternalID   bool           `json:"externalId,omitzero"`
	Searchable   bool           `json:"searchable,omitzero"`
	Sortable     DefaultTrue    `json:"sortable,omitzero"`
	TrackHistory bool           `json:"trackHistory,omitzero"`
	Multiple     bool           `json:"multiple,omitzero" jsonschema_description:"The value is an array. For select, radio, lookup, user and file types."`
	DefaultValue jsontext.Value `json:"defaultValue,omitzero" jsonschema_description:"A literal, \"NOW()\", \"current_user\" or {\"dialect\":\"cel\",\"source\":\"...\"}."`

	Readonly            bool         `json:"readonly,omitzero" jsonschema_description:"Only the system may write it."`
	ReadonlyWhen        Expression   `json:"readonlyWhen,omitzero" jsonschema_description:"CEL over record, previous and, on a detail object, parent."`
	RequiredWhen        Expression   `json:"requiredWhen,omitzero" jsonschema_description:"CEL over record, previous and, on a detail object, parent."`
	VisibleWhen         Expression   `json:"visibleWhen,omitzero" jsonschema_description:"CEL over record and current_user. Affects forms, not access."`
	Hidden              bool         `json:"hidden,omitzero"`
	Internal            bool         `json:"internal,omitzero" jsonschema_description:"Never returned by the data API."`
	System              bool         `json:"system,omitzero"`
	RequiredPermissions []string     `json:"requiredPermissions,omitzero" jsonschema_description:"Capabilities needed to read or write it."`
	MaskingRule         *MaskingRule `json:"maskingRule,omitzero"`
	AckPlaintextMasking bool         `json:"ackPlaintextMasking,omitzero"`

	MaxLength    *int   `json:"maxLength,omitzero" jsonschema:"minimum=1"`
	MinLength    *int   `json:"minLength,omitzero" jsonschema:"minimum=0"`
	Format       string `json:"format,omitzero"`
	ValueDomain  string `json:"valueDomain,omitzero" jsonschema:"enum=iana_time_zone,enum=iso_4217_currency,enum=iso_3166_alpha2"`
	Language     string `json:"language,omitzero"`
	ReferenceVia string `json:"referenceVia,omitzero" jsonschema_description:"A sibling field that names the object whose id this text holds."`

	Min            *Number         `json:"min,omitzero"`
	Max            *Number         `json:"max,omitzero"`
	Precision      *int            `json:"precision,omitzero" jsonschema:"minimum=0,maximum=100" jsonschema_description:"Digits in all."`
	Scale          *int            `json:"scale,omitzero" jsonschema:"minimum=0,maximum=100" jsonschema_description:"Digits after the decimal point."`
	Step           *Number         `json:"step,omitzero"`
	CurrencyConfig *CurrencyConfig `json:"currencyConfig,omitzero"`

	Options []Option `json:"options,omitzero"`

	Reference      string         `json:"reference,omitzero" jsonschema_description:"The object that a lookup or master_detail points to."`
	DeleteBehavior string         `json:"deleteBehavior,omitzero" jsonschema:"enum=set_null,enum=cascade,enum=restrict"`
	LookupFilters  []LookupFilter `json:"lookupFilters,omitzero"`
	DependsOn      []FieldRef     `json:"dependsOn,omitzero"`

	Accept     []string `json:"accept,omitzero"`
	MaxSize    *int64   `json:"maxSize,omitzero" jsonschema:"minimum=1"`
	Dimensions *int     `json:"dimensions,omitzero" jsonschema:"minimum=1"`

	Expression        Expression `json:"expression,omitzero" jsonschema_description:"A formula's CEL over record, such as record.price * record.quantity."`
	ReturnType        string     `json:"returnType,omitzero" jsonschema:"enum=number,enum=text,enum=boolean,enum=date,enum=datetime,enum=time"`
	SummaryOperations *Summary   `json:"summaryOperations,omitzero"`
	AutonumberFormat  string     `json:"autonumberFormat,omitzero" jsonschema_description:"Literal text, one counter such as {0000}, and optionally {YYYY} {YY} {MM} {DD} {YYYYMMDD} {field_name}."`

	FieldDisplay

	// FollowsLookups is set by compile.Decode on a formula that reads other records,
	// directly or through other formulas. Its value depends on who reads it.
	FollowsLookups bool `json:"-"`
	// GivesList is set on a formula whose value is a list, for which there is no returnType.
	GivesList bool `json:"-"`

	// object is the object that declares the field.
	object string
	// dangles is true if the object that the field points to is missing. Object.WithoutTargets sets it.
	dangles bool
	// optionAt maps each option's value to its index. It is nil if there are few options.
	optionAt map[string]int
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (Field) JSONSchemaExtend(s *jsonschema.Schema) {
	refuseRetired(s, "conditionalRequired", "use requiredWhen")
	refuseRetired(s, "formula", "put the formula in expression")
}

// FieldStorage holds constraints on the stored value.
type FieldStorage struct {
	NotNull bool `json:"notNull,omitzero"`
}

// Option is one of the values that a select, or another option field, can hold.
type Option struct {
	Label       Label        `json:"label" jsonschema:"required"`
	Value       string       `json:"value" jsonschema:"required" jsonschema_description:"What is stored: two or more of a-z, 0-9, _ and ., starting with a letter."`
	Description Label        `json:"description,omitzero"`
	Default     bool         `json:"default,omitzero"`
	Kind        string       `json:"kind,omitzero" jsonschema:"enum=open,enum=won,enum=lost" jsonschema_description:"For display only."`
	RenamedFrom FormerValues `json:"renamedFrom,omitzero" jsonschema_description:"Stored values that become this one."`
	VisibleWhen Expression   `json:"visibleWhen,omitzero" jsonschema_description:"CEL over record and current_user. Also enforced on write."`
	Display
}

// CurrencyConfig says how an amount is shown.
type CurrencyConfig struct {
	Precision       *int   `json:"precision,omitzero" jsonschema:"minimum=0,maximum=10"`
	CurrencyMode    string `json:"currencyMode,omitzero" jsonschema:"enum=dynamic,enum=fixed"`
	DefaultCurrency string `json:"defaultCurrency,omitzero"`
}

// Summary aggregates the records of a child object.
type Summary struct {
	Object            string       `json:"object" jsonschema:"required"`
	Field             string       `json:"field,omitzero" jsonschema_description:"The child's field to aggregate. Not needed for count."`
	Function          string       `json:"function" jsonschema:"required,enum=count,enum=sum,enum=min,enum=max,enum=avg"`
	RelationshipField string       `json:"relationshipField,omitzero" jsonschema_description:"The child's link to this object, if it has several."`
	Filter            shape.Object `json:"filter,omitzero"`
}

// LookupFilter narrows the records that a picker offers.
type LookupFilter struct {
	Field    string         `json:"field" jsonschema:"required"`
	Operator string         `json:"operator" jsonschema:"required,enum=eq,enum=ne,enum=gt,enum=lt,enum=gte,enum=lte,enum=contains,enum=in,enum=notIn"`
	Value    jsontext.Value `json:"value" jsonschema:"required"`
}

// Uniqueness is "true", "false", "organization", "global" or empty. A
// deployment has one organization, so the scopes mean the same.
type Uniqueness string

// On reports whether values must be unique.
func (u Uniqueness) On() bool { return u != "" && u != "false" }

// JSONSchema implements jsonschema's custom schema hook.
func (Uniqueness) JSONSchema() *jsonschema.Schema {
	return anyOf(ofKind("boolean"), oneOfWords("organization", "global"))
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (u *Uniqueness) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return decodeWord(dec, (*string)(u))
}

// MaskingRule hides part of a value. Without a Preset, it shows only the first KeepHead and the last KeepTail characters.
type MaskingRule struct {
	Preset   string `json:"-"`
	KeepHead int    `json:"keepHead" jsonschema:"required,minimum=0"`
	KeepTail int    `json:"keepTail" jsonschema:"required,minimum=0"`
}

type maskingRule MaskingRule

// JSONSchema implements jsonschema's custom schema hook.
func (MaskingRule) JSONSchema() *jsonschema.Schema {
	return anyOf(oneOfWords("phone", "id_card", "bank_account", "email", "name"), shape.Inline[maskingRule]())
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (m *MaskingRule) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return decodeShorthand(dec, &m.Preset, (*maskingRule)(m))
}

var returnKinds = map[string]Kind{"number": KindNumber, "text": KindText, "boolean": KindBool, "date": KindDate, "datetime": KindDateTime, "time": KindTime}

// Kind is the kind of the field's value, or of each element if IsList.
func (f *Field) Kind() Kind {
	switch {
	case f.Type == FieldFormula || f.Type == FieldSummary && f.ReturnType != "":
		return returnKinds[f.ReturnType]
	case f.Type == FieldTags && len(f.Options) == 0:
		return KindText
	}
	return f.Type.Info().Kind
}

// IsList reports whether the field's value is an array of its Kind.
func (f *Field) IsList() bool { return f.Multiple || f.Type.Info().List }

// IsRequired reports whether every record must have a value.
func (f *Field) IsRequired() bool { return f.Required || f.Storage.NotNull }

// IsUnique reports whether no two records may have the same value.
func (f *Field) IsUnique() bool {
	return f.Unique.On() || f.Type == FieldAutonumber && f.Unique == ""
}

// IsComputed reports whether the field is a formula, summary or autonumber.
func (f *Field) IsComputed() bool {
	return f.Type == FieldFormula || f.Type == FieldSummary || f.Type == FieldAutonumber
}

// IsSystem reports whether every object has a field of this name.
func (f *Field) IsSystem() bool { return SystemField(f.Name) != nil }

// IsServerSet reports whether no write may give the field a value, not even one with system
// rights. That holds for computed fields, and for the system fields other than owner_id.
func (f *Field) IsServerSet() bool { return f.IsComputed() || f.IsSystem() && f.Name != OwnerID }

// IsMasked reports whether the field's value is hidden from everyone who reads it.
func (f *Field) IsMasked() bool { return f.Type == FieldPassword || f.Type == FieldSecret }

// HasDefault reports whether a new record gets a value without being given one.
func (f *Field) HasDefault() bool {
	for i := range f.Options {
		if f.Options[i].Default {
			return true
		}
	}
	return len(f.DefaultValue) > 0 && f.DefaultValue.Kind() != 'n' || f.IsComputed() || f.IsSystem()
}
