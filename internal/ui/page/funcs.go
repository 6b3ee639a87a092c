package page

import (
	"fmt"
	"html/template"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/wording"
)

// commonFuncs can be called by every template.
var commonFuncs = template.FuncMap{
	"icon":     icon,
	"count":    wording.Count,
	"visible":  wording.Visible,
	"join":     strings.Join,
	"link":     link,
	"sentence": sentence,
	"time":     Time,
}

// link lets an href be a phone number, which html/template would replace as it does
// every scheme but http, https and mailto.
func link(address string) any {
	if strings.HasPrefix(address, "tel:") {
		return template.URL(address)
	}
	return address
}

// Capital starts a text with a capital letter.
func Capital(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}

// sentence starts a message with a capital letter, unless its first word is a name.
func sentence(message string) string {
	if word, _, _ := strings.Cut(message, " "); strings.ContainsAny(word, "_@./") {
		return message
	}
	return Capital(message)
}

// iconPaths are line drawings on a 16 by 16 grid.
var iconPaths = map[string]string{
	"alert":    "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.01",
	"box":      "M8 1.5l6 3v7l-6 3-6-3v-7zM2 4.5l6 3 6-3M8 7.5v7",
	"check":    "M3 8.5l3.5 3.5L13 4.5",
	"clock":    "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 5v3.3l2.2 1.4",
	"comment":  "M2 3h12v8H7.5l-3 2.5V11H2z",
	"cross":    "M4 4l8 8M12 4l-8 8",
	"download": "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
	"exit":     "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
	"grid":     "M2 2h5v5H2zM9 2h5v5H9zM2 9h5v5H2zM9 9h5v5H9z",
	"history":  "M2.3 6A6 6 0 1 1 2 8.5M2 2.5V6h3.5M8 5v3.3l2.2 1.4",
	"inbox":    "M2 9l1.5-6h9L14 9v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
	"key":      "M5 8a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM7.2 8.8 13.5 2.5M11 5l2 2",
	"layers":   "M8 2 1.5 5.5 8 9l6.5-3.5zM1.5 10.5 8 14l6.5-3.5",
	"list":     "M5.5 4H14M5.5 8H14M5.5 12H14M2.5 4v.01M2.5 8v.01M2.5 12v.01",
	"lock":     "M3 7h10v7H3zM5 7V5a3 3 0 0 1 6 0v2",
	"play":     "M4.5 2.5v11L13 8z",
	"plug":     "M6 1.5v3M10 1.5v3M4 4.5h8V7a4 4 0 0 1-8 0zM8 11v3.5",
	"plus":     "M8 3v10M3 8h10",
	"review":   "M3 1.5h7l3 3v10H3zM8 4.5v4M6 6.5h4M6 11.5h4",
	"spark":    "M8 1.5 9.7 6.3 14.5 8 9.7 9.7 8 14.5 6.3 9.7 1.5 8 6.3 6.3z",
	"user":     "M8 2a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM2.5 14c.5-2.5 2.5-3.5 5.5-3.5s5 1 5.5 3.5",
}

func icon(name string) (template.HTML, error) {
	path, ok := iconPaths[name]
	if !ok {
		return "", fmt.Errorf("there is no icon %q", name)
	}
	return template.HTML(`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="` + path + `"/></svg>`), nil
}

// Indented lays JSON out for reading and editing. What is not JSON stays as it is.
func Indented(raw jsontext.Value) string {
	laid := raw.Clone()
	if err := laid.Indent(jsontext.WithIndent("  ")); err != nil {
		return string(raw)
	}
	return string(laid)
}
