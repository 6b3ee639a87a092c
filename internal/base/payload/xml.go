package payload

import (
	"regexp"
	"strings"
	"sync"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

var xmlName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\pN_.:-]*$`) })

// writeXML writes an object's one member as the document's element.
func writeXML(root node) (string, error) {
	members := root.members()
	if len(members) != 1 || len(members[0].elements()) != 1 {
		return "", problem.Refuse(problem.Invalid, "", `an XML body has one outer element; give an object with one member, as in {"order": {"id": "1"}}, or the XML as text`)
	}
	var out strings.Builder
	err := writeElement(&out, members[0].name, members[0].node)
	return out.String(), err
}

// writeElement writes one element for each of a list. A member "@a" is an attribute, and "#text" the element's own text.
func writeElement(out *strings.Builder, name string, n node) error {
	for _, element := range n.elements() {
		members := element.members()
		if !element.isObject() {
			members = []member{{"#text", element}}
		}
		if err := checkName(name); err != nil {
			return err
		}
		out.WriteString("<" + name)
		for _, m := range members {
			if attribute, ok := strings.CutPrefix(m.name, "@"); ok {
				if err := checkName(attribute); err != nil {
					return err
				}
				out.WriteString(" " + attribute + `="` + escapeXML(value.Text(m.value)) + `"`)
			}
		}
		out.WriteString(">")
		for _, m := range members {
			if m.name == "#text" {
				out.WriteString(escapeXML(value.Text(m.value)))
			} else if !strings.HasPrefix(m.name, "@") {
				if err := writeElement(out, m.name, m.node); err != nil {
					return err
				}
			}
		}
		out.WriteString("</" + name + ">")
	}
	return nil
}

func checkName(name string) error {
	if xmlName().MatchString(name) {
		return nil
	}
	return problem.Refuse(problem.Invalid, "", "%s is no name in XML; use letters, digits, _ and -", problem.Quote(name))
}

var xmlDeclaration = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)`) })

// declaredIn returns the type with the charset that an XML document names, unless it has one already.
func (t Type) declaredIn(document []byte) Type {
	if t.kind == markup && t.parameters["charset"] == "" {
		// A declaration that reads as ASCII is not in UTF-16, whatever it says.
		if match := xmlDeclaration().FindSubmatch(document); match != nil && !strings.HasPrefix(strings.ToLower(string(match[1])), "utf-") {
			t.parameters = map[string]string{"charset": string(match[1])}
		}
	}
	return t
}
