package metadata

import (
	"github.com/invopop/jsonschema"
)

// FieldType is a field's type as its definition names it.
type FieldType string

// The field types that behave unlike others of their Kind.
const (
	FieldText         FieldType = "text"
	FieldEmail        FieldType = "email"
	FieldURL          FieldType = "url"
	FieldPhone        FieldType = "phone"
	FieldPassword     FieldType = "password"
	FieldSecret       FieldType = "secret"
	FieldNumber       FieldType = "number"
	FieldCurrency     FieldType = "currency"
	FieldPercent      FieldType = "percent"
	FieldDate         FieldType = "date"
	FieldDateTime     FieldType = "datetime"
	FieldBoolean      FieldType = "boolean"
	FieldSelect       FieldType = "select"
	FieldTags         FieldType = "tags"
	FieldLookup       FieldType = "lookup"
	FieldMasterDetail FieldType = "master_detail"
	FieldTree         FieldType = "tree"
	FieldUser         FieldType = "user"
	FieldLocation     FieldType = "location"
	FieldAddress      FieldType = "address"
	FieldJSON         FieldType = "json"
	FieldComposite    FieldType = "composite"
	FieldRepeater     FieldType = "repeater"
	FieldRecord       FieldType = "record"
	FieldVector       FieldType = "vector"
	FieldFormula      FieldType = "formula"
	FieldSummary      FieldType = "summary"
	FieldAutonumber   FieldType = "autonumber"
)

// Kind is the kind of value that a field holds, or each element of a list field.
type Kind uint8

// The kinds of value.
const (
	// KindAny is not known from the definition: a formula without returnType, or
	// a field whose type did not decode. Checks accept any use of it.
	KindAny       Kind = iota
	KindText           // string
	KindNumber         // decimal.Decimal
	KindBool           // bool
	KindDate           // string in DateLayout
	KindDateTime       // string in DateTimeLayout
	KindTime           // string in TimeLayout
	KindOption         // string, the value of one of the field's options
	KindReference      // string, the id of a record of Field.Target
	KindFile           // string, or a map with a url
	KindJSON           // structured data
)

// The stored forms of dates and times. Each sorts as text.
const (
	DateLayout     = "2006-01-02"
	DateTimeLayout = "2006-01-02T15:04:05.000Z"
	TimeLayout     = "15:04:05"
)

// FieldTypeInfo describes a field type.
type FieldTypeInfo struct {
	Type FieldType
	Kind Kind
	// List is true if the value is always an array.
	List bool
	// Keys are the type-specific keys that apply to it.
	Keys []string
	// Holds says in words what a value looks like.
	Holds string
}

var (
	textKeys   = []string{"maxLength", "minLength", "format", "valueDomain", "referenceVia"}
	stringKeys = []string{"maxLength", "minLength", "format"}
	numberKeys = []string{"min", "max", "precision", "scale", "step", "currencyConfig", "format"}
	timeKeys   = []string{"format"}
	choiceKeys = []string{"options", "multiple"}
	parentKeys = []string{"reference", "deleteBehavior", "lookupFilters"}
	lookupKeys = []string{"reference", "deleteBehavior", "lookupFilters", "multiple"}
	fileKeys   = []string{"accept", "maxSize", "multiple"}
)

const (
	holdsFile    = `a URL or file id, or {"url", "name", "size", "mimeType"}`
	holdsOption  = "the value of one option"
	holdsOptions = "an array of option values"
)

