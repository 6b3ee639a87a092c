package metadata

import (
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/value"
)

func fieldOf(t *testing.T, definition string) *Field {
	t.Helper()
	object, problems := Decode[Object]("note", []byte(`{"fields": {"f": {`+definition+`}}}`))
	if problems != nil {
		t.Fatal(problems)
	}
	return object.Field("f")
}

func normalize(t *testing.T, definition, written string) (string, error) {
	t.Helper()
	v, err := value.Decode([]byte(written))
	if err != nil {
		t.Fatal(err)
	}
	stored, err := fieldOf(t, definition).Normalize(v)
	return string(value.AppendJSON(nil, stored)), err
}

const twoOptions = `"options": [{"label": "Urgent", "value": "p1"}, {"label": "Low", "value": "low"}]`

func TestValuesHaveOneStoredForm(t *testing.T) {
	for _, c := range []struct{ field, written, stored string }{
		{`"type": "text", "maxLength": 2`, `"审批"`, `"审批"`},
		{`"type": "email"`, `""`, `""`},
		{`"type": "url"`, `"/a/b"`, `"/a/b"`},
		{`"type": "text", "valueDomain": "iana_time_zone"`, `"Pacific/Kiritimati"`, `"Pacific/Kiritimati"`},
		{`"type": "text", "valueDomain": "iso_4217_currency"`, `"EUR"`, `"EUR"`},
		{`"type": "text", "valueDomain": "iso_3166_alpha2"`, `"DE"`, `"DE"`},
		{`"type": "number"`, `9007199254740993`, `9007199254740993`},
		{`"type": "number", "scale": 1, "precision": 3, "max": 99.9`, `99.900`, `99.9`},
		{`"type": "date"`, `"2027-05-01"`, `"2027-05-01"`},
		{`"type": "date"`, `"2027-05-01T00:00:00.000Z"`, `"2027-05-01"`},
		{`"type": "date"`, `""`, `null`},
		{`"type": "datetime"`, `"2027-05-01T01:30:00+02:00"`, `"2027-04-30T23:30:00.000Z"`},
		{`"type": "datetime"`, `"2027-05-01T09:30Z"`, `"2027-05-01T09:30:00.000Z"`},
		{`"type": "datetime"`, `"2027-05-01"`, `"2027-05-01T00:00:00.000Z"`},
		{`"type": "time"`, `"09:30"`, `"09:30:00"`},
		{`"type": "multiselect", ` + twoOptions, `["low", "p1"]`, `["low","p1"]`},
		{`"type": "tags"`, `["Any text"]`, `["Any text"]`},
		{`"type": "image"`, `{"url": "/a.png"}`, `{"url":"/a.png"}`},
		{`"type": "location"`, `{"lat": -90, "lng": 180}`, `{"lat":-90,"lng":180}`},
		{`"type": "json"`, `""`, `""`},
	} {
		if stored, err := normalize(t, c.field, c.written); stored != c.stored || err != nil {
			t.Errorf("%s in {%s}: got %s, %v; want %s", c.written, c.field, stored, err, c.stored)
		}
	}
}

func TestValuesThatDoNotFitAreRefusedWithAFix(t *testing.T) {
	for _, c := range []struct{ field, written, fix string }{
		{`"type": "text"`, `7`, "give one line of text"},
		{`"type": "text", "maxLength": 2`, `"abc"`, "at most 2"},
		{`"type": "text", "minLength": 2`, `"a"`, "at least 2"},
		{`"type": "text", "format": "email"`, `"nobody"`, "a valid email"},
		{`"type": "text", "valueDomain": "iana_time_zone"`, `"Local"`, "IANA"},
		{`"type": "text", "valueDomain": "iso_4217_currency"`, `"eur"`, "ISO 4217"},
		{`"type": "text", "valueDomain": "iso_3166_alpha2"`, `"DEU"`, "two letters"},
		{`"type": "email"`, `"a@b"`, "e-mail address"},
		{`"type": "url"`, `"example.com"`, "https://"},
		{`"type": "phone"`, `"call me"`, "digits"},
		{`"type": "number"`, `"7"`, "give a number"},
		{`"type": "number"`, `""`, "give a number"},
		{`"type": "number", "min": 0`, `-0.1`, "at least 0"},
		{`"type": "number", "max": 5`, `6`, "at most 5"},
		{`"type": "number", "scale": 2`, `1.005`, "round it to 2"},
		{`"type": "number", "scale": 2, "precision": 4`, `100`, "at most 2 before"},
		{`"type": "boolean"`, `"true"`, "true or false"},
		{`"type": "date"`, `"2027-02-30"`, "2027-05-01"},
		{`"type": "date"`, `"2027-05-01T10:00:00Z"`, "2027-05-01"},
		{`"type": "date"`, `"2027-04-30T19:00:00-05:00"`, "2027-05-01"},
		{`"type": "datetime"`, `"2027-05-01T10:00:00"`, "with its zone"},
		{`"type": "time"`, `"24:00"`, "09:30"},
		{`"type": "select", ` + twoOptions, `"urgent"`, `did you mean "p1"?`},
		{`"type": "multiselect", ` + twoOptions, `"low"`, `write ["low"]`},
		{`"type": "user", "multiple": true`, `["u1", null]`, "leave it out"},
		{`"type": "file", "maxSize": 10`, `{"url": "/a", "size": 11}`, "at most 10"},
		{`"type": "location"`, `{"lat": 91, "lng": 0}`, "in degrees"},
		{`"type": "address"`, `"1 Main Street"`, "street"},
		{`"type": "repeater"`, `[1]`, "array of objects"},
		{`"type": "vector", "dimensions": 3`, `[1, 2]`, "give 3"},
	} {
		_, err := normalize(t, c.field, c.written)
		if err == nil {
			t.Errorf("%s in {%s} is accepted", c.written, c.field)
		} else if _, fix, _ := strings.Cut(err.Error(), "; "); !strings.Contains(fix, c.fix) {
			t.Errorf("%s in {%s}: %v", c.written, c.field, err)
		}
	}
}

func TestComputedValuesAreFittedToTheField(t *testing.T) {
	for _, c := range []struct {
		field    string
		computed any
		stored   string
	}{
		{`"type": "number", "scale": 2`, decimal.New(6666, -4), "0.67"},
		{`"type": "number", "scale": 0`, decimal.New(25, -1), "3"},
		{`"type": "date"`, "2027-05-01T23:59:00.000Z", "2027-05-01"},
	} {
		if stored, err := fieldOf(t, c.field).NormalizeComputed(c.computed, time.UTC); value.Text(stored) != c.stored || err != nil {
			t.Errorf("%v in {%s}: got %v, %v", c.computed, c.field, stored, err)
		}
	}
}

func TestAnOperandNeedNotBeWithinBounds(t *testing.T) {
	if _, err := fieldOf(t, `"type": "number", "min": 1, "scale": 0`).Operand(decimal.New(5, -1)); err != nil {
		t.Error(err)
	}
}
