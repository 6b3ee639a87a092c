package tools

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/shape"
)

func TestAnAnswerThatIsTooLongIsCutAndSaysWhere(t *testing.T) {
	long, many := `"`+strings.Repeat("é", 50_000)+`"`, strings.Repeat(`{"n":1},`, 20_000)
	var members strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&members, `"k%d":1,`, i)
	}
	for answer, want := range map[string]string{
		`{"ok":true,"result":{"text":` + long + `,"id":"r1"}}`:                 "result.text: left out",
		`{"ok":true,"result":{"id":"r1","rows":[` + many + `1]}}`:              "of 20001 fit",
		`{"result":{"id":"r1","rows":[{"a":` + long + `},2]},"ok":true}`:       "result.rows.0.a: left out",
		`{"ok":true,"result":{"id":"r1","m":{` + members.String() + `"z":1}}}`: "result.m.k",
	} {
		got := fit(jsontext.Value(answer))
		parsed := gjson.ParseBytes(got)
		if !got.IsValid() || len(got) > shape.MaxAnswerBytes || parsed.Get("[ok,result.id]").Raw != `[true,"r1"]` || !strings.Contains(parsed.Get(`\$cut`).Raw, want) {
			t.Errorf("%d bytes, want %q in %s: %.200s", len(got), want, parsed.Get(`\$cut`), got)
		}
	}
}
