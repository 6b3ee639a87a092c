package value_test

import (
	"testing"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/value"
)

func TestJSONKeepsEveryDigit(t *testing.T) {
	const text = `{"a":[9007199254740993,0.1,null,true],"b":"é\"\n","c":{}}`
	v, err := value.Decode([]byte(text))
	if got := string(value.AppendJSON(nil, v)); err != nil || got != text {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestText(t *testing.T) {
	for want, v := range map[string]any{"12345678": value.Int(12345678), "1000000000000000000000": decimal.New(1, 21), "": nil, `a"b`: `a"b`, "[null]": []any{nil}} {
		if got := value.Text(v); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestZonesHaveOneSpelling(t *testing.T) {
	for name, want := range map[string]bool{"": true, "UTC": true, "Europe/Berlin": true, "Local": false, "Europe//Berlin": false, "./UTC": false, "Europe/Berlim": false} {
		if _, ok := value.Zone(name); ok != want {
			t.Errorf("%q: got %t", name, ok)
		}
	}
}
