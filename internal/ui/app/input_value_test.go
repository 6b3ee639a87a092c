package app

import (
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func TestAValueSurvivesItsInputs(t *testing.T) {
	zone, err := time.LoadLocation("Pacific/Auckland")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][2]string{
		{"text", `" spaced "`}, {"textarea", `"a\n\nb\n"`}, {"number", `-0.000000000000000000000123`}, {"number", `123456789012345678901234567890`},
		{"date", `"2027-01-01"`}, {"datetime", `"2027-01-01T23:00:00.000Z"`}, {"datetime", `"2027-06-01T00:00:59.000Z"`}, {"time", `"00:00:00"`},
		{"boolean", `false`}, {"tags", `["a, b","c"]`}, {"file", `{"name":"a","url":"/a"}`}, {"json", `"text"`}, {"json", `{"a":[1.5,null]}`},
		{"location", `{"lat":-1.5,"lng":0}`}, {"address", `{"city":"Oslo"}`}, {"address", `{"city":"Oslo","floor":"3"}`},
	} {
		f := &metadata.Field{Type: metadata.FieldType(c[0])}
		stored, _ := value.Decode(jsontext.Value(c[1]))
		texts := textsOf(f, stored, zone)
		for i := range texts {
			texts[i] = strings.ReplaceAll(texts[i], "\n", "\r\n")
		}
		parsed, err := parse(f, texts, zone)
		if err == nil {
			parsed, err = f.Normalize(parsed)
		}
		if got := string(value.AppendJSON(nil, parsed)); got != c[1] || err != nil {
			t.Errorf("the %s %s came back from %q as %s, %v", c[0], c[1], texts, got, err)
		}
	}
}

func TestWhatIsNoNumberIsRefused(t *testing.T) {
	for _, text := range []string{"1,5", "1 000", "0x10", "NaN", "1e999999999", "--1", "-", "+-1", `"1"`} {
		if n, err := parseOne(&metadata.Field{Type: metadata.FieldNumber}, text, time.UTC); err == nil {
			t.Errorf("%s is read as %v", text, n)
		}
	}
}
