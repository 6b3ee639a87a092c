// Package richtext makes stored HTML and Markdown safe to show.
//
// The text is parsed as a browser would, and written anew with only a few
// elements and no attribute but a link's address. The usual library for this,
// bluemonday, builds a megabyte of tables in every process at start.
package richtext

import (
	"html/template"
	"net/url"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	renderer "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
)

// maxBytes is the longest text that is formatted. A longer one is shown as it is written.
const maxBytes = 128 << 10

var (
	inline = strings.Fields(`code b strong i em u s del ins mark sub sup small`)
	blocks = strings.Fields(`p div blockquote pre h1 h2 h3 h4 h5 h6 ul ol li dl dt dd table thead tbody tfoot tr th td caption`)
	// dropped elements go with their content. Any other leaves its content behind.
	dropped = strings.Fields(`script style template title iframe object noscript noembed noframes svg math select textarea`)
)

// IsSafeURL reports whether an address may be put behind a link: a web, mail or phone address, or a path.
func IsSafeURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && address != "" && address == strings.TrimSpace(address) &&
		slices.Contains([]string{"", "http", "https", "mailto", "tel"}, parsed.Scheme)
}

// Markdown renders CommonMark.
func Markdown(source string) template.HTML {
	var rendered strings.Builder
	if len(source) > maxBytes || goldmark.New(goldmark.WithRendererOptions(renderer.WithUnsafe())).Convert([]byte(source), &rendered) != nil {
		return asWritten(source)
	}
	return sanitized(rendered.String())
}

// sanitized keeps the harmless part of some HTML. A picture becomes a link to it, so
// that reading a record calls no other site.
func sanitized(source string) template.HTML {
	if len(source) > maxBytes {
		return asWritten(source)
	}
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return asWritten(source)
	}
	var safe strings.Builder
	write(&safe, root)
	return template.HTML(safe.String())
}

func asWritten(source string) template.HTML {
	return template.HTML("<pre>" + html.EscapeString(source) + "</pre>")
}

func write(safe *strings.Builder, n *html.Node) {
	var start, end string
	switch {
	case n.Type == html.TextNode:
		start = html.EscapeString(n.Data)
	case n.Type != html.ElementNode:
	case slices.Contains(dropped, n.Data):
		return
	case slices.Contains(inline, n.Data) || slices.Contains(blocks, n.Data):
		start, end = "<"+n.Data+">", "</"+n.Data+">"
	case n.Data == "br" || n.Data == "hr":
		start = "<" + n.Data + ">"
	case n.Data == "a":
		start, end = link(attribute(n, "href"))
	case n.Data == "img":
		start, end = link(attribute(n, "src"))
		start += html.EscapeString(strings.TrimSpace("Picture " + attribute(n, "alt")))
	}
	safe.WriteString(start)
	for child := range n.ChildNodes() {
		write(safe, child)
	}
	safe.WriteString(end)
}

func link(address string) (start, end string) {
	if !IsSafeURL(address) {
		return "", ""
	}
	return `<a href="` + html.EscapeString(address) + `" rel="noopener noreferrer nofollow">`, "</a>"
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
