package notation

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// outcome is the value, the convention that is needed, or "refused".
func outcome(read string, err error) string {
	if unclear, ok := errors.AsType[*UnclearError](err); ok {
		return string(unclear.Needs)
	}
	if err != nil {
		return "refused"
	}
	return read
}

func TestNumbersAreReadAsPeopleWriteThem(t *testing.T) {
	for separator, cases := range map[string]map[string][]string{
		"": {
			"1234.5":            {"1234.5", "１２３４．５", "1234,5", "1,234.50", "1.234,50 €", "1 234,5", "1\u202f234,5\u00a0kr", "CHF 1'234.50", "US$1,234.5", "+1234.5", "1.2345E+3", "\u200e1234.5"},
			"-1234.5":           {"-1234.5", "(1,234.50)", "($1,234.50)", "$ (1,234.50)", "-$1,234.50", "$-1,234.50", "1.234,50-", "−1234,5", "EUR -1234.5"},
			"1234567":           {"1,234,567", "1.234.567", "12,34,567", "Rs.12,34,567", "1.234.567,-"},
			"0.125":             {"0.125", "0,125", ".125", "$.125", "0,125 %"},
			"1234.567":          {"1234.567", "1234,567"},
			"12345678901234567": {"12345678901234567"},
			"123":               {"0123"},
			"0":                 {"0", " $ -   "},
			"decimal":           {"1,234", "1.234", "$12,345"},
			"refused": {
				"", "-", "$", "vmx-15", "TOP-15", "1,2,3", "1.2.3", "12 34", "--1", "(-1)", "(1", "$5%", "5 kg", "0x10", "NaN", "1e999999999", "1e",
				"2027-05-01", "1/2", "10.0.0.1", "192.168.100.1", "1,234.567,8", "555-1234", "1 234.567 8", strings.Repeat("9", 200),
			},
		},
		".": {"1234": {"1,234"}, "1.234": {"1.234"}, "refused": {"9,99", "1.234,5"}},
		",": {"1234": {"1.234"}, "9.99": {"9,99"}, "refused": {"9.99", "1,234.5"}},
	} {
		for want, texts := range cases {
			for _, text := range texts {
				n, err := ReadNumber(text, Conventions{Decimal: separator})
				if got := outcome(n.Value.String(), err); got != want {
					t.Errorf("%q with the separator %q: got %s, want %s", text, separator, got, want)
				}
			}
		}
	}
}

func TestDatesAreReadAsPeopleWriteThem(t *testing.T) {
	for c, cases := range map[Conventions]map[string][]string{
		{}: {
			"2027-05-13 00:00:00": {
				"2027-05-13", "2027/5/13", "20270513", "13/5/2027", "5/13/2027", "13.05.2027", "13. Mai 2027", "13-MAY-2027", "May 13th, 2027",
				"Thursday, 13 May 2027", "13 de mayo de 2027", "2027年5月13日", "２０２７／５／１３", "2027-May-13", "13May2027", "5/13/2027 12:00 AM",
			},
			"2027-05-13 21:30:00": {
				"2027-05-13T21:30", "2027-05-13 21:30:00.000", "5/13/2027 9:30\u202fPM", "May 13, 2027 at 9:30 p.m.", "13.05.2027, 21.30 Uhr", "13 mai 2027 à 21h30",
				"2027-05-13T21:30:00Z", "2027-05-13 23:30:00+02", "2027-05-13T17:00:00-04:30", "Thu, 13 May 2027 22:30:00 +0100", "2027-05-13 21:30 UTC",
			},
			"2027-05-05 00:00:00": {"5/5/2027"},
			"dateOrder":           {"1/5/2027", "01.05.2027", "1/5/27"},
			"century":             {"3/14/55", "1-May-27"},
			"refused": {
				"", "vmx-15", "2027", "May 2027", "13 May", "13 May 10:30", "2027-02-30", "13/13/2027", "0/5/2027", "1/5/202", "1 jui 2027", "46000",
				"2027-05-13 25:00", "2027-05-13 9", "2027-05-13 9:30 EST", "2027-05-13 13:00 pm", "2027-05-13 and more", "1.2.3",
			},
		},
		{DateOrder: DayFirst, Century: 1950}:   {"2027-05-01 00:00:00": {"1/5/27", "2027-05-01", "May 1 27"}, "1955-03-14 00:00:00": {"14.3.55"}, "refused": {"5/13/2027"}},
		{DateOrder: MonthFirst, Century: 2000}: {"2055-01-05 00:00:00": {"1/5/55", "5 Jan 55"}, "refused": {"13/5/2027"}},
	} {
		for want, texts := range cases {
			for _, text := range texts {
				m, err := ReadMoment(text, c)
				instant, _ := m.Instant(time.UTC)
				if got := outcome(instant.Format(time.DateTime), err); got != want {
					t.Errorf("%q with %+v: got %s, want %s", text, c, got, want)
				}
			}
		}
	}
}

func TestWhatOneValueProvesOfItsWriter(t *testing.T) {
	for text, want := range map[string]string{
		"9,99": ",", "1.234.567": ",", "$1,234.50": ".", "0.125": ".", "1,234": "", "12": "", "a,b": "",
		"13/5/27": DayFirst, "5/13/2027 9:30": MonthFirst, "1/5/2027": "", "2027-05-13": "", "13 May 2027": "", "55/5/13": "",
	} {
		if got := DecimalOf(text) + DateOrderOf(text); got != want {
			t.Errorf("%q proves %q, want %q", text, got, want)
		}
	}
}

func TestListsAreSplitAtTheirStrongestSeparator(t *testing.T) {
	for text, want := range map[string][]string{
		"a, b,,c": {"a", "b", "c"}, "Smith, Ann; Lee, Bo": {"Smith, Ann", "Lee, Bo"}, "a;b\r\nc": {"a;b", "c"}, "a|b": {"a", "b"},
		`x, "a; b"`: {"x", "a; b"}, `5" nail, 6" nail`: {`5" nail`, `6" nail`}, " ": nil,
	} {
		if got := SplitList(text); !slices.Equal(got, want) {
			t.Errorf("%q is split into %q, want %q", text, got, want)
		}
	}
}

func TestAnyListSurvivesBeingJoined(t *testing.T) {
	const letters = "ab \"\n;|,["
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		values := make([]string, 1+random.IntN(3))
		for i := range values {
			for range 1 + random.IntN(4) {
				values[i] += string(letters[random.IntN(len(letters))])
			}
		}
		if got := SplitList(JoinList(values)); !slices.Equal(got, values) {
			t.Fatalf("%q came back from %q as %q", values, JoinList(values), got)
		}
	}
}

func TestAnAmountNamesItsCurrency(t *testing.T) {
	for text, want := range map[string]string{
		"5": "EUR USD CAD BRL SEK JPY", "5 €": "EUR", "EUR 5": "EUR", "$5": "USD CAD BRL", "US$5": "USD", "C$5": "CAD", "R$ 5": "BRL", "5 kr.": "SEK", "￥5": "JPY", "5 zł": "",
	} {
		n, err := ReadNumber(text, Conventions{})
		codes := slices.DeleteFunc(strings.Fields("EUR USD CAD BRL SEK JPY"), func(code string) bool { return !n.CouldBeIn(code) })
		if got := strings.Join(codes, " "); got != want || err != nil {
			t.Errorf("%q could be in %q (%v), want %q", text, got, err, want)
		}
	}
}
