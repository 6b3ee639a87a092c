package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// conventions returns what the caller has said of the file's dates and numbers.
func (o Options) conventions(deployment *time.Location) (c notation.Conventions, err error) {
	c = notation.Conventions{Zone: deployment, DateOrder: o.DateOrder, Decimal: o.Decimal, Century: o.Century}
	var problems problem.List
	if !slices.Contains([]string{"", notation.DayFirst, notation.MonthFirst}, o.DateOrder) {
		problems.Add(problem.Invalid, "dateOrder", `give "dmy" or "mdy"`)
	}
	if !slices.Contains([]string{"", ".", ","}, o.Decimal) {
		problems.Add(problem.Invalid, "decimal", `give "." or ","`)
	}
	if o.Timezone != "" {
		var ok bool
		if c.Zone, ok = value.Zone(o.Timezone); !ok {
			problems.Add(problem.Invalid, "timezone", `%s is not a time zone; give an IANA name such as "Europe/Berlin"`, problem.Quote(o.Timezone))
		}
	}
	return c, problems.Err()
}

// Question is something that a file leaves open, with a cell that depends on it.
type Question struct {
	// About is also the name of the option that answers it.
	About  notation.Convention
	Row    int
	Header string
	Text   string
}

// Answer is a value for a question's option, and how the question's cell would then read.
type Answer struct{ Value, Reading string }

// Ask words the question for a person.
func (q Question) Ask() string {
	switch q.About {
	case notation.NeedsDateOrder:
		return "Does the day or the month come first?"
	case notation.NeedsDecimal:
		return "Is the decimal separator a point or a comma?"
	}
	return "Which years do two digits stand for?"
}

// Answers lists the usual answers.
func (q Question) Answers() (answers []Answer) {
	date := func(order string, century int) time.Time {
		moment, _ := notation.ReadMoment(q.Text, notation.Conventions{DateOrder: order, Century: century}) // the question arose from reading it
		return moment.Clock
	}
	switch q.About {
	case notation.NeedsDateOrder:
		return []Answer{
			{notation.DayFirst, "the day, so it is " + date(notation.DayFirst, 2000).Format("2 January")},
			{notation.MonthFirst, "the month, so it is " + date(notation.MonthFirst, 2000).Format("2 January")},
		}
	case notation.NeedsDecimal:
		for _, mark := range []Answer{{".", "a point"}, {",", "a comma"}} {
			n, _ := notation.ReadNumber(q.Text, notation.Conventions{Decimal: mark.Value}) // likewise
			size := "less than a thousand"
			if n.Value.Abs().IntPart() >= 1000 {
				size = n.Value.String()
			} else if n.Value.IsPositive() {
				size = fmt.Sprintf("between %d and %d", n.Value.IntPart(), n.Value.IntPart()+1)
			}
			answers = append(answers, Answer{mark.Value, mark.Reading + ", so it is " + size})
		}
		return answers
	}
	for _, century := range []int{1900, 1950, 2000} {
		year := date(cmp.Or(notation.DateOrderOf(q.Text), notation.DayFirst), century).Year()
		answers = append(answers, Answer{strconv.Itoa(century), fmt.Sprintf("%d to %d, so it is in %d", century, century+99, year)})
	}
	return answers
}

func (q Question) problem() problem.Problem {
	var choices []string
	for _, answer := range q.Answers() {
		if q.About != notation.NeedsCentury {
			answer.Value = strconv.Quote(answer.Value)
		}
		choices = append(choices, answer.Value+" for "+answer.Reading)
	}
	return problem.New(problem.Invalid, problem.Path(q.About), "%s", problem.Either(
		fmt.Sprintf("%s in row %d under %s can be read in more than one way, and the file does not settle it. %s Give %s",
			problem.Quote(q.Text), q.Row, problem.Quote(q.Header), q.Ask(), strings.Join(choices, "; or ")),
		"choose an answer"))
}

func (q Question) isAnsweredBy(c notation.Conventions) bool {
	switch q.About {
	case notation.NeedsDateOrder:
		return c.DateOrder != ""
	case notation.NeedsDecimal:
		return c.Decimal != ""
	}
	return c.Century != 0
}

// evidence is what the cells of a file show of how it writes dates and numbers.
type evidence struct {
	// proven holds the orders and the decimal separators that some cell can only be read with.
	proven map[string]bool
	// unclear holds the first cell that depends on each convention.
	unclear []Question
}

// note looks at a cell of a column of dates or numbers.
func (e *evidence) note(kind metadata.Kind, header string, row int, cell sheet.Cell) {
	if cell.Kind != sheet.Text || cell.Text == "" {
		return
	}
	proof := ""
	ask := func(err error) (about notation.Convention) {
		if unclear, ok := errors.AsType[*notation.UnclearError](err); ok {
			about = unclear.Needs
			e.add(Question{about, row, header, cell.Text})
		}
		return about
	}
	switch {
	case kind.IsDated():
		proof = notation.DateOrderOf(cell.Text)
		if _, err := notation.ReadMoment(cell.Text, notation.Conventions{}); ask(err) == notation.NeedsDateOrder {
			_, err = notation.ReadMoment(cell.Text, notation.Conventions{DateOrder: notation.DayFirst})
			ask(err)
		}
	case kind == metadata.KindNumber && strings.ContainsAny(cell.Text, ".,"):
		if proof = notation.DecimalOf(cell.Text); proof == "" {
			_, err := notation.ReadNumber(cell.Text, notation.Conventions{})
			ask(err)
		}
	}
	if proof != "" {
		e.prove(proof)
	}
}

func (e *evidence) prove(value string) {
	if e.proven == nil {
		e.proven = map[string]bool{}
	}
	e.proven[value] = true
}

func (e *evidence) add(q Question) {
	if !slices.ContainsFunc(e.unclear, func(known Question) bool { return known.About == q.About }) {
		e.unclear = append(e.unclear, q)
	}
}

func (e *evidence) merge(other evidence) {
	for value := range other.proven {
		e.prove(value)
	}
	for _, q := range other.unclear {
		e.add(q)
	}
}

// settle returns the conventions on which the cells agree, and the questions that remain.
// If they disagree, each cell that has only one reading keeps it.
func (e *evidence) settle() (c notation.Conventions, open []Question) {
	only := func(one, other string) string {
		switch {
		case e.proven[one] == e.proven[other]:
			return ""
		case e.proven[one]:
			return one
		}
		return other
	}
	c = notation.Conventions{DateOrder: only(notation.DayFirst, notation.MonthFirst), Decimal: only(".", ",")}
	return c, slices.DeleteFunc(slices.Clone(e.unclear), func(q Question) bool { return q.isAnsweredBy(c) })
}
