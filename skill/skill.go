// Package skill holds the built-in skills and the two agents, joins them with
// the skills that people have published, and renders SKILL.md.
package skill

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Surface says which agent a skill belongs to.
type Surface string

// The surfaces. An agent's is Ask or Build; the main endpoint's is Both.
const (
	Ask   Surface = "ask"
	Build Surface = "build"
	Both  Surface = "both"
)

// Skill is an active skill, built in or published. It encodes as its definition.
type Skill struct {
	Name           string             `json:"name"`
	Label          string             `json:"label"`
	Description    string             `json:"description"`
	Surface        Surface            `json:"surface"`
	Instructions   string             `json:"instructions"`
	Tools          []string           `json:"tools"`
	TriggerPhrases []string           `json:"triggerPhrases,omitzero"`
	Permissions    []string           `json:"permissions,omitzero"`
	Knowledge      metadata.Knowledge `json:"knowledge,omitzero"`

	conditions []metadata.TriggerCondition
}

type skillsKey struct{}

// All returns the built-in skills, then the published ones by name.
func All(live *catalog.Catalog) []*Skill {
	return catalog.Memo(live, skillsKey{}, func() []*Skill {
		all := slices.Clone(builtIn)
		for entry := range live.All(metadata.TypeSkill) {
			if def, ok := entry.Definition().(*metadata.Skill); ok && def.Active.On() {
				all = append(all, fromDefinition(entry.Name, def))
			}
		}
		return all
	})
}

func fromDefinition(name string, def *metadata.Skill) *Skill {
	s := &Skill{
		Name: name, Label: def.Label.Or(name), Description: def.Description.Or(""), Surface: Surface(def.Surface),
		Instructions: def.Instructions, Tools: def.Tools, TriggerPhrases: def.TriggerPhrases, Permissions: def.Permissions,
		Knowledge: def.Knowledge, conditions: def.TriggerConditions,
	}
	if s.Surface == "" {
		s.Surface = Ask
	}
	return s
}

// IsBuiltIn reports whether the skill comes with the server.
func (s *Skill) IsBuiltIn() bool { return slices.Contains(builtIn, s) }

// IsOn reports whether the skill belongs to a surface.
func (s *Skill) IsOn(surface Surface) bool {
	return surface == Both || s.Surface == Both || s.Surface == surface
}

// HasTool reports whether the skill names a tool.
func (s *Skill) HasTool(name string) bool {
	return slices.ContainsFunc(s.Tools, func(entry string) bool { return metadata.MatchesTool(entry, name) })
}

// For returns the skills of a surface whose capabilities and permission sets the caller's user holds. It ignores scopes,
// which are checked for each tool.
func For(live *catalog.Catalog, surface Surface, p *auth.Principal) (held []*Skill) {
	lacks := func(permission string) bool {
		return auth.ScopesOf(permission) == 0 && !p.User.Rights(live).Holds(permission)
	}
	for _, s := range All(live) {
		if s.IsOn(surface) && !slices.ContainsFunc(s.Permissions, lacks) {
			held = append(held, s)
		}
	}
	return held
}

// Prompts is like For, but leaves out the skills that need a scope which the caller lacks.
func Prompts(live *catalog.Catalog, surface Surface, p *auth.Principal) []*Skill {
	return slices.DeleteFunc(For(live, surface, p), func(s *Skill) bool {
		needed := auth.ScopesOf(s.Permissions...)
		return p.Scopes&needed != needed || s.Surface == Build && !p.Scopes.Has(auth.MetadataRead)
	})
}

// Prompt is all that a model is told of the skill.
func (s *Skill) Prompt() string {
	var conditions []string
	for _, c := range s.conditions {
		conditions = append(conditions, c.Field+" "+c.Operator+" "+string(c.Value))
	}
	paragraphs := []string{s.Description, s.Instructions}
	for _, list := range []struct {
		lead  string
		items []string
	}{
		{"Use this when the user says something like: ", s.TriggerPhrases},
		{"It applies only where: ", conditions},
		{"Tools: ", s.Tools},
		{"Look things up with search_knowledge in these objects: ", s.Knowledge.Indexes},
	} {
		if len(list.items) > 0 {
			paragraphs = append(paragraphs, list.lead+strings.Join(list.items, "; ")+".")
		}
	}
	return strings.Join(slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" }), "\n\n")
}
