package compile

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// LinkValues returns what the ${...} tokens of a link stand for, besides an action's ${param.x}.
func LinkValues(recordID, userID, email string) map[string]string {
	return map[string]string{
		"ctx.recordId": recordID, "ctx.record.id": recordID, "record.id": recordID,
		"ctx.userId": userID, "ctx.user.id": userID, "ctx.user.email": email,
	}
}

var linkToken = regexp.MustCompile(`\$\{([^}]*)\}|\{(record\.\w+)\}`)

// linkTokens checks the tokens of a link that is followed from a record, with an action's parameters.
func (c *Context) linkTokens(at problem.Path, address string, params nameSet) {
	known := LinkValues("", "", "")
	for _, token := range linkToken.FindAllStringSubmatch(address, -1) {
		param, isParam := strings.CutPrefix(token[1], "param.")
		switch _, isKnown := known[token[1]]; {
		case isKnown || isParam && params[param] || c.Full():
		case isParam:
			c.Errorf(at, "there is no parameter %s; %s", problem.Quote(param), problem.Suggest(param, maps.Keys(params)))
		default:
			c.Errorf(at, "%s is not filled in; a link takes ${ctx.recordId}, ${ctx.userId}, ${ctx.user.email} and an action's ${param.<name>}, which may take a field's value with defaultFromRow", problem.Quote(token[0]))
		}
	}
}

// link checks the scheme of an address that the console puts behind a link.
func (c *Context) link(at problem.Path, address string) {
	fixed, _, _ := strings.Cut(address, "${")
	scheme, _, hasScheme := strings.Cut(fixed, ":")
	if !hasScheme || strings.ContainsAny(scheme, "/?#") {
		return
	}
	if parsed, err := url.Parse(scheme + ":"); err != nil || !slices.Contains([]string{"http", "https", "mailto", "tel"}, parsed.Scheme) {
		c.Errorf(at, "a link cannot use the scheme %s; use https, http, mailto, tel or a path", problem.Quote(scheme))
	}
}
