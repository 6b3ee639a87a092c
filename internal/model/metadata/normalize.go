package metadata

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"
	"golang.org/x/text/language"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
)

// Normalize checks a value against the field's type and constraints, and
// returns it in its stored form. An error reads "what is wrong; how to fix it".
//
// nil passes: whether a value is required is the caller's concern. An empty
// string is nil for a date, time, option, reference or file. A number with too
// many decimals is refused.
func (f *Field) Normalize(v any) (any, error) {
	if v == nil {
		return nil, nil
	}
	if !f.IsList() {
		return f.normalizeOne(v)
	}
	elements, ok := v.([]any)
	if !ok {
		return nil, problem.Errorf("%s is not %s; this field holds several values%s", describe(v), problem.Either("an array", "a list"), problem.ForAgents(", so write ["+describe(v)+"]"))
	}
	list := make([]any, len(elements))
	for i, element := range elements {
		var err error
		if list[i], err = f.normalizeOne(element); err != nil {
			return nil, err
		}
		if list[i] == nil {
			return nil, errors.New("the array holds an empty value; leave it out")
		}
	}
	return list, nil
}

// NormalizeComputed is NormalizeIn for a value that an expression, a template or
// an aggregate computed: any number is rounded to the field's scale, and an
// instant in a date field becomes its day in zone.
func (f *Field) NormalizeComputed(v any, zone *time.Location) (any, error) {
	switch computed := v.(type) {
	case decimal.Decimal:
		if f.Scale != nil {
			v = computed.Round(int32(*f.Scale))
		}
	case string:
		if f.Kind() != KindDate {
			break
		}
		if instant, ok := ParseInstant(v); ok {
			v = instant.In(zone).Format(DateLayout)
		}
	}
	return f.NormalizeIn(v, zone)
}

// Operand returns the stored form of one value that is compared with the field,
// or with an element if it is a list. It checks the value's kind and that an
// option exists, but not bounds, lengths or formats.
func (f *Field) Operand(v any) (any, error) {
	kind := f.Kind()
	if v == nil || kind == KindAny || kind == KindJSON || kind == KindFile {
		return v, nil
	}
	switch typed := v.(type) {
	case bool:
		if kind == KindBool {
			return v, nil
		}
	case decimal.Decimal:
		if kind == KindNumber {
			return v, nil
		}
	case string:
		switch kind {
		case KindText, KindReference:
			return v, nil
		case KindOption:
			if f.Option(typed) == nil && len(f.Options) > 0 {
				return nil, problem.Errorf("%s", problem.Either(f.NoOption(typed), "this is not one of the options; choose one from the list"))
			}
			return v, nil
		case KindDate, KindDateTime, KindTime:
			if stored, ok := storedTime(kind, typed); ok {
				return stored, nil
			}
		}
	}
	return nil, f.misfit(v)
}

// NoOption is the message about a value that is none of the field's options.
func (f *Field) NoOption(text string) string {
	values := slices.Collect(f.OptionValues())
	nearest := problem.Nearest(text, f.OptionValues())
	for i := range f.Options {
		if strings.EqualFold(string(f.Options[i].Label), text) {
			nearest = f.Options[i].Value
		}
	}
	wrong := problem.Quote(text) + " is not an option of " + f.Name + "; "
	if nearest == "" {
		return wrong + "use one of " + problem.Choices(values)
	}
	return wrong + "did you mean " + problem.Quote(nearest) + "? The options are " + problem.Choices(values)
}

func (f *Field) normalizeOne(v any) (any, error) {
	kind := f.Kind()
	switch {
	case (kind == KindAny || kind == KindJSON || kind == KindFile) && value.DeeperThan(v, shape.MaxDepth):
		// No request holds such a value, but one that is computed from the last can grow until it cannot be read.
		return nil, fmt.Errorf("the value nests more than %d levels deep; flatten it", shape.MaxDepth)
	case v == nil || kind == KindAny:
		return v, nil
	case kind == KindJSON:
		return v, f.checkStructure(v)
	case v == "" && kind != KindText && kind != KindNumber && kind != KindBool:
		return nil, nil
	case kind == KindFile:
		return v, f.checkFile(v)
	}
	stored, err := f.Operand(v)
	switch {
	case err != nil:
		return nil, err
	case kind == KindText:
		return stored, f.checkText(stored.(string))
	case kind == KindNumber:
		return stored, f.checkNumber(stored.(decimal.Decimal))
	}
	return stored, nil
}

func (f *Field) misfit(v any) error {
	holds := f.Type.Info().Holds
	if f.IsComputed() && f.ReturnType != "" {
		holds = "a value of its returnType, " + f.ReturnType
	}
	forAgents := fmt.Sprintf("%s does not fit the %s field %s; give %s", describe(v), f.Type, f.Name, holds)
	return problem.Errorf("%s", problem.Either(forAgents, "this does not fit here; give "+cmp.Or(askedByType[f.Type], askedByKind[f.Kind()], holds)))
}

// askedByType and askedByKind say what a person should enter, where Holds speaks of JSON or ids.
var (
	askedByType = map[FieldType]string{
		FieldEmail: "an email address such as name@example.com", FieldURL: "a web address such as https://example.com",
		FieldLocation: "a latitude from -90 to 90 and a longitude from -180 to 180", FieldAddress: "an address",
	}
	askedByKind = map[Kind]string{
		KindNumber: "a number", KindBool: "Yes or No", KindDate: "a date", KindDateTime: "a date and a time", KindTime: "a time of day",
		KindOption: "one of the options", KindReference: "a record from the list", KindFile: "a link to a file",
	}
)

