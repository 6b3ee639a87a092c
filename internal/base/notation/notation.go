// Package notation reads numbers, dates, times, yes and no, and lists as people
// write them. It never guesses: text that has two readings gives an
// UnclearError, which names the convention that would settle it.
package notation

import (
	"fmt"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// Conventions say how the writer of a text writes. The zero value knows nothing about them.
type Conventions struct {
	// Zone is the zone of a date and time that names none. Nil means UTC.
	Zone *time.Location
	// DateOrder is DayFirst, MonthFirst or empty.
	DateOrder string
	// Decimal is the decimal separator: ".", "," or empty.
	Decimal string
	// Century is the first of the hundred years in which a two-digit year falls, or 0.
	// With 1950, 55 means 1955 and 27 means 2027.
	Century int
	// Exact accepts only the one notation that the inputs of a web form post, such as 1234.5 and 2027-05-01T09:30.
	Exact bool
}

// The values of Conventions.DateOrder.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)

// Location returns Zone, or UTC if there is none.
func (c Conventions) Location() *time.Location {
	if c.Zone == nil {
		return time.UTC
	}
	return c.Zone
}

// Convention names a member of Conventions.
type Convention string

// The conventions that an UnclearError may need.
const (
	NeedsDateOrder Convention = "dateOrder"
	NeedsDecimal   Convention = "decimal"
	NeedsCentury   Convention = "century"
)

// UnclearError says that a text has two readings, and which convention would choose between them.
type UnclearError struct {
	Text  string
	Needs Convention
}

func (e *UnclearError) Error() string {
	question := "whether the decimal separator is a point or a comma"
	switch e.Needs {
	case NeedsDateOrder:
		question = "whether the day or the month comes first"
	case NeedsCentury:
		question = "which century its year is in"
	}
	return problem.Quote(e.Text) + " can be read in two ways; say " + question
}

// ReadBool reads yes or no, in several languages or as a mark.
func ReadBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "yes", "y", "true", "t", "1", "on", "checked", "x", "✓", "✔", "☑", "✅",
		"ja", "j", "wahr", "waar", "oui", "vrai", "si", "sí", "sì", "verdadero", "vero", "sim", "verdadeiro":
		return true, nil
	case "no", "n", "false", "f", "0", "off", "unchecked", "☐",
		"nein", "nee", "nej", "nei", "falsch", "onwaar", "non", "faux", "falso", "não", "nao":
		return false, nil
	}
	return false, fmt.Errorf("%s is neither yes nor no; write Yes or No", problem.Quote(text))
}
