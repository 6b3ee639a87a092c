package importer

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/currency"
	"golang.org/x/text/unicode/norm"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// Title suggests a label for the object of a file.
func (d *Description) Title() string {
	if len(d.Sheets) > 1 {
		return d.Sheet
	}
	return plain.Name(strings.ReplaceAll(strings.TrimSuffix(d.Name, path.Ext(d.Name)), "-", " "))
}

// Types returns the field types that can hold the column, the narrowest first.
func (c Profile) Types() []metadata.FieldType {
	types := []metadata.FieldType{c.Type}
	for _, other := range slices.Concat(c.fits, []metadata.FieldType{metadata.FieldText, "textarea"}) {
		if !slices.Contains(types, other) {
			types = append(types, other)
		}
	}
	return types
}

// The parts of a definition that a design sets.
type (
	designedField struct {
		Type     metadata.FieldType `json:"type"`
		Label    string             `json:"label"`
		Options  []designedOption   `json:"options,omitzero"`
		Currency map[string]string  `json:"currencyConfig,omitzero"`
	}
	designedOption struct {
		Label string `json:"label"`
		Value string `json:"value"`
	}
)

// Design returns the name and definition of an object with a field for each column. Each
// field's label is its header, so the file then imports with no mapping.
func Design(label string, columns []Profile) (name string, definition jsontext.Value, err error) {
	taken := slices.Clone(reservedWords)
	fields := []byte("{") // written in turn, since a map would lose the columns' order
	for i, c := range columns {
		f := designedField{Type: c.Type, Label: c.Header}
		var values []string
		for _, label := range c.Options {
			if c.Type == metadata.FieldSelect {
				f.Options = append(f.Options, designedOption{label, freeName(label, "option", &values)})
			}
		}
		if unit, err := currency.ParseISO(cmp.Or(currencyOfSign[c.Currency], c.Currency)); err == nil && c.Type == metadata.FieldCurrency {
			f.Currency = map[string]string{"defaultCurrency": unit.String()}
		}
		encoded, err := json.Marshal(f)
		if err != nil {
			return "", nil, err
		}
		if i > 0 {
			fields = append(fields, ',')
		}
		fields = append(append(fields, `"`+freeName(c.Header, "column", &taken)+`":`...), encoded...)
	}
	definition, err = json.Marshal(struct {
		Label   string         `json:"label"`
		Sharing string         `json:"sharingModel"`
		Fields  jsontext.Value `json:"fields"`
	}{label, "public_read_write", append(fields, '}')})
	return freeName(label, "sheet", new(slices.Clone(reservedWords))), definition, err
}

// currencyOfSign holds the signs that have one usual meaning.
var currencyOfSign = map[string]string{"€": "EUR", "£": "GBP", "₹": "INR"}

// reservedWords cannot follow "record." in an expression.
var reservedWords = []string{"in", "true", "false", "null"}

// freeName makes a name from a label, which differs from those that are taken, and adds it to them.
// It begins with prefix if the label gives no name of its own.
func freeName(label, prefix string, taken *[]string) string {
	const maxBytes = 40
	unaccented := strings.Map(func(r rune) rune {
		if unicode.IsMark(r) {
			return -1
		}
		return r
	}, norm.NFD.String(collation.Fold(label)))
	base := strings.Join(strings.FieldsFunc(unaccented, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "_")
	if len(base) < 2 || base[0] <= '9' || metadata.SystemField(base) != nil || strings.HasPrefix(base, "sys_") {
		base = prefix + "_" + base
	}
	base = strings.TrimRight(base[:min(len(base), maxBytes)], "_")
	name := base
	for n := 2; slices.Contains(*taken, name); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	*taken = append(*taken, name)
	return name
}