// FieldTypes lists every field type.
var FieldTypes = []FieldTypeInfo{
	{FieldText, KindText, false, textKeys, "one line of text"},
	{"textarea", KindText, false, textKeys, "text of several lines"},
	{"markdown", KindText, false, textKeys, "text in Markdown"},
	{"html", KindText, false, textKeys, "text in HTML"},
	{"richtext", KindText, false, textKeys, "formatted text"},
	{"code", KindText, false, append([]string{"language"}, textKeys...), "source code as text"},
	{FieldEmail, KindText, false, stringKeys, `an e-mail address such as "name@example.com"`},
	{FieldURL, KindText, false, stringKeys, `a URL such as "https://example.com" or "/path"`},
	{FieldPhone, KindText, false, stringKeys, "a phone number of five or more digits, spaces and +()-."},
	{FieldPassword, KindText, false, stringKeys, "text that is masked when read"},
	{FieldSecret, KindText, false, stringKeys, "text that is masked when read and encrypted in the store"},
	{"color", KindText, false, stringKeys, `a color as text, such as "#2563EB"`},
	{"signature", KindText, false, stringKeys, "a signature as text"},
	{"qrcode", KindText, false, stringKeys, "the text of a QR code"},
	{FieldNumber, KindNumber, false, numberKeys, "a number"},
	{FieldCurrency, KindNumber, false, numberKeys, "an amount as a number"},
	{FieldPercent, KindNumber, false, numberKeys, "a number: a fraction of 1, or a percentage if max is above 1"},
	{"rating", KindNumber, false, numberKeys, "a number"},
	{"slider", KindNumber, false, numberKeys, "a number"},
	{"progress", KindNumber, false, numberKeys, "a number"},
	{FieldDate, KindDate, false, timeKeys, `a date such as "2027-05-01"`},
	{FieldDateTime, KindDateTime, false, timeKeys, `an instant with its zone, such as "2027-05-01T09:30:00Z"`},
	{"time", KindTime, false, timeKeys, `a time of day such as "09:30" or "09:30:15"`},
	{FieldBoolean, KindBool, false, nil, "true or false"},
	{"toggle", KindBool, false, nil, "true or false"},
	{FieldSelect, KindOption, false, choiceKeys, holdsOption},
	{"radio", KindOption, false, choiceKeys, holdsOption},
	{"multiselect", KindOption, true, choiceKeys, holdsOptions},
	{"checkboxes", KindOption, true, choiceKeys, holdsOptions},
	{FieldTags, KindOption, true, choiceKeys, "an array of strings, which must be option values if there are options"},
	{FieldLookup, KindReference, false, lookupKeys, "a record's id"},
	{FieldMasterDetail, KindReference, false, parentKeys, "the id of the parent record"},
	{FieldTree, KindReference, false, parentKeys, "the id of the parent record in the same object"},
	{FieldUser, KindReference, false, lookupKeys, "a user's id"},
	{"image", KindFile, false, fileKeys, holdsFile},
	{"file", KindFile, false, fileKeys, holdsFile},
	{"avatar", KindFile, false, fileKeys, holdsFile},
	{"video", KindFile, false, fileKeys, holdsFile},
	{"audio", KindFile, false, fileKeys, holdsFile},
	{FieldLocation, KindJSON, false, nil, `{"lat", "lng"} in degrees, and optionally "altitude" and "accuracy"`},
	{FieldAddress, KindJSON, false, nil, "an object of strings: street, city, state, postalCode, country, countryCode, formatted"},
	{FieldJSON, KindJSON, false, []string{"language"}, "any JSON"},
	{FieldComposite, KindJSON, false, nil, "a JSON object"},
	{FieldRepeater, KindJSON, false, nil, "an array of objects"},
	{FieldRecord, KindJSON, false, nil, "an object whose members are objects"},
	{FieldVector, KindJSON, false, []string{"dimensions"}, "an array of numbers"},
	{FieldFormula, KindAny, false, []string{"expression", "returnType", "scale", "precision", "currencyConfig", "format"}, "the result of an expression, computed on each read"},
	{FieldSummary, KindNumber, false, []string{"summaryOperations", "returnType", "scale", "precision", "currencyConfig", "format"}, "a number, or the first or last date, aggregated from child records"},
	{FieldAutonumber, KindText, false, []string{"autonumberFormat", "format"}, "text with a counter, assigned when the record is created"},
}

var fieldTypeInfo = func() map[FieldType]*FieldTypeInfo {
	index := make(map[FieldType]*FieldTypeInfo, len(FieldTypes))
	for i := range FieldTypes {
		index[FieldTypes[i].Type] = &FieldTypes[i]
	}
	return index
}()

var unknownFieldType = FieldTypeInfo{Holds: "any value"}

// Info describes the type. An unknown type is of KindAny.
func (t FieldType) Info() *FieldTypeInfo {
	if info, ok := fieldTypeInfo[t]; ok {
		return info
	}
	return &unknownFieldType
}

// JSONSchema implements jsonschema's custom schema hook.
func (FieldType) JSONSchema() *jsonschema.Schema {
	s := ofKind("string")
	for _, info := range FieldTypes {
		s.Enum = append(s.Enum, string(info.Type))
	}
	return s
}
