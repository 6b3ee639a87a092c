package tools_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/xeipuuv/gojsonschema"

	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/tools"
)

var update = flag.Bool("update", false, "rewrite docs/tools.md")

func TestEveryToolSuitsStrictClients(t *testing.T) {
	var names []string
	size := 0
	for _, tool := range tools.All(apptest.New(t).App) {
		listing := gjson.ParseBytes(tool.Listing())
		names, size = append(names, tool.Name), size+len(listing.Raw)+1
		if !regexp.MustCompile(`^[a-z0-9_]{1,40}$`).MatchString(tool.Name) || tool.Title == "" || tool.Description == "" || len(tool.Description) > 2048 {
			t.Errorf("%s: bad name, title or description", tool.Name)
		}
		if len(listing.Get("annotations").Map()) != 4 || tool.Hints.ReadOnly && tool.Hints.Destructive {
			t.Errorf("%s: hints %s", tool.Name, listing.Get("annotations"))
		}
		if listing.Get("outputSchema").Exists() {
			t.Errorf("%s: clients hold every answer to an outputSchema, and nothing here checks that they conform", tool.Name)
		}
		schema := listing.Get("inputSchema")
		if schema.Get("type").Str != "object" || !schema.Get("properties").IsObject() || regexp.MustCompile(`"(\$ref|oneOf|anyOf|allOf)"`).MatchString(schema.Raw) {
			t.Errorf("%s: schema %s", tool.Name, schema)
		}
		wantPortable(t, tool.Name, schema)
		if _, err := gojsonschema.NewSchema(gojsonschema.NewStringLoader(schema.Raw)); err != nil {
			t.Errorf("%s: %v", tool.Name, err)
		}
	}
	if t.Logf("%d bytes", size); size >= 24_000 {
		t.Errorf("the tool list has %d bytes", size)
	}
	if slices.Sort(names); !slices.Equal(names, slices.Sorted(slices.Values(metadata.BuiltinTools))) {
		t.Errorf("skills are checked against other tools than these: %v", names)
	}
}

// wantPortable requires one type of every property and element, and only the keywords that Gemini's function
// declarations have.
func wantPortable(t *testing.T, path string, schema gjson.Result) {
	keywords := []string{"type", "description", "enum", "properties", "required", "items", "maximum", "maxItems", "maxLength"}
	for keyword := range schema.Map() {
		if !slices.Contains(keywords, keyword) {
			t.Errorf("%s uses %s", path, keyword)
		}
	}
	if kind := schema.Get("type").Str; kind == "" || kind != "string" && schema.Get("enum").Exists() {
		t.Errorf("%s must have one type, and choices only if that is string: %s", path, schema.Raw)
	}
	properties := schema.Get("properties").Map()
	for _, name := range schema.Get("required").Array() {
		if !properties[name.Str].Exists() {
			t.Errorf("%s requires %s, which it does not list", path, name)
		}
	}
	for name, property := range properties {
		wantPortable(t, path+"."+name, property)
	}
	if schema.Get("type").Str == "array" {
		wantPortable(t, path+"[]", schema.Get("items"))
	}
}

func TestReferenceIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Tools\n\nThis page is generated from the tool list by `go test ./tools -update`. [MCP](mcp.md) describes answers and refusals.\n")
	for _, tool := range tools.All(apptest.New(t).App) {
		scopes := "any"
		if len(tool.Scopes) > 0 {
			scopes = strings.ReplaceAll(strings.Trim(fmt.Sprint(tool.Scopes), "[]"), " ", " or ")
		}
		fmt.Fprintf(&page, "\n## %s\n\n%s\n\nScope: %s. Hints: %s.\n", tool.Name, tool.Description, scopes, hints(tool.Hints))
		schema := gjson.GetBytes(tool.Listing(), "inputSchema")
		header := "\n| Argument | Type | |\n|---|---|---|\n"
		schema.Get("properties").ForEach(func(name, property gjson.Result) bool {
			optional := "?"
			if strings.Contains(schema.Get("required").Raw, name.Raw) {
				optional = ""
			}
			kind := property.Get("type").String()
			if choices := property.Get("enum"); choices.Exists() {
				kind = strings.ReplaceAll(strings.Trim(choices.Raw, "[]"), ",", ", ")
			}
			fmt.Fprintf(&page, "%s| `%s%s` | %s | %s |\n", header, name, optional, kind, property.Get("description"))
			header = ""
			return true
		})
	}
	if *update {
		if err := os.WriteFile("../docs/tools.md", []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile("../docs/tools.md"); err != nil || string(got) != page.String() {
		t.Errorf("docs/tools.md is stale; run go test ./tools -update (%v)", err)
	}
}

func hints(h tools.Hints) string {
	words := []string{"writes"}
	if h.ReadOnly {
		words[0] = "read-only"
	}
	for i, holds := range []bool{h.Destructive, h.Idempotent, h.OpenWorld} {
		if holds {
			words = append(words, []string{"destructive", "idempotent", "open-world"}[i])
		}
	}
	return strings.Join(words, ", ")
}
