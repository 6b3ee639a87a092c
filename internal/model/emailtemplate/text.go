package emailtemplate

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

var (
	unseen = strings.Fields(`head title style script`)
	// A paragraph has an empty line on both sides, and a row only begins a new line.
	paragraphs = strings.Fields(`p h1 h2 h3 h4 h5 h6 blockquote pre ul ol dl table hr`)
	rows       = strings.Fields(`div tr li dt dd caption section header footer`)
)

// plainText returns the words and links of a page, for readers whose mail program shows no HTML.
func plainText(page string) string {
	var lines []string
	var line strings.Builder
	endLine := func(keepEmpty bool) {
		words := strings.Join(strings.Fields(line.String()), " ")
		if words != "" || keepEmpty && len(lines) > 0 && lines[len(lines)-1] != "" {
			lines = append(lines, words)
		}
		line.Reset()
	}
	hidden, address := 0, ""
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		opens := token.Type != html.EndTagToken
		switch name := token.Data; {
		case token.Type == html.TextToken:
			if hidden == 0 {
				line.WriteString(token.Data)
			}
		case slices.Contains(unseen, name) && opens:
			hidden++
		case slices.Contains(unseen, name):
			hidden = max(0, hidden-1)
		case name == "body":
			hidden = 0 // the head needs no end tag
		case name == "br":
			endLine(true)
		case slices.Contains(paragraphs, name):
			endLine(false)
			endLine(true)
		case slices.Contains(rows, name):
			if endLine(false); name == "li" && opens {
				line.WriteString("- ")
			}
		case name == "td" || name == "th":
			line.WriteString(" ")
		case name == "a" && opens:
			address = strings.TrimPrefix(attribute(token, "href"), "mailto:")
		case name == "a" && !strings.HasPrefix(address, "#") && !strings.HasSuffix(line.String(), address):
			line.WriteString(" (" + address + ")")
		}
	}
	endLine(false)
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func attribute(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return strings.TrimSpace(a.Val)
		}
	}
	return ""
}
