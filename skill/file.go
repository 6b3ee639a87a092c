package skill

import (
	"bytes"
	"cmp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/tools"
)

// These limits are those of the Agent Skills format.
const maxName, maxDescription = 64, 1024

// manualName is the name in SKILL.md.tmpl.
const manualName = "draftgate"

// File is a skill in the Agent Skills format: one SKILL.md.
type File struct {
	URI         string
	Frontmatter Frontmatter
	Text        string
}

// Frontmatter is what a model sees of a skill before it uses it.
type Frontmatter struct {
	Name        string `json:"name" yaml:"name"`
	Description string `json:"description" yaml:"description"`
	License     string `json:"license,omitzero" yaml:"license,omitempty"`
}

// Files returns the manual, and then each of the skills.
func Files(all []*tools.Tool, skills []*Skill) ([]File, error) {
	var text bytes.Buffer
	if err := Render(&text, all, nil); err != nil {
		return nil, err
	}
	files := []File{{URI: "skill://" + manualName + "/SKILL.md", Text: text.String()}}
	head, _, _ := strings.Cut(files[0].Text, "\n---\n")
	if err := yaml.Unmarshal([]byte(head), &files[0].Frontmatter); err != nil {
		return nil, err
	}
	for _, s := range skills {
		file, err := s.file()
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func (s *Skill) file() (File, error) {
	name := strings.Join(strings.FieldsFunc(s.Name[:min(len(s.Name), maxName)], func(r rune) bool { return r == '_' }), "-")
	front := Frontmatter{Name: cmp.Or(name, "skill"), Description: problem.Shorten(cmp.Or(strings.TrimSpace(s.Description), s.Label), maxDescription-len("…"))}
	// The format's names are narrower than ours. Where two could meet, our own name comes first in the path.
	path := front.Name
	if strings.ReplaceAll(name, "-", "_") != s.Name || name == manualName {
		path = s.Name + "/" + front.Name
	}
	head, err := yaml.Marshal(front)
	return File{URI: "skill://" + path + "/SKILL.md", Frontmatter: front, Text: "---\n" + string(head) + "---\n\n" + s.Prompt() + "\n"}, err
}
