package secrets

import (
	"encoding/base64"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"unicode/utf16"
)

const token = "wJal/rXUt+QA9zK7MD="

func TestEchoesAreHidden(t *testing.T) {
	for _, c := range []struct{ secret, echo string }{
		{token, "wJal/rXUt%2BQA9zK7MD%3D"},
		{token, "wJal%2frXUt QA9zK7MD%253d"},
		{token, "wJal&#x2F;rXUt&#43;QA9zK7MD&equals;"},
		{token, `wJal\\\/rXUt\u002BQA9zK7MD&amp;#61;`},
		{token, strings.ToLower(token)},
		{token, fmt.Sprintf("%X", token)},
		{token, base64.StdEncoding.EncodeToString([]byte("user:" + token))[:16] + "\r\n" + base64.StdEncoding.EncodeToString([]byte("user:" + token))[16:]},
		{"a&b<c>%41\\n\"d", html.EscapeString("a&b<c>%41\\n\"d")},
		{"pässwörd-😀", `p\u00e4ssw%C3%B6rd-\ud83d\ude00`},
		{"pässwörd", "pÃ¤sswÃ¶rd"},
		{"Bearer " + token, token},
		{"Basic " + base64.StdEncoding.EncodeToString([]byte("ann:a long password")), "a long password"},
		{"https://hooks.example.com/in/T0/Xk29sLq0vB7mZp", "/in/T0/Xk29sLq0vB7mZp"},
		{"https://hooks.example.com/in?sig=Xk29sLq0vB7mZp", "Xk29sLq0vB7mZp"},
	} {
		if got := NewHider(c.secret).Text("before (" + c.echo + ") after"); got != "before ("+Mask+") after" {
			t.Errorf("%q, echoed as %q, reads %q", c.secret, c.echo, got)
		}
	}
}

func TestOtherTextStaysAsItIs(t *testing.T) {
	text := `100% &amp; a\/b %zz \u12 & wJal/rXUt ` + base64.StdEncoding.EncodeToString([]byte("wJal/rXUt+QA9zK7M and more")) + ` \`
	if got := NewHider(token, "x7", "", " ").Text(text); got != text {
		t.Errorf("%q became %q", text, got)
	}
}

// escapeSome writes each character of text in one of the ways that a service may choose.
func escapeSome(random *rand.Rand, text string) string {
	var out strings.Builder
	for _, r := range text {
		ways := []string{fmt.Sprintf("&#%d;", r), fmt.Sprintf("&#x%x;", r), "", ""}
		for _, b := range []byte(string(r)) {
			ways[2] += fmt.Sprintf("%%%02x", b)
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			ways[3] += fmt.Sprintf(`\u%04X`, unit)
		}
		if !strings.ContainsRune(`%&\`, r) { // each encoder escapes its own mark
			ways = append(ways, string(r), string(r), string(r), html.EscapeString(string(r)), url.QueryEscape(string(r)))
		}
		out.WriteString(ways[random.IntN(len(ways))])
	}
	return out.String()
}

func TestAnyMixOfEncodingsIsHidden(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune(`abnuxXZ0149/+=&%\"<;# é😀`)
	for range 500 {
		runes := []rune("k")
		for range 8 + random.IntN(20) {
			runes = append(runes, alphabet[random.IntN(len(alphabet))])
		}
		secret := string(runes) + "z"
		echo, base64s := secret, 0
		for range 1 + random.IntN(3) {
			if random.IntN(3) > 0 || base64s == maxBase64 {
				echo = escapeSome(random, echo)
				continue
			}
			encoding := []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding}[random.IntN(2)]
			echo, base64s = "key"[:random.IntN(4)]+encoding.EncodeToString([]byte("ab:"[:random.IntN(4)]+echo+":z"[:random.IntN(3)])), base64s+1
		}
		if got := NewHider(secret).Text("(" + echo + ")"); got != "("+Mask+")" {
			t.Fatalf("%q, echoed as %q, reads %q", secret, echo, got)
		}
	}
}

func BenchmarkHideInALargeAnswer(b *testing.B) {
	for name, text := range map[string]string{
		"page":   strings.Repeat(`<a href="/x?a=1&amp;amp;b=%2520">some words</a> `, 1<<20/48),
		"base64": base64.StdEncoding.EncodeToString([]byte(strings.Repeat(`a file with 100%25 &amp; more`, 1<<20/40))),
	} {
		b.Run(name, func(b *testing.B) {
			for hider := NewHider(token); b.Loop(); {
				hider.Text(text)
			}
		})
	}
}
