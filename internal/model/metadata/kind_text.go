package metadata

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/currency"
	"golang.org/x/text/language"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

// KindText is a string.
const KindText Kind = 1

// The text types that other code names.
const (
	FieldText     FieldType = "text"
	FieldEmail    FieldType = "email"
	FieldURL      FieldType = "url"
	FieldPhone    FieldType = "phone"
	FieldPassword FieldType = "password"
	FieldSecret   FieldType = "secret"
)

type textKind struct{}

func init() { define(KindText, textKind{}) }

func (textKind) traits() Traits {
	return Traits{Guide: "text_fields", Example: `"Ada"`, Base: KindText, FreeText: true, Words: true}
}

func (textKind) types() []FieldTypeInfo {
	keys := []string{"maxLength", "minLength", "format"}
	freeKeys := slices.Concat(keys, []string{"valueDomain", "referenceVia"})
	return []FieldTypeInfo{
		{Type: FieldText, Keys: freeKeys, Holds: "one line of text"},
		{Type: "textarea", Keys: freeKeys, Holds: "text, which may have several lines", Input: "textarea"},
		{Type: "markdown", Keys: freeKeys, Holds: "text in Markdown", Input: "textarea", Hint: "In Markdown."},
		{Type: "html", Keys: freeKeys, Holds: "text in HTML", Input: "textarea", Hint: "In HTML."},
		{Type: "richtext", Keys: freeKeys, Holds: "formatted text", Input: "textarea", Hint: "Plain text or HTML."},
		{Type: "code", Keys: append([]string{"language"}, freeKeys...), Holds: "source code as text", Input: "textarea"},
		{Type: FieldEmail, Keys: keys, Holds: `an e-mail address such as "name@example.com"`, Asked: "an email address such as name@example.com", Input: "email"},
		{Type: FieldURL, Keys: keys, Holds: `a URL such as "https://example.com" or "/path"`, Asked: "a web address such as https://example.com", Input: "url"},
		{Type: FieldPhone, Keys: keys, Holds: "a phone number of five or more digits, spaces and +()-.", Input: "tel"},
		{Type: FieldPassword, Keys: keys, Holds: "text that is masked when read", Input: "password"},
		{Type: FieldSecret, Keys: keys, Holds: "text that is masked when read and encrypted in the store", Input: "password"},
		{Type: "color", Keys: keys, Holds: `a color as text, such as "#2563EB"`},
		{Type: "signature", Keys: keys, Holds: "a signature as text", Input: "textarea"},
		{Type: "qrcode", Keys: keys, Holds: "the text of a QR code"},
	}
}

func (textKind) operand(f *Field, v any) (any, error) { return operandOf[string](f, v) }

func (textKind) check(f *Field, stored any) error {
	text := stored.(string)
	if text == "" {
		return nil
	}
	if f.MaxLength != nil || f.MinLength != nil {
		length := utf8.RuneCountInString(text)
		if f.MaxLength != nil && length > *f.MaxLength {
			return fmt.Errorf("the text has %d characters; give at most %d", length, *f.MaxLength)
		}
		if f.MinLength != nil && length < *f.MinLength {
			return fmt.Errorf("the text has %d characters; give at least %d", length, *f.MinLength)
		}
	}
	switch {
	case !HasFormat(text, string(f.Type)):
		return f.misfit(text)
	case f.Format != "" && !HasFormat(text, f.Format):
		return fmt.Errorf("the text is not in the field's format; give a valid %s", f.Format)
	case f.ValueDomain != "":
		return checkDomain(text, f.ValueDomain)
	}
	return nil
}

func (textKind) parse(f *Field, text string, _ notation.Conventions) (any, error) {
	if f.Type == FieldEmail || f.Type == FieldURL {
		if text = strings.TrimSpace(text); text == "" {
			return nil, nil
		}
	}
	return text, nil
}

func (textKind) plainText(_ *Field, stored any, _ notation.Conventions) string {
	return value.Text(stored)
}

var textFormats = map[string]*regexp.Regexp{
	"email": regexp.MustCompile(`^[^\s@]+@[^\s@]+\.[^\s@]+$`),
	"url":   regexp.MustCompile(`^(?:[a-zA-Z][a-zA-Z0-9+.-]*://\S+|/\S*|data:.+|blob:\S+)$`),
	"phone": regexp.MustCompile(`^[0-9 +().-]{5,}$`),
}

// HasFormat reports whether text is an "email", "url", "phone" or "json". Any
// other format is a hint for display, which all text meets.
func HasFormat(text, format string) bool {
	if format == "json" {
		return jsontext.Value(text).IsValid()
	}
	pattern, ok := textFormats[format]
	return !ok || pattern.MatchString(text)
}

func checkDomain(text, domain string) error {
	switch domain {
	case "iana_time_zone":
		if _, ok := value.Zone(text); !ok {
			return fmt.Errorf(`%s is not a time zone; give an IANA name such as "Europe/Berlin"`, problem.Quote(text))
		}
	case "iso_4217_currency":
		if unit, err := currency.ParseISO(text); err != nil || unit.String() != text {
			return fmt.Errorf(`%s is not a currency; give an ISO 4217 code such as "EUR"`, problem.Quote(text))
		}
	case "iso_3166_alpha2":
		if region, err := language.ParseRegion(text); err != nil || !region.IsCountry() || region.String() != text {
			return fmt.Errorf(`%s is not a country; give an ISO 3166 code of two letters, such as "DE"`, problem.Quote(text))
		}
	}
	return nil
}
