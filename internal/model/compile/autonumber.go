package compile

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// NumberFormat is an autonumber's format: a counter between two texts with tokens.
type NumberFormat struct {
	before, after string
	width         int
	// Fields are those whose values the format copies.
	Fields []string
}

var (
	braced     = regexp.MustCompile(`\{([^{}]*)\}`)
	dateTokens = map[string]string{"YYYY": "2006", "YY": "06", "MM": "01", "DD": "02", "YYYYMMDD": "20060102"}
)

// Affixes returns the texts around the counter for a new record, with the date of now in its own zone. Each distinct
// prefix has a counter of its own.
func (n NumberFormat) Affixes(now time.Time, field func(name string) any) (prefix, suffix string) {
	fill := func(token string) string {
		name := token[1 : len(token)-1]
		if layout, ok := dateTokens[name]; ok {
			return now.Format(layout)
		}
		return value.Text(field(name))
	}
	return braced.ReplaceAllStringFunc(n.before, fill), braced.ReplaceAllStringFunc(n.after, fill)
}

// Counter pads a count with zeros.
func (n NumberFormat) Counter(count uint64) string { return fmt.Sprintf("%0*d", n.width, count) }

func (c fieldCheck) numberFormat(fieldAt problem.Path, object *metadata.Object, field *metadata.Field) (parsed NumberFormat) {
	format, at := field.NumberFormat(), fieldAt.Key("autonumberFormat")
	if format != field.AutonumberFormat {
		at = fieldAt.Key("format")
	}
	errorsBefore := len(c.Errors)
	for _, token := range braced.FindAllStringSubmatchIndex(format, -1) {
		switch name := format[token[2]:token[3]]; {
		case c.Full() || dateTokens[name] != "":
		case name != "" && strings.Trim(name, "0") == "" && parsed.width > 0:
			c.Errorf(at, "the format has more than one counter; keep one")
		case name != "" && strings.Trim(name, "0") == "":
			parsed.before, parsed.after, parsed.width = format[:token[0]], format[token[1]:], len(name)
		case object.Field(name) == nil:
			tokens := concat(object.FieldNames(), maps.Keys(dateTokens), slices.Values([]string{"0000"}))
			c.Errorf(at, "the token %s is neither a counter, a date nor a field; %s", problem.Quote(name), problem.Suggest(name, tokens))
		case object.Field(name).IsServerSet():
			c.Errorf(at, "%s has no value yet when the number is assigned; use a field that is given when the record is created", name)
		default:
			c.field(at, object, name, plainField)
			parsed.Fields = append(parsed.Fields, name)
		}
	}
	if parsed.width == 0 && len(c.Errors) == errorsBefore {
		c.Errorf(at, "the format has no counter; add one, as in %s", problem.Quote(format+metadata.DefaultNumberFormat))
	}
	return parsed
}
