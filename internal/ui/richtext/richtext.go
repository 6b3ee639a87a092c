// Package richtext makes stored HTML and Markdown safe to show.
package richtext

import (
	"html/template"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	renderer "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxBytes is the longest text that is formatted. A longer one is shown as it is written.
const maxBytes = 128 << 10

var (
	inline = strings.Fields(`code b strong i em u s del ins mark sub sup small`)
	blocks = strings.Fields(`p div blockquote pre h1 h2 h3 h4 h5 h6 ul ol li dl dt dd table thead tbody tfoot tr th td caption br hr`)
	// dropped elements go with their content. Any other leaves its content behind.
	dropped = strings.Fields(`script style template title iframe object noscript noembed noframes svg math select textarea`)
	schemes = strings.Fields(`http https mailto tel`)
)

// IsSafeURL reports whether an address may be put behind a link: a web, mail or phone address, or a path.
func IsSafeURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && address != "" && address == strings.TrimSpace(address) &&
		(parsed.Scheme == "" || slices.Contains(schemes, parsed.Scheme))
}

// Markdown renders CommonMark.
func Markdown(source string) template.HTML {
	var rendered strings.Builder
	if len(source) > maxBytes || goldmark.New(goldmark.WithRendererOptions(renderer.WithUnsafe())).Convert([]byte(source), &rendered) != nil {
		return asWritten(source)
	}
	return sanitized(rendered.String())
}

// policy allows formatting and links. It allows no attribute but a link's address.
var policy = sync.OnceValue(func() *bluemonday.Policy {
	p := bluemonday.NewPolicy().AllowElements(slices.Concat(inline, blocks)...).SkipElementsContent(dropped...)
	p.AllowAttrs("href").OnElements("a")
	return p.AllowURLSchemes(schemes...).AllowRelativeURLs(true).RequireNoFollowOnLinks(true).RequireNoReferrerOnLinks(true)
})

// sanitized keeps the harmless part of some HTML. The text is first parsed as a browser would, because
// the sanitizer does not balance tags, and a stray one could close the page's own elements.
func sanitized(source string) template.HTML {
	if len(source) > maxBytes {
		return asWritten(source)
	}
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return asWritten(source)
	}
	for n := range root.Descendants() {
		if n.DataAtom == atom.Img {
			linkToPicture(n)
		}
	}
	var balanced strings.Builder
	if html.Render(&balanced, root) != nil {
		return asWritten(source)
	}
	return template.HTML(policy().Sanitize(balanced.String()))
}

func asWritten(source string) template.HTML {
	return template.HTML("<pre>" + html.EscapeString(source) + "</pre>")
}

// linkToPicture turns a picture into a link to it, so that reading a record calls no other site.
func linkToPicture(n *html.Node) {
	n.AppendChild(&html.Node{Type: html.TextNode, Data: strings.TrimSpace("Picture " + attribute(n, "alt"))})
	n.Data, n.DataAtom, n.Attr = "a", atom.A, []html.Attribute{{Key: "href", Val: attribute(n, "src")}}
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// Words is the text of what HTML or Markdown returned, on one line.
func Words(safe template.HTML) string {
	var text strings.Builder
	for tokens := html.NewTokenizer(strings.NewReader(string(safe))); tokens.Next() != html.ErrorToken; {
		if token := tokens.Token(); token.Type == html.TextToken {
			text.WriteString(token.Data)
		} else if token.Data != "a" && !slices.Contains(inline, token.Data) {
			text.WriteByte(' ')
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}
