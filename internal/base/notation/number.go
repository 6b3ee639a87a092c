package notation

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"
	"golang.org/x/text/width"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

// Number is a number with the unit that was written beside it.
type Number struct {
	// Value is the number as it was written: 15 for "15%".
	Value   decimal.Decimal
	Percent bool
	// Currency is a sign or a code, such as "€" or "EUR", or empty.
	Currency string
}

// ReadNumber reads a number such as 1234.5, "1.234,50 €", "($1,234.50)" or "15 %".
func ReadNumber(text string, c Conventions) (Number, error) {
	if c.Exact {
		sign, digits := "", text
		if rest, negative := strings.CutPrefix(text, "-"); negative {
			sign, digits = "-", rest
		}
		if strings.HasPrefix(digits, ".") {
			digits = "0" + digits
		}
		n, ok := jsonNumber(sign + digits)
		if !ok {
			return Number{}, notANumber(text, ".")
		}
		return Number{Value: n}, nil
	}
	w, ok := splitNumber(text)
	if !ok {
		return Number{}, notANumber(text, c.Decimal)
	}
	var plain string
	if c.Decimal != "" {
		plain = w.plain(c.Decimal)
	} else if plain = w.plain("."); plain == "" {
		plain = w.plain(",")
	} else if strings.ContainsAny(w.digits, ".,") && w.plain(",") != "" {
		return Number{}, &UnclearError{text, NeedsDecimal}
	}
	if w.Value, ok = jsonNumber(plain); !ok {
		return Number{}, notANumber(text, c.Decimal)
	}
	return w.Number, nil
}

// DecimalOf returns the decimal separator that a number proves its writer to use. It is
// empty if the text is no number, or can be read with either, as 12 and 1,234 can.
func DecimalOf(text string) string {
	w, ok := splitNumber(text)
	switch point, comma := w.plain(".") != "", w.plain(",") != ""; {
	case !ok || point == comma:
		return ""
	case point:
		return "."
	}
	return ","
}

// NumberText writes a number without grouping marks. If the decimal separator is not known,
// it uses a point, and writes 1.234 as 1.2340 so that the point cannot be taken for a grouping mark.
func NumberText(n decimal.Decimal, c Conventions) string {
	text := n.String()
	if c.Decimal != "" {
		return strings.Replace(text, ".", c.Decimal, 1)
	}
	if whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), "."); areGroups([]string{whole, fraction}) {
		return text + "0"
	}
	return text
}

// CouldBeIn reports whether the number's currency, if it has one, can be the one with an ISO 4217 code.
func (n Number) CouldBeIn(code string) bool {
	if n.Currency == "" {
		return true
	}
	unit, err := currency.ParseISO(code)
	if err != nil {
		return true
	}
	code = unit.String()
	if codes, isWord := currencyWords[strings.TrimSuffix(n.Currency, ".")]; isWord {
		return strings.Contains(codes, code)
	}
	// What is left is a code, a sign such as $, or a sign with the letters of a country, such as US$ and R$.
	country := strings.TrimRightFunc(n.Currency, isCurrencySign)
	sign, usual := strings.ReplaceAll(n.Currency[len(country):], "￥", "¥"), fmt.Sprint(currency.NarrowSymbol(unit))
	return strings.HasPrefix(code, country) && strings.Contains(usual, sign) || n.Currency == fmt.Sprint(currency.Symbol(unit))
}

func notANumber(text, separator string) error {
	example := "1234.5"
	if separator == "," {
		example = "1234,5"
	}
	return fmt.Errorf("%s is not a number; write it as in %s", problem.Quote(text), example)
}

// jsonNumber reads a number in JSON's notation, within the limits that hold for any request.
func jsonNumber(text string) (decimal.Decimal, bool) {
	if raw := jsontext.Value(text); raw.Kind() != '0' || shape.Limits(raw) != nil {
		return decimal.Decimal{}, false
	}
	n, err := decimal.NewFromString(strings.TrimSpace(text))
	return n, err == nil
}

// writtenNumber is a number whose separators have not been interpreted yet.
type writtenNumber struct {
	Number
	sign, digits, exponent string
}

// splitNumber takes the sign and the unit off both ends of a number.
func splitNumber(text string) (w writtenNumber, ok bool) {
	text = tidy(text)
	first, last := strings.IndexFunc(text, isDigit), strings.LastIndexFunc(text, isDigit)
	if first < 0 {
		// The accounting format of spreadsheets shows zero as a dash beside the currency.
		w.digits = "0"
		return w, w.readMarks(text) && w.Currency != "" && w.sign == "-"
	}
	// The point of ".5" belongs to the number, and that of "Rs.5" to the currency.
	if before := text[:first]; strings.HasSuffix(before, ".") || strings.HasSuffix(before, ",") {
		if r, _ := utf8.DecodeLastRuneInString(before[:first-1]); !unicode.IsLetter(r) {
			first--
		}
	}
	before, after := text[:first], text[last+1:]
	w.digits = text[first : last+1]
	if at := strings.IndexAny(w.digits, "eE"); at >= 0 {
		w.digits, w.exponent = w.digits[:at], w.digits[at:]
	}
	if strings.Contains(before, "(") && strings.Contains(after, ")") {
		before, after = strings.Replace(before, "(", "-", 1), strings.Replace(after, ")", " ", 1)
	}
	if w.exponent == "" && (strings.HasPrefix(after, ",-") || strings.HasPrefix(after, ".-")) { // a price with no cents
		w.digits, after = w.digits+after[:1]+"00", after[2:]
	}
	return w, w.readMarks(before) && w.readMarks(after)
}

