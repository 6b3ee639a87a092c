package skill

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/tools"
)

type agent struct {
	Name         Surface              `json:"name"`
	Label        string               `json:"label"`
	Surface      Surface              `json:"surface"`
	Role         string               `json:"role"`
	Instructions string               `json:"instructions"`
	Model        model                `json:"model"`
	Skills       []string             `json:"skills"`
	Tools        []metadata.AgentTool `json:"tools"`
	Knowledge    knowledge            `json:"knowledge"`
}

// model is always the client's own: the server calls none.
type model struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
}

type knowledge struct {
	Indexes []string `json:"indexes"`
}

type toolDefinition struct {
	Name        string         `json:"name"`
	Label       string         `json:"label"`
	Description string         `json:"description"`
	Parameters  jsontext.Value `json:"parameters"`
}

// newAgent gathers an agent's skills, tools and knowledge from the skills on its surface.
func newAgent(live *catalog.Catalog, all []*tools.Tool, surface Surface, label, role string) agent {
	a := agent{Name: surface, Label: label, Surface: surface, Role: role, Instructions: Instructions(surface), Model: model{"local", "client"}}
	skills := slices.DeleteFunc(slices.Clone(All(live)), func(s *Skill) bool { return !s.IsOn(surface) })
	for _, s := range skills {
		a.Skills = append(a.Skills, s.Name)
	}
	a.Knowledge.Indexes = Indexes(skills)
	for _, tool := range all {
		if AnyHasTool(skills, tool.Name) {
			a.Tools = append(a.Tools, metadata.AgentTool{Type: toolType(tool), Name: tool.Name, Description: tool.Title})
		}
	}
	for entry := range live.All(metadata.TypeAction) {
		action, ok := entry.Definition().(*metadata.Action)
		if name := metadata.ActionToolPrefix + entry.Name; ok && action.AI.Exposed && AnyHasTool(skills, name) {
			a.Tools = append(a.Tools, metadata.AgentTool{Type: "action", Name: name, Description: entry.Label()})
		}
	}
	return a
}

func toolType(tool *tools.Tool) string {
	if tool.Hints.ReadOnly {
		return "query"
	}
	return "action"
}

// Indexes lists the objects that any of the skills looks things up in.
func Indexes(skills []*Skill) (objects []string) {
	for _, s := range skills {
		objects = append(objects, s.Knowledge.Indexes...)
	}
	slices.Sort(objects)
	return slices.Compact(objects)
}

// AnyHasTool reports whether any of the skills names a tool.
func AnyHasTool(skills []*Skill, name string) bool {
	return slices.ContainsFunc(skills, func(s *Skill) bool { return s.HasTool(name) })
}

type itemsKey struct{}

// Items returns the built-in skills, the two agents and the tools as metadata that can be read.
func Items(live *catalog.Catalog, all []*tools.Tool) []catalog.Item {
	return catalog.Memo(live, itemsKey{}, func() (items []catalog.Item) {
		add := func(t metadata.Type, name string, definition any) {
			raw, err := json.Marshal(definition)
			if err != nil {
				panic(err) // every string in it has been through JSON already
			}
			items = append(items, catalog.Item{Key: metadata.Key{Type: t, Name: name}, Raw: raw})
		}
		add(metadata.TypeAgent, string(Ask), newAgent(live, all, Ask, "Ask", "Answers questions from the application's records"))
		add(metadata.TypeAgent, string(Build), newAgent(live, all, Build, "Build", "Drafts the application for a person to publish"))
		for _, s := range builtIn {
			add(metadata.TypeSkill, s.Name, s)
		}
		for _, tool := range all {
			parameters := jsontext.Value(gjson.GetBytes(tool.Listing(), "inputSchema").Raw)
			add(metadata.TypeTool, tool.Name, toolDefinition{tool.Name, tool.Title, tool.Description, parameters})
		}
		return items
	})
}
