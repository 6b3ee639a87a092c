package skill_test

import (
	"bytes"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/skill"
	"github.com/draftgate/draftgate/tools"
)

var update = flag.Bool("update", false, "rewrite SKILL.md")

func render(t *testing.T, all []*tools.Tool) string {
	var manual bytes.Buffer
	if err := skill.Render(&manual, all, nil); err != nil {
		t.Fatal(err)
	}
	return manual.String()
}

func TestRootCopyIsCurrent(t *testing.T) {
	want := render(t, tools.All(apptest.New(t).App))
	if *update {
		if err := os.WriteFile("../SKILL.md", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile("../SKILL.md"); err != nil || string(got) != want {
		t.Errorf("SKILL.md is stale; run go test ./skill -update (%v)", err)
	}
}

func TestManualIsAValidAgentSkill(t *testing.T) {
	manual := render(t, tools.All(apptest.New(t).App))
	// A plain YAML scalar holds neither ": " nor " #".
	front := regexp.MustCompile(`\A---\nname: [a-z0-9]+(-[a-z0-9]+)*\ndescription: ([A-Z].*)\nlicense: \S+\n---\n`).FindStringSubmatch(manual)
	if front == nil || len(front[2]) > 1024 || strings.Contains(front[2], ": ") || strings.Contains(front[2], " #") {
		t.Errorf("bad frontmatter: %.400s", manual)
	}
	if len(manual) >= 12_000 || strings.Count(manual, "\n") >= 500 {
		t.Errorf("SKILL.md has %d bytes", len(manual))
	}
}

func TestEveryExampleIsAccepted(t *testing.T) {
	a := apptest.New(t)
	all, agent := tools.All(a.App), a.Agent(a.Admin)
	byName := map[string]*tools.Tool{}
	for _, tool := range all {
		byName[tool.Name] = tool
	}
	manual := render(t, all)
	examples := regexp.MustCompile("(?s)```json (\\w+)\n(.*?)```").FindAllStringSubmatch(manual, -1)
	if len(examples) == 0 || 2*len(examples) != strings.Count(manual, "```") {
		t.Fatal("each example must name its tool")
	}
	for _, example := range examples {
		tool := byName[example[1]]
		if tool == nil {
			t.Fatalf("there is no tool %s", example[1])
		}
		answer, err := tool.Call(t.Context(), agent, []byte(example[2]))
		if err != nil || gjson.GetBytes(answer, "ok").Raw == "false" || gjson.GetBytes(answer, "warnings.#").Int() > 0 {
			t.Errorf("%s: %s %v", example[1], answer, err)
		}
	}
}

func TestBuiltInItemsFitTheirSchemas(t *testing.T) {
	count := map[metadata.Type]int{}
	for _, item := range skill.Items(catalog.Empty(), tools.All(apptest.New(t).App)) {
		count[item.Type]++
		var err error
		switch item.Type {
		case metadata.TypeAgent:
			_, err = shape.DecodeArguments[metadata.Agent](item.Raw)
		case metadata.TypeTool:
			_, err = shape.DecodeArguments[metadata.Tool](item.Raw)
		default:
			problems, _ := catalog.Build(item).Findings()
			err = problems.Err()
		}
		if err != nil {
			t.Errorf("%s %s: %v", item.Type, item.Name, err)
		}
	}
	if count[metadata.TypeAgent] != 2 || count[metadata.TypeSkill] == 0 || count[metadata.TypeTool] != len(metadata.BuiltinTools) {
		t.Errorf("built in: %v", count)
	}
}