// readMarks reads what stands on one side of the digits. A number has at most one sign and one unit.
func (w *writtenNumber) readMarks(marks string) bool {
	const signs = "+-−–"
	for {
		marks = strings.TrimLeftFunc(marks, isBlank)
		r, size := utf8.DecodeRuneInString(marks)
		switch {
		case marks == "":
			return true
		case strings.ContainsRune(signs, r):
			if w.sign != "" {
				return false
			}
			if w.sign = "-"; r == '+' {
				w.sign = "+"
			}
		case w.Percent || w.Currency != "":
			return false
		case r == '%':
			w.Percent = true
		default:
			if size = strings.IndexFunc(marks, func(r rune) bool { return isBlank(r) || strings.ContainsRune(signs, r) }); size < 0 {
				size = len(marks)
			}
			// Letters joined to the digits by a hyphen, as in TOP-15, make a code and not an amount.
			if w.Currency = marks[:size]; !isCurrency(w.Currency) || marks[size:] == "-" && !strings.ContainsFunc(w.Currency, isCurrencySign) {
				return false
			}
		}
		marks = marks[size:]
	}
}

// plain returns the number in JSON's notation, or nothing if it cannot be read with this decimal separator.
func (w *writtenNumber) plain(separator string) string {
	whole, fraction, hasFraction := strings.Cut(w.digits, separator)
	if hasFraction && !isDigits(fraction) {
		return ""
	}
	if at := strings.IndexFunc(whole, func(r rune) bool { return !isDigit(r) }); at >= 0 {
		mark, _ := utf8.DecodeRuneInString(whole[at:])
		groups := strings.Split(whole, string(mark))
		if w.exponent != "" || !unicode.Is(unicode.Zs, mark) && !strings.ContainsRune(".,'’", mark) || !areGroups(groups) {
			return ""
		}
		whole = strings.Join(groups, "")
	}
	if whole = strings.TrimLeft(whole, "0"); whole == "" {
		whole = "0"
	}
	if hasFraction {
		whole += "." + fraction
	}
	return strings.TrimPrefix(w.sign, "+") + whole + w.exponent
}

// areGroups reports whether digits are grouped in thousands, or as in India: 12,34,567.
func areGroups(groups []string) bool {
	first, middle, last := groups[0], groups[1:len(groups)-1], groups[len(groups)-1]
	size := 3
	if len(middle) > 0 && len(middle[0]) == 2 {
		size = 2
	}
	return isDigits(first) && first[0] != '0' && len(first) <= size && isDigits(last) && len(last) == 3 &&
		!slices.ContainsFunc(middle, func(group string) bool { return !isDigits(group) || len(group) != size })
}

// currencyWords maps the currencies that are written as a word to the codes that each may stand for.
var currencyWords = map[string]string{
	"kr": "DKK ISK NOK SEK", "Kr": "DKK ISK NOK SEK", "zł": "PLN", "Kč": "CZK", "Ft": "HUF", "lei": "MDL RON", "Fr": "CHF XAF XOF XPF",
	"Rs": "INR LKR MUR NPR PKR", "Rp": "IDR", "RM": "MYR", "TL": "TRY", "руб": "BYN RUB", "грн": "UAH", "лв": "BGN", "円": "JPY", "元": "CNY TWD",
}

func isCurrency(word string) bool {
	// A sign may have the letters of a country before it, as in US$ and R$.
	if sign := strings.TrimLeftFunc(word, unicode.IsUpper); len(word)-len(sign) <= 3 && utf8.RuneCountInString(sign) == 1 && strings.ContainsFunc(sign, isCurrencySign) {
		return true
	}
	return isCurrencyCode(word) || currencyWords[strings.TrimSuffix(word, ".")] != ""
}

func isCurrencyCode(word string) bool {
	unit, err := currency.ParseISO(word)
	return err == nil && unit.String() == word
}

func isCurrencySign(r rune) bool { return unicode.Is(unicode.Sc, r) }

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isDigits(text string) bool { return text != "" && strings.TrimLeftFunc(text, isDigit) == "" }

// tidy trims a text, and gives the wide digits of Japanese and Chinese keyboards their usual form.
func tidy(text string) string { return width.Fold.String(strings.TrimFunc(text, isBlank)) }

// isBlank includes the invisible marks of writing direction, which come along with copied text.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
}
