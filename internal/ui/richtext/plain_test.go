package richtext

import "testing"

func TestPlainTextKeepsItsLinesAndBrackets(t *testing.T) {
	for source, want := range map[string]string{
		"Ask Ann <ann@x.co>\r\n\r\nThanks":           "Ask Ann &lt;ann@x.co&gt;<br><br>Thanks",
		"if a<b and c>d, write <name>":               "if a&lt;b and c&gt;d, write &lt;name&gt;",
		"Fish &amp; chips at /?a=1&copy=2":           "Fish &amp; chips at /?a=1&amp;copy=2",
		"&lt;script&gt; <script>f()":                 "&lt;script&gt; &lt;script&gt;f()",
		"<p>Ask <ann@x.co>\nor <https://x.co/a></p>": "<p>Ask &lt;ann@x.co&gt;\nor &lt;https://x.co/a&gt;</p>",
		"one<br>two": "one<br/>two",
	} {
		if got := string(HTML(source)); got != want {
			t.Errorf("%q became %q, want %q", source, got, want)
		}
	}
}
