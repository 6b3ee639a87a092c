package expr

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// formatters gives the function for which each formatter is another spelling: x | date:long is formatDate(x, "long").
// So a formatter is checked, traced and limited like any other code.
var formatters = map[string]string{
	"date": "formatDate", "datetime": "formatDatetime", "time": "formatTime",
	"number": "formatNumber", "currency": "formatCurrency", "percent": "formatPercent", "label": "optionLabel",
	"upper": "upper", "lower": "lower", "trim": "trim", "truncate": "truncate", "default": "ifBlank",
}

// splitFormatters cuts a token at each single | outside its strings.
func splitFormatters(token string) (code string, written []string) {
	if !strings.Contains(token, "|") {
		return token, nil
	}
	from := 0
	for at, b := range []byte(strings.ReplaceAll(maskStrings(token), "||", "  ")) {
		if b == '|' {
			written, from = append(written, strings.TrimSpace(token[from:at])), at+1
		}
	}
	if written == nil {
		return token, nil
	}
	return written[0], append(written[1:], strings.TrimSpace(token[from:]))
}

// codeArgument matches the start of a formatter's argument that is a string, a number or a path. Any other is text
// without its quotes, as in currency:EUR.
var codeArgument = pattern(`^(['"]|\d+$|[a-z]\w*\.[a-z])`)

// formatted wraps code in the calls that its formatters stand for.
func (c *checker) formatted(code string, written []string) (source string, ok bool) {
	if len(written) > maxDepth {
		c.fail("there are more than %d formatters; use fewer", maxDepth)
		return "", false
	}
	for _, formatter := range written {
		name, argument, _ := strings.Cut(formatter, ":")
		name, argument = strings.TrimSpace(name), strings.TrimSpace(argument)
		function, known := formatters[name]
		if !known {
			c.fail("a single | is followed by a formatter, and %s is none; %s", problem.Quote(name), problem.Suggest(name, maps.Keys(formatters)))
			return "", false
		}
		if argument != "" && !codeArgument().MatchString(argument) {
			argument = strconv.Quote(argument)
		}
		if argument != "" {
			code += ", " + argument
		}
		code = function + "(" + code + ")"
	}
	return code, true
}

// usualFormatter names the formatter that makes a value of a type fit for people to read, or "" if it needs none.
func usualFormatter(t Type) string {
	switch field := cmp.Or(t.Field, t.Element().Field); {
	case t.Kind.isDated() || t.Kind == KindTime:
		return t.Kind.String()
	case field == nil:
	case field.Kind() == metadata.KindOption:
		return "label"
	case t.Kind != KindNumber:
	case field.Type == metadata.FieldCurrency || field.CurrencyConfig != nil:
		return "currency"
	case field.Type == metadata.FieldPercent:
		return "percent"
	}
	return ""
}

// The patterns of the named styles. ObjectStack's short style, 1/5/27, is left out, since readers disagree on its meaning.
var (
	dateStyles = map[string]string{
		"": "D MMM YYYY", "short": "D MMM YYYY", "medium": "D MMM YYYY", "long": "D MMMM YYYY", "full": "dddd, D MMMM YYYY", "iso": "YYYY-MM-DD",
	}
	// patternLayouts has the Go layout of each part of a pattern.
	patternLayouts = map[string]string{
		"YYYY": "2006", "YY": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1", "DD": "02", "D": "2", "dddd": "Monday", "ddd": "Mon",
		"HH": "15", "hh": "03", "h": "3", "mm": "04", "ss": "05", "A": "PM", "z": "MST",
	}
	patternPart = pattern(`\[[^\]]*\]|Y+|M+|D+|d+|[Hh]+|m+|s+|[A-Za-z]`)
)

const patternNeed = `long, full, iso, or a pattern such as "DD.MM.YYYY HH:mm" or "MMM D [at] h:mm A"`

// byPattern writes a time by a pattern, in which brackets keep words as they are. It fails on any other letters.
func byPattern(t time.Time, pattern string) (text string, err error) {
	text = patternPart().ReplaceAllStringFunc(pattern, func(part string) string {
		if part[0] == '[' {
			return part[1 : len(part)-1]
		}
		if patternLayouts[part] == "" {
			err = failure("a date's style must be " + patternNeed)
		}
		return t.Format(patternLayouts[part])
	})
	return text, err
}

// formatNeed is narrowerNeed for the literal text that a format function is given after its value.
func formatNeed(name, text string) (need string, fits bool) {
	if name == "formatCurrency" {
		_, err := currency.ParseISO(text)
		return `a currency's code such as "EUR"`, err == nil
	}
	_, err := byPattern(time.Time{}, text)
	return patternNeed, err == nil || dateStyles[text] != "" && name != "formatTime"
}

// local returns a moment as the deployment's clocks show it.
func (r *run) local(m moment) time.Time { return m.asInstant(r.zone()).In(r.zone()) }

