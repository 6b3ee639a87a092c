package richtext

import (
	"html/template"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/net/html"
)

var (
	// markup matches what is rare in plain text: an end tag, or an element that needs none.
	markup = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)</[a-z][a-z0-9:-]*\s*>|<(br|hr|img|p|div|ul|ol|li)(/?>|\s+[a-z-]+\s*=|\s+/?>)`)
	})
	// address finds the start of an address in angle brackets, which a browser would take for a tag.
	address = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<([^\s<>/]+(@|://)[^\s<>]*>)`) })
	entity  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`&#?\w+;`) })

	// lineBreaks works on escaped text.
	lineBreaks = strings.NewReplacer("&#13;\n", "<br>", "\n", "<br>")
)

// HTML keeps the harmless part of what a rich-text field holds. Plain text, which
// people and agents often write there, keeps its lines and its angle brackets.
func HTML(source string) template.HTML {
	switch {
	case len(source) > maxBytes:
		return asWritten(source)
	case markup().MatchString(source):
		return sanitized(address().ReplaceAllString(source, "&lt;$1"))
	}
	return template.HTML(lineBreaks.Replace(html.EscapeString(entity().ReplaceAllStringFunc(source, html.UnescapeString))))
}