func describe(v any) string { return problem.Shorten(string(value.AppendJSON(nil, v)), 80) }

// storedTime converts between a day and its first instant, which loses nothing.
func storedTime(kind Kind, text string) (stored string, ok bool) {
	if kind == KindTime {
		if len(text) == len("15:04") {
			text += ":00"
		}
		_, err := time.Parse(TimeLayout, text)
		return text, err == nil && len(text) == len(TimeLayout)
	}
	layout := time.RFC3339
	switch {
	case len(text) == len(DateLayout):
		layout = DateLayout
	case len(text) > 16 && text[16] != ':':
		layout = "2006-01-02T15:04Z07:00"
	}
	t, err := time.Parse(layout, text)
	if t = t.UTC(); err != nil || t.Year() < 0 || t.Year() > 9999 {
		return "", false
	}
	switch {
	case kind == KindDateTime:
		return t.Format(DateTimeLayout), true
	case layout == DateLayout:
		return text, true
	}
	day := t.Format(DateLayout)
	return day, t.Equal(t.Truncate(24*time.Hour)) && strings.HasPrefix(text, day)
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

func (f *Field) checkText(text string) error {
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

func (f *Field) checkNumber(n decimal.Decimal) error {
	switch {
	case f.Min != nil && n.LessThan(f.Min.Decimal):
		return fmt.Errorf("%s is below the minimum; give at least %s", describe(n), f.Min)
	case f.Max != nil && n.GreaterThan(f.Max.Decimal):
		return fmt.Errorf("%s is above the maximum; give at most %s", describe(n), f.Max)
	case f.Scale != nil && -int(n.Exponent()) > *f.Scale && !n.Equal(n.Truncate(int32(*f.Scale))):
		return fmt.Errorf("%s has too many decimals; round it to %d", describe(n), *f.Scale)
	}
	if digits, limited := f.wholeDigits(); limited && n.Abs().GreaterThanOrEqual(decimal.New(1, int32(digits))) {
		return fmt.Errorf("%s has too many digits; give at most %d before the decimal point", describe(n), digits)
	}
	return nil
}

// wholeDigits is how many digits may precede the decimal point. Authors often
// write precision alone to mean decimals, so it binds only together with scale.
func (f *Field) wholeDigits() (digits int, limited bool) {
	if f.Precision == nil || f.Scale == nil || *f.Precision <= *f.Scale {
		return 0, false
	}
	return *f.Precision - *f.Scale, true
}

func (f *Field) checkFile(v any) error {
	if _, ok := v.(string); ok {
		return nil
	}
	file, _ := v.(map[string]any)
	if _, ok := file["url"].(string); !ok {
		return f.misfit(v)
	}
	if size, ok := value.Decimal(file["size"]); ok && f.MaxSize != nil && size.GreaterThan(decimal.NewFromInt(*f.MaxSize)) {
		return fmt.Errorf("the file has %s bytes; give one of at most %d", describe(size), *f.MaxSize)
	}
	if !f.acceptsFile(value.Text(file["name"]), value.Text(file["mimeType"])) {
		return fmt.Errorf("the field does not accept this kind of file; give one of %s", problem.Choices(f.Accept))
	}
	return nil
}

// acceptsFile tests extensions on the name and media types on the type. A link
// that does not state what one of them needs gets the benefit of the doubt.
func (f *Field) acceptsFile(name, mediaType string) bool {
	mediaType, _, _ = strings.Cut(strings.ToLower(mediaType), ";")
	return len(f.Accept) == 0 || slices.ContainsFunc(f.Accept, func(pattern string) bool {
		if pattern = strings.ToLower(pattern); !strings.Contains(pattern, "/") {
			return name == "" || strings.HasSuffix(strings.ToLower(name), "."+strings.TrimLeft(pattern, "*."))
		}
		matches, _ := path.Match(pattern, strings.TrimSpace(mediaType))
		return mediaType == "" || matches
	})
}

func (f *Field) checkStructure(v any) error {
	members, isObject := v.(map[string]any)
	elements, isArray := v.([]any)
	fits := true
	switch f.Type {
	case FieldLocation:
		fits = within(members["lat"], 90) && within(members["lng"], 180)
	case FieldAddress:
		fits = isObject
		for _, part := range members {
			_, isText := part.(string)
			fits = fits && (isText || part == nil)
		}
	case FieldComposite:
		fits = !isNotObject(v)
	case FieldRecord:
		fits = isObject
		for _, member := range members {
			fits = fits && !isNotObject(member)
		}
	case FieldRepeater:
		fits = isArray && !slices.ContainsFunc(elements, isNotObject)
	case FieldVector:
		fits = isArray && !slices.ContainsFunc(elements, isNotNumber)
		if fits && f.Dimensions != nil && len(elements) != *f.Dimensions {
			return fmt.Errorf("the vector has %d numbers; give %d", len(elements), *f.Dimensions)
		}
	}
	if !fits {
		return f.misfit(v)
	}
	return nil
}

func within(v any, bound int64) bool {
	n, ok := value.Decimal(v)
	return ok && n.Abs().LessThanOrEqual(decimal.NewFromInt(bound))
}

func isNotObject(v any) bool {
	_, isMap := v.(map[string]any)
	_, isRecord := v.(value.Row)
	return !isMap && !isRecord
}

func isNotNumber(v any) bool {
	_, ok := value.Decimal(v)
	return !ok
}
