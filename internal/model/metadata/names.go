package metadata

import (
	"regexp"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// NameRule is a rule for spelling a kind of name.
type NameRule struct {
	pattern *regexp.Regexp
	words   string
}

// The naming rules.
var (
	// MachineName is for objects, fields, flows, validations, skills and row policies, and for the parts of apps,
	// dashboards, datasets and reports.
	MachineName = NameRule{regexp.MustCompile(`^[a-z_][a-z0-9_]*$`), "lower-case letters a-z, digits and underscores, not starting with a digit"}
	// Identifier is for the other items.
	Identifier = NameRule{regexp.MustCompile(`^[a-z][a-z0-9_]+$`), "two or more lower-case letters a-z, digits and underscores, starting with a letter"}
	// DottedName is for option values and capabilities.
	DottedName = NameRule{regexp.MustCompile(`^[a-z][a-z0-9_.]+$`), "two or more lower-case letters a-z, digits, underscores and dots, starting with a letter"}
)

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	wordGap   = regexp.MustCompile(`[ -]+`)
)

// needsRespelling reports whether Respell would change a name. Such a name breaks every naming rule.
func needsRespelling(name string) bool {
	return strings.ContainsFunc(name, func(r rune) bool { return 'A' <= r && r <= 'Z' || r == ' ' || r == '-' })
}

// Respell returns a name in snake_case: dueDate and "Due date" become due_date.
func Respell(name string) string {
	if !needsRespelling(name) {
		return name
	}
	return strings.ToLower(wordGap.ReplaceAllString(wordStart.ReplaceAllString(name, "${1}_$2"), "_"))
}

// Check reports a name that breaks the rule.
func (r NameRule) Check(at problem.Path, name string) problem.List {
	if len(name) > MaxNameBytes {
		return problem.List{problem.New(problem.Invalid, at, "the name is too long; use at most %d characters", MaxNameBytes)}
	}
	if r.pattern.MatchString(name) {
		return nil
	}
	example := ""
	if snake := Respell(name); r.pattern.MatchString(snake) {
		example = ", such as " + problem.Quote(snake)
	}
	return problem.List{problem.New(problem.Invalid, at, "%s is not a valid name; use %s%s%s, and put display text in the label",
		problem.Quote(name), r.words, problem.ForAgents(" ("+r.pattern.String()+")"), example)}
}
