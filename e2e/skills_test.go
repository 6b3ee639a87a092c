package e2e

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func listedNames(c *harness.Client, kind string) (names []string) {
	for _, name := range c.RPC(kind+"/list", nil).Get("result." + kind + ".#.name").Array() {
		names = append(names, name.Str)
	}
	return names
}

func TestSkillAppearsOnItsSurfaceOncePublished(t *testing.T) {
	s := harness.Start(t)
	s.Admin.Publish(
		harness.NewItem("object", "ticket", `{"sharingModel":"public_read_write","fields":{"subject":{"type":"text"},"closed":{"type":"boolean"}}}`),
		harness.NewItem("object", "memo", `{"fields":{"subject":{"type":"text"}}}`),
		harness.NewItem("action", "close_ticket", `{"label":"Close","objectName":"ticket","operation":"update","patch":{"closed":true},"locations":["record_header"],
			"ai":{"exposed":true,"description":"Closes one ticket once its question has been answered."}}`))
	agent := s.Admin.NewToken(harness.AllScopes...)
	ask, build := agent.On("ask"), agent.On("build")
	appears := func(c *harness.Client) []bool {
		tools := listedNames(c, "tools")
		return []bool{slices.Contains(listedNames(c, "prompts"), "triage"), slices.Contains(tools, "create_record"), slices.Contains(tools, "action_close_ticket")}
	}
	manual := func(c *harness.Client) string { return c.Do("GET", "/api/v1/mcp/skill", nil).Body }

	build.MustTool("create_metadata", `{"type":"skill","name":"triage","definition":{"label":"Triage","surface":"ask","instructions":"Close what is answered.",
		"tools":["aggregate_data","create_record","action_close_ticket"],"knowledge":{"indexes":["ticket"]}}}`)
	if slices.Contains(appears(ask), true) || strings.Contains(manual(agent), "Close what is answered.") || !ask.Tool("create_record", `{"objectName":"ticket","data":{}}`).IsError {
		t.Error("a drafted skill has an effect")
	}
	s.Admin.Publish()
	if slices.Contains(appears(ask), false) || slices.Contains(appears(build), true) {
		t.Errorf("prompt, tool and action: on ask %v, on build %v", appears(ask), appears(build))
	}
	if got := ask.RPC("prompts/get", `{"name":"triage"}`); !strings.Contains(got.Get("result.messages.0.content.text").Str, "Close what is answered.") {
		t.Error(got)
	}
	if got := build.RPC("prompts/get", `{"name":"triage"}`); !got.Get("error").Exists() {
		t.Error(got)
	}

	id := ask.MustTool("create_record", `{"objectName":"ticket","data":{"subject":"Hello"}}`).Get("id").Str
	agent.MustTool("create_record", `{"objectName":"memo","data":{"subject":"Hello there"}}`)
	wantJSONAt(t, ask.MustTool("search_knowledge", `{"query":"hello"}`), "results.#.object", `["ticket"]`)
	wantJSONAt(t, agent.MustTool("search_knowledge", `{"query":"hello"}`), "results.#.object", `["ticket","memo"]`)
	wantJSONAt(t, s.Admin.NewKey("data:read").Must("GET", "/api/v1/search?query=hello&limit=1", nil), "results.#.object", `["ticket"]`)
	ask.MustTool("action_close_ticket", map[string]string{"recordId": id})
	if got := ask.MustTool("get_record", map[string]string{"objectName": "ticket", "recordId": id}); !got.Get("closed").Bool() {
		t.Errorf("the action did not run: %s", got)
	}
	if got := listedNames(s.Admin.NewKey("data:read").On("ask"), "tools"); slices.Contains(got, "create_record") || !slices.Contains(got, "query_records") {
		t.Errorf("scopes do not cut the skill's tools: %v", got)
	}

	root, err := os.ReadFile("../SKILL.md")
	if err != nil || manual(s.Anonymous()) != string(root) || !strings.Contains(manual(agent), "Close what is answered.") {
		t.Errorf("SKILL.md must be the root copy for anyone, and have the skill for a caller (%v)", err)
	}
	def := agent.MustTool("describe_metadata", `{"type":"agent","name":"ask"}`).Get("definition")
	if def.Get("knowledge.indexes").Raw != `["ticket"]` || def.Get("skills").Raw != `["data_querying","triage"]` || !def.Get(`tools.#(name=="action_close_ticket")`).Exists() {
		t.Errorf("the ask agent: %s", def)
	}
}