// optionalText returns the second argument of a function, if it is text.
func optionalText(a []any) (text string) {
	if len(a) > 1 {
		text, _ = a[1].(string)
	}
	return text
}

func formatFunctions() []*function {
	// number defines a function that writes a number. Its body gets the arguments as they were written.
	number := func(usage string, second Kind, body func(n decimal.Decimal, field *metadata.Field, a []any) string) *function {
		return &function{usage: usage, params: kinds(KindNumber, second), optional: 1, exact: true, usesField: true, result: KindText, run: func(_ *run, a []any) (any, error) {
			return body(finish(a[0]).(decimal.Decimal), a[len(a)-1].(*metadata.Field), a[:len(a)-1]), nil
		}}
	}
	// digits returns the pattern for the decimals that are asked for, or else for up to three.
	digits := func(a []any) string {
		if len(a) < 2 {
			return "0,0.[000]"
		}
		return "0,0." + strings.Repeat("0", int(max(0, min(20, approximate(a[1]))))) + "[]"
	}
	return []*function{
		define("formatDate(date, style?)", KindText, kinds(KindDateTime, KindText), func(r *run, a []any) (any, error) {
			return byPattern(r.local(a[0].(moment)), cmp.Or(dateStyles[optionalText(a)], optionalText(a)))
		}).withOptional(),
		define("formatDatetime(date, style?)", KindText, kinds(KindDateTime, KindText), func(r *run, a []any) (any, error) {
			style := optionalText(a)
			if style == "iso" {
				return a[0].(moment).asInstant(r.zone()).text()
			} else if dateStyles[style] != "" {
				style = dateStyles[style] + ", HH:mm z"
			}
			return byPattern(r.local(a[0].(moment)), style)
		}).withOptional(),
		define("formatTime(time, pattern?)", KindText, kinds(KindText, KindText), formatTime).withOptional(),
		number("formatNumber(number, decimals?)", KindNumber, func(n decimal.Decimal, _ *metadata.Field, a []any) string {
			return notation.Figure{Pattern: digits(a)}.Text(n)
		}),
		number("formatPercent(fraction, decimals?)", KindNumber, func(n decimal.Decimal, field *metadata.Field, a []any) string {
			if field.Type != metadata.FieldPercent || field.IsFraction() {
				n = n.Shift(2)
			}
			return notation.Figure{Pattern: digits(a), Suffix: "%"}.Text(n)
		}),
		number("formatCurrency(number, code?)", KindText, formatCurrency),
		{usage: "optionLabel(value)", params: kinds(KindAny), usesField: true, result: KindText, run: optionLabel},
		define("truncate(text, length?)", KindText, kinds(KindText, KindNumber), func(_ *run, a []any) (any, error) {
			runes, length := []rune(a[0].(string)), 80.0
			if len(a) > 1 {
				length = max(1, a[1].(float64))
			}
			if float64(len(runes)) <= length {
				return a[0], nil
			}
			return string(runes[:int(length)-1]) + "…", nil
		}).withOptional(),
		define("ifBlank(x, text)", KindText, kinds(KindAny, KindAny), func(_ *run, a []any) (any, error) { return cmp.Or(toText(a[0]), toText(a[1])), nil }),
	}
}

func formatTime(r *run, a []any) (any, error) {
	text := a[0].(string)
	clock, isClock := parseClock(text)
	if m, ok := parseMoment(text); ok {
		clock = r.local(m)
	} else if text == "" {
		return nil, nil
	} else if !isClock {
		return nil, failure("formatTime needs a time, or a date and time")
	}
	return byPattern(clock, cmp.Or(optionalText(a), "HH:mm"))
}

// formatCurrency writes an amount with its currency's decimals, or with its field's if that has more.
func formatCurrency(n decimal.Decimal, field *metadata.Field, a []any) string {
	code := strings.ToUpper(optionalText(a))
	if code == "" && field.CurrencyConfig != nil {
		code = field.CurrencyConfig.DefaultCurrency
	}
	decimals := 2
	if unit, err := currency.ParseISO(code); err == nil {
		decimals, _ = currency.Standard.Rounding(unit)
	}
	more := min(20, max(0, field.ShownDecimals()-max(2, decimals)))
	return notation.Figure{Pattern: "0,0." + strings.Repeat("0", decimals) + "[" + strings.Repeat("0", more) + "]", Currency: code}.Text(n)
}

func optionLabel(_ *run, a []any) (any, error) {
	chosen, isList := a[0].([]any)
	if !isList {
		chosen = a[:1]
	}
	labels := make([]string, len(chosen))
	for i, v := range chosen {
		labels[i] = toText(v)
		if option := a[1].(*metadata.Field).Option(labels[i]); option != nil {
			labels[i] = option.Label.Or(labels[i])
		}
	}
	return strings.Join(labels, ", "), nil
}
