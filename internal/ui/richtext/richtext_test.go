package richtext

import (
	"strings"
	"testing"
)

func TestOnlyHarmlessMarkupIsKept(t *testing.T) {
	const rel = ` rel="nofollow noreferrer"`
	for source, want := range map[string]string{
		`<p class="notice" id="x" onclick="f()">a <b>b</b></p>`: `<p>a <b>b</b></p>`,
		`<script>f()</script><style>*{}</style>x`:               `x`,
		`</div></main><form><button>Go</button><input></form>`:  `Go`,
		`<div><ul><li>open`:                                      `<div><ul><li>open</li></ul></div>`,
		`<svg><a href="/x"><text>t</text></a></svg>`:             ``,
		`<xmp><img src=x></xmp>`:                                 `&lt;img src=x&gt;`,
		`<a href="jav&#x09;ascript:f()">a</a>`:                   `a`,
		`<a href=" JavaScript:f()">a</a><a href="data:,x">b</a>`: `ab`,
		`<a href='https://example.com/"x'>a</a>`:                 `<a href="https://example.com/%22x"` + rel + `>a</a>`,
		`<img src="https://example.com/a.png" alt="<i>">`:        `<a href="https://example.com/a.png"` + rel + `>Picture &lt;i&gt;</a>`,
	} {
		if got := string(HTML(source)); got != want {
			t.Errorf("%s became %s, want %s", source, got, want)
		}
	}
}

func TestMarkdownIsSanitizedToo(t *testing.T) {
	got := Markdown("# Hi\n\n*a*<script>f()</script> [b](javascript:f())")
	if want := "<h1>Hi</h1>\n<p><em>a</em> b</p>\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if words := Words(got); words != "Hi a b" {
		t.Errorf("its words are %q", words)
	}
}

func TestWhatIsTooLongOrDeepIsShownAsWritten(t *testing.T) {
	for _, source := range []string{strings.Repeat("<b>x</b>", maxBytes), strings.Repeat("<div>", 5000)} {
		if got := string(HTML(source)); !strings.HasPrefix(got, "<pre>&lt;") {
			t.Errorf("got %.40s", got)
		}
	}
}
