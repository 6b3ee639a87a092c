package shape

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// charactersOf says in words which characters a pattern takes, for a person who cannot read it.
func charactersOf(pattern *regexp.Regexp) string {
	parsed, _ := syntax.Parse(pattern.String(), syntax.Perl) // it has been compiled before
	program, _ := syntax.Compile(parsed.Simplify())
	takes := func(r rune) bool {
		return slices.ContainsFunc(program.Inst, func(inst syntax.Inst) bool { return len(inst.Rune) > 0 && inst.MatchRune(r) })
	}
	var kinds []string
	if takes('A') {
		kinds = append(kinds, "letters")
	} else if takes('a') {
		kinds = append(kinds, "lower-case letters")
	}
	if takes('0') {
		kinds = append(kinds, "digits")
	}
	words := strings.Join(kinds, ", ")
	if signs := slices.DeleteFunc(strings.Fields("_ . / - @ : +"), func(sign string) bool { return !takes(rune(sign[0])) }); len(signs) > 0 {
		words += " and " + strings.Join(signs, " ")
	}
	return words
}
