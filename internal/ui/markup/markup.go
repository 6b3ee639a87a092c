// Package markup writes SVG from Go, for pictures whose shapes are computed.
package markup

import (
	"fmt"
	"html/template"
	"strings"
)

// constant lets other packages pass only a string that is written in their source.
type constant string

// Builder collects markup. Its zero value is empty.
type Builder struct{ text strings.Builder }

// Add writes a format as fmt.Printf does, with every argument escaped that is not
// a number or template.HTML. That is safe in an element's text and in a quoted
// attribute. Whether an address may be linked to is for the caller to check.
func (b *Builder) Add(format constant, args ...any) {
	for i, arg := range args {
		switch arg := arg.(type) {
		case int, float64, template.HTML:
		case string:
			args[i] = template.HTMLEscapeString(arg)
		default:
			args[i] = template.HTMLEscapeString(fmt.Sprint(arg))
		}
	}
	fmt.Fprintf(&b.text, string(format), args...)
}

// HTML returns what was written.
func (b *Builder) HTML() template.HTML { return template.HTML(b.text.String()) }
