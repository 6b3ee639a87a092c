package e2e

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"go.yaml.in/yaml/v4"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestAClientReadsSkillsThroughTheExtension(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	skill := func(name, more string) harness.Item {
		return harness.NewItem("skill", name, `{"label":"Sort","description":"Sort: \"now\"\n---\nplease","instructions":"Sort it.","tools":["get_record"]`+more+`}`)
	}
	s.Admin.Publish(skill("sort_mail", ""), skill("sort__mail", ""), skill("draftgate", ""), skill("builders_only", `,"surface":"build"`))
	s.Admin.Import(skill("not_yet", ""))

	c, err := client.NewStreamableHttpClient(s.URL+"/api/v1/mcp/ask", transport.WithHTTPHeaders(map[string]string{"x-api-key": s.Admin.NewKey().Key}))
	noError(t, err)
	defer func() { _ = c.Close() }()
	noError(t, c.Start(t.Context()))
	server, err := c.Initialize(t.Context(), mcp.InitializeRequest{})
	noError(t, err)
	if _, declared := server.Capabilities.Extensions[mcp.ExtensionSkills]; !declared {
		t.Errorf("the extension is not declared: %+v", server.Capabilities)
	}
	listed, err := c.ListSkills(t.Context(), mcp.ListSkillsRequest{})
	noError(t, err)
	var paths []string
	for _, entry := range listed.Skills {
		paths = append(paths, strings.TrimSuffix(strings.TrimPrefix(entry.URI, "skill://"), "/SKILL.md"))
		got, err := c.GetSkill(t.Context(), mcp.GetSkillRequest{Params: mcp.GetSkillParams{URI: entry.URI}})
		noError(t, err)
		noError(t, got.Skill.Validate())
		read, err := c.ReadSkillResource(t.Context(), entry.URI)
		noError(t, err)
		text := read.Contents[0].(mcp.TextResourceContents).Text
		if file := entry.Resources.Files[0]; file.Digest != fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) || file.Size != int64(len(text)) {
			t.Errorf("%s is not what %+v describes", entry.URI, file)
		}
		var front map[string]any
		head, _, _ := strings.Cut(text, "\n---\n")
		if noError(t, yaml.Unmarshal([]byte(head), &front)); fmt.Sprint(front) != fmt.Sprint(entry.Frontmatter) {
			t.Errorf("%s begins with %v, not %v", entry.URI, front, entry.Frontmatter)
		}
	}
	if want := []string{"draftgate", "data-querying", "draftgate/draftgate", "sort__mail/sort-mail", "sort-mail"}; !slices.Equal(paths, want) {
		t.Errorf("got %v, want %v", paths, want)
	}
	const hidden = "skill://builders-only/SKILL.md"
	if _, err := c.GetSkill(t.Context(), mcp.GetSkillRequest{Params: mcp.GetSkillParams{URI: hidden}}); err == nil {
		t.Error("another agent's skill was described")
	}
	if _, err := c.ReadSkillResource(t.Context(), hidden); err == nil {
		t.Error("another agent's skill was read")
	}
}
