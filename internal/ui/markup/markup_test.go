package markup

import (
	"errors"
	"html/template"
	"testing"
)

func TestOnlyNumbersAndMarkupPassUnescaped(t *testing.T) {
	type label string
	var b Builder
	b.Add(`<p title="%s">%s %v %d %.1f %s</p>`, `"'`, label("<b>"), errors.New("a&b"), 1, 2.0, template.HTML("<br>"))
	if got, want := b.HTML(), template.HTML(`<p title="&#34;&#39;">&lt;b&gt; a&amp;b 1 2.0 <br></p>`); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
