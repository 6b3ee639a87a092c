package metadata

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/value"
)

const colours = `"options":[{"label":"Red, dark","value":"red"},{"label":"Grün","value":"green"},{"label":"Other","value":"aa"},{"label":"Other","value":"bb"}]`

func fieldWith(t testing.TB, fieldType FieldType, settings string) *Field {
	t.Helper()
	f := &Field{Name: "it", Type: fieldType}
	if err := json.Unmarshal([]byte("{"+settings+"}"), f); err != nil {
		t.Fatal(err)
	}
	return f
}

func berlin(t *testing.T) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestFieldsReadTextAsPeopleWriteIt(t *testing.T) {
	const refused, euros = "refused", `"currencyConfig":{"defaultCurrency":"EUR"}`
	conventions := notation.Conventions{Zone: berlin(t)}
	for _, c := range []struct {
		fieldType            FieldType
		settings, text, want string
	}{
		{"text", "", " 0123", `" 0123"`}, {"email", "", " a@example.com ", `"a@example.com"`}, {"boolean", "", " ", "null"},
		{"boolean", "", "YES", "true"}, {"toggle", "", "0", "false"}, {"boolean", "", "maybe", refused},
		{"number", "", "12,5 %", "0.125"}, {"percent", "", "15%", "0.15"}, {"percent", `"max":100`, "15%", "15"}, {"percent", "", "$5", refused},
		{"progress", "", "50%", "50"}, {"progress", `"max":10`, "50%", "5"}, {"currency", "", "5%", refused},
		{"currency", euros, "9,99 €", "9.99"}, {"currency", euros, "$9.99", refused}, {"currency", euros, "9.99 USD", refused},
		{"date", "", "13.5.2027 00:00", `"2027-05-13"`}, {"date", "", "13.5.2027 14:00", refused},
		{"datetime", "", "13 May 2027", `"2027-05-12T22:00:00.000Z"`}, {"datetime", "", "2027-03-28 02:30", refused},
		{"time", "", "9:05 pm", `"21:05:00"`}, {"time", "", "9", refused},
		{"select", colours, " GRÜN ", `"green"`}, {"select", colours, "Red", `"red"`}, {"select", colours, "Other", refused}, {"select", colours, "Blue", refused},
		{"multiselect", colours, "Red, dark", `["red"]`}, {"multiselect", colours, "red, dark; grün", `["red","green"]`},
		{"tags", "", `["a","b, c"]`, `["a","b, c"]`}, {"tags", "", " , ", "null"}, {"lookup", "", " Acme, Inc. ", `"Acme, Inc."`},
		{"location", "", "59,913; 10,75", `{"lat":59.913,"lng":10.75}`}, {"location", "", "Oslo", refused}, {"address", "", "1 Main St", `{"formatted":"1 Main St"}`},
	} {
		v, err := fieldWith(t, c.fieldType, c.settings).Parse(c.text, conventions)
		got := string(value.AppendJSON(nil, v))
		if err != nil {
			got = refused
		}
		if got != c.want {
			t.Errorf("the %s %q: got %s (%v), want %s", c.fieldType, c.text, got, err, c.want)
		}
	}
}

// samples has stored values of each kind.
var samples = []struct {
	fieldType        FieldType
	settings, stored string
}{
	{"text", "", `" a\r\n"`}, {"number", "", "-1.234"}, {"number", "", "12345678901234567890.5"}, {"percent", "", "0.01234"}, {"percent", `"max":100`, "12.5"},
	{"date", "", `"0033-01-02"`}, {"datetime", "", `"2027-10-31T00:30:00.120Z"`}, {"datetime", "", `"2027-10-31T01:30:00.000Z"`},
	{"time", "", `"00:00:00"`}, {"time", "", `"23:59:01"`}, {"boolean", "", "false"},
	{"select", colours, `"bb"`}, {"multiselect", colours, `["red"]`}, {"multiselect", colours, `["green","red","aa"]`}, {"tags", "", `["[1]"," a; \"b\""]`},
	{"lookup", `"multiple":true`, `["a","b"]`}, {"file", `"multiple":true`, `["/a,b",{"name":"a","url":"/a"}]`},
	{"json", "", `"text"`}, {"vector", "", "[1,2.5]"}, {"location", "", `{"lat":-1.234,"lng":0}`}, {"location", "", `{"altitude":3,"lat":1,"lng":2}`},
	{"address", "", `{"formatted":"1 Main St"}`}, {"address", "", `{"city":"Oslo"}`}, {"formula", "", `"text"`},
}

func TestPlainTextIsReadBackUnchanged(t *testing.T) {
	for _, c := range []notation.Conventions{{}, {Zone: berlin(t), Decimal: ",", DateOrder: notation.DayFirst}, {Decimal: "."}} {
		for _, sample := range samples {
			f := fieldWith(t, sample.fieldType, sample.settings)
			stored, _ := value.Decode(jsontext.Value(sample.stored))
			text := f.PlainText(stored, c)
			v, err := f.Parse(text, c)
			if err == nil {
				v, err = f.Normalize(v)
			}
			if got := string(value.AppendJSON(nil, v)); got != sample.stored || err != nil {
				t.Errorf("the %s %s came back from %q as %s, %v", f.Type, sample.stored, text, got, err)
			}
		}
	}
}

func TestWhateverIsReadCanBeWrittenAndReadAgain(t *testing.T) {
	pieces := strings.Split(`0|1|5|12|31|234|2027|2027-05-13|9:30|.|,|-|/|:|;| |(|)|%|€|e|T|Z|+02|pm|May|"|[|]|{|}|é|yes`, "|")
	random, c := rand.New(rand.NewPCG(1, 2)), notation.Conventions{Zone: berlin(t), DateOrder: notation.MonthFirst, Century: 1950}
	for range 3000 {
		text := ""
		for range 1 + random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		for _, fieldType := range []FieldType{"number", "percent", "date", "datetime", "time", "boolean", "tags", "location", "address", "file"} {
			f := &Field{Type: fieldType}
			first, err := f.Parse(text, c)
			if err != nil {
				continue
			}
			second, err := f.Parse(f.PlainText(first, c), c)
			if value.Text(first) != value.Text(second) || err != nil {
				t.Errorf("the %s %q is read as %s, and then as %s, %v", fieldType, text, value.Text(first), value.Text(second), err)
			}
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, c := range [][3]string{
		{"number", "", "1234.5"}, {"currency", `"currencyConfig":{"defaultCurrency":"EUR"}`, "1.234,50 €"}, {"date", "", "13/5/2027"},
		{"datetime", "", "May 13, 2027 9:30 PM"}, {"select", colours, "GRÜN"}, {"tags", "", "a, b, c"},
	} {
		b.Run(c[0], func(b *testing.B) {
			f := fieldWith(b, FieldType(c[0]), c[1])
			for b.Loop() {
				if _, err := f.Parse(c[2], notation.Conventions{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
