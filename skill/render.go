package skill

import (
	_ "embed"
	"io"
	"sync"
	"text/template"

	"github.com/draftgate/draftgate/tools"
)

//go:embed SKILL.md.tmpl
var manualText string

var manual = sync.OnceValue(func() *template.Template { return template.Must(template.New("SKILL.md").Parse(manualText)) })

// Render writes SKILL.md for the tools, extended by any published skills.
func Render(w io.Writer, all []*tools.Tool, published []*Skill) error {
	return manual().Execute(w, struct {
		Tools  []*tools.Tool
		Skills []*Skill
	}{all, published})
}
