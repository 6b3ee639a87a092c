package emailtemplate

import (
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Check checks what does not depend on the flow that sends a template. Each such flow checks its tokens again.
func Check(c *compile.Context, def *metadata.EmailTemplate) {
	declared, undeclared := slices.Clone(Builtins), []string(nil)
	for _, v := range def.Variables {
		declared = append(declared, v.Name)
	}
	t, problems := Compile(&def.EmailContent, expr.Scope{Flow: true, Names: slices.Values(declared), Lookup: func(name string) (expr.Type, bool) {
		if !slices.Contains(declared, name) && !slices.Contains(undeclared, name) {
			undeclared = append(undeclared, name)
		}
		return expr.Any, !strings.HasPrefix(name, "$")
	}})
	c.Report("", problems)
	if len(undeclared) > 0 && len(def.Variables) > 0 {
		c.Warnf("variables", "the template also reads %s; declare that, or correct the token", problem.Choices(undeclared))
	}
	if _, err := mail.ParseAddress(def.ReplyTo); def.ReplyTo != "" && err != nil {
		c.Errorf("replyTo", "%s is not an e-mail address; give one, without tokens", problem.Quote(def.ReplyTo))
	}
	if strings.TrimSpace(def.Subject) == "" && !def.IsPartial() {
		c.Errorf("subject", "the subject is blank; give one")
	}
	if t != nil {
		checkMarkup(c, t.html)
	}
}

// tokenMark stands for a token while markup is checked.
const tokenMark = "{}"

var (
	active       = strings.Fields(`script iframe object embed form base`)
	wholeAddress = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(https?://|mailto:|tel:|data:image/|#|\{\}|$)`) })
	hostInText   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)https?://([^\s/?#"'<>()]+)`) })
)

// checkMarkup refuses what cannot work in a mail.
func checkMarkup(c *compile.Context, body *expr.Template) {
	var page strings.Builder
	for _, part := range body.Parts() {
		if part.IsToken {
			part.Text = tokenMark
		}
		page.WriteString(part.Text)
	}
	for tokens := html.NewTokenizer(strings.NewReader(page.String())); tokens.Next() != html.ErrorToken && !c.Full(); {
		tag := tokens.Token()
		if tag.Type != html.StartTagToken && tag.Type != html.SelfClosingTagToken {
			continue
		}
		if slices.Contains(active, tag.Data) || slices.ContainsFunc(tag.Attr, func(a html.Attribute) bool { return strings.HasPrefix(a.Key, "on") }) {
			c.Errorf("bodyHtml", "a mail cannot hold scripts, forms or other pages; remove the <%s>, or its handler", problem.Shorten(tag.Data, 40))
		}
		for _, address := range []string{attribute(tag, "href"), attribute(tag, "src")} {
			if !wholeAddress().MatchString(address) {
				c.Errorf("bodyHtml", "%s leads nowhere from a mail; give a whole address that begins with https://", problem.Quote(address))
			} else if strings.Contains(address, "/console/") {
				c.Warnf("bodyHtml", "outsiders cannot open the console; remove the link to it, since users get one to the record anyway")
			}
		}
	}
}

// Hosts returns the hosts that a template links to or loads pictures from, sorted.
func Hosts(def *metadata.EmailContent) (hosts []string) {
	for _, match := range hostInText().FindAllStringSubmatch(html.UnescapeString(def.BodyHTML)+" "+def.BodyText, -1) {
		if host := strings.TrimRight(strings.ToLower(match[1]), ".,;"); host != "www.w3.org" { // that one only names the kind of document
			hosts = append(hosts, host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