func TestAgentsServeOnlyTheirOwnTools(t *testing.T) {
	s := harness.Start(t)
	agent := s.Admin.NewKey(harness.AllScopes...)
	for _, c := range []struct{ surface, tool, pointer string }{
		{"ask", "register_flow", "/api/v1/mcp/build"}, {"build", "query_records", "/api/v1/mcp/ask"}, {"ask", "delete_record", "main endpoint"},
	} {
		got := agent.On(c.surface).Tool(c.tool, nil)
		if slices.Contains(listedNames(agent.On(c.surface), "tools"), c.tool) || !got.IsError || !strings.Contains(got.Get("errors.0").Str, c.pointer) {
			t.Errorf("%s on %s: %s", c.tool, c.surface, got.Raw)
		}
	}
	if got := agent.MustTool("list_metadata", `{"type":"agent"}`).Get("items.#.name").Raw; got != `["ask","build"]` {
		t.Errorf("agents: %s", got)
	}
	if got := agent.Tool("create_metadata", `{"type":"agent","name":"third","definition":{"label":"Third","role":"x","instructions":"x"}}`); !got.IsError || !strings.Contains(got.Raw, "skill") {
		t.Errorf("an agent was drafted: %s", got.Raw)
	}
	if got := agent.Tool("create_metadata", `{"type":"skill","name":"flow_author","definition":{"label":"Mine","tools":[]}}`); got.Get("code").Str != "read_only" {
		t.Errorf("a built-in skill was replaced: %s", got.Raw)
	}
	got := agent.MustTool("describe_metadata", `{"type":"skill","name":"flow_author"}`).Get("definition.[tools,permissions]").Raw
	if got != `[["list_objects","describe_object","propose_flow","register_flow"],["automation:flow:write"]]` {
		t.Errorf("flow_author: %s", got)
	}
}

func TestResourcesFollowScopes(t *testing.T) {
	s := harness.Start(t)
	s.Admin.Publish(harness.NewItem("object", "ticket", `{"fields":{"subject":{"type":"text"}}}`))
	const object, item = `{"uri":"draftgate://objects/ticket"}`, `{"uri":"draftgate://metadata/object/ticket"}`
	for scope, want := range map[string]struct {
		listed       []string
		object, item int
	}{
		"metadata:read":   {[]string{"ticket", "object/ticket"}, http.StatusOK, http.StatusOK},
		"data:read":       {[]string{"ticket"}, http.StatusOK, http.StatusForbidden},
		"actions:execute": {nil, http.StatusForbidden, http.StatusForbidden},
	} {
		agent := s.Admin.NewKey(scope)
		if got := listedNames(agent, "resources"); !slices.Equal(got, want.listed) {
			t.Errorf("%s lists %v", scope, got)
		}
		for uri, status := range map[string]int{object: want.object, item: want.item} {
			got := agent.RPC("resources/read", uri)
			if got.Status != status || strings.Contains(got.Get("result.contents.0.text").Str, "subject") != (status == http.StatusOK) {
				t.Errorf("%s reads %s: %v", scope, uri, got)
			}
		}
	}
	if got := s.Admin.NewKey().RPC("resources/read", `{"uri":"draftgate://objects/tickt"}`); got.Get("error.code").Int() != -32002 || !strings.Contains(got.Body, "ticket") {
		t.Error(got)
	}
}

func TestToolsFollowTheUsersPermissionSets(t *testing.T) {
	s := harness.Start(t)
	s.Admin.Publish(harness.NewItem("object", "book", libraryBook))
	agent := s.NewUser("member", "member").NewKey("data:read", "data:write", "actions:execute")
	expect := func(offered map[string]bool) {
		t.Helper()
		listed := agent.RPC("tools/list", nil).Get("result.tools.#.name").Raw
		for tool, want := range offered {
			called := agent.Do("POST", agent.MCPPath, harness.ToolCall(tool, `{}`))
			// No consent would help, so the refusal asks for none.
			if strings.Contains(listed, `"`+tool+`"`) != want || (called.Status != http.StatusForbidden) != want || called.Header.Get("WWW-Authenticate") != "" {
				t.Errorf("%s: want offered %t; the list is %s, and a call gets %v", tool, want, listed, called)
			}
		}
	}
	expect(map[string]bool{"list_objects": true, "query_records": false, "search_knowledge": false, "create_record": false, "run_action": false})
	s.Admin.Publish(harness.NewItem("permission", "reader", `{"isDefault":true,"objects":{"book":{"allowRead":true}}}`))
	expect(map[string]bool{"query_records": true, "create_record": false, "delete_record": false, "run_action": true})
	s.Admin.Publish(harness.NewItem("permission", "writer", `{"isDefault":true,"objects":{"book":{"allowRead":true,"allowCreate":true}}}`))
	expect(map[string]bool{"query_records": true, "create_record": true})
}
