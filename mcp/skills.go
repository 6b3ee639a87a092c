package mcp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/skill"
)

// This file serves MCP's skills extension, of which mcp-go has only the client's side.

const markdownType = "text/markdown"

// skillEntry describes a skill. A client checks what it reads against the digest.
type skillEntry struct {
	URI         string            `json:"uri"`
	Frontmatter skill.Frontmatter `json:"frontmatter"`
	Resources   []mcpgo.SkillFile `json:"resources"`
}

func entryOf(file skill.File) skillEntry {
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(file.Text)))
	return skillEntry{file.URI, file.Frontmatter, []mcpgo.SkillFile{{URI: file.URI, Digest: digest, Size: int64(len(file.Text))}}}
}

// skillFiles returns the manual and the skills that the caller gets as prompts.
func (s *surface) skillFiles(ctx context.Context, p *auth.Principal) ([]skill.File, error) {
	skills, err := s.prompts(ctx, s.agent, p)
	if err != nil {
		return nil, err
	}
	return skill.Files(s.tools, skills)
}

func findSkill(files []skill.File, uri string) (skill.File, error) {
	at := slices.IndexFunc(files, func(file skill.File) bool { return file.URI == uri })
	if at < 0 {
		return skill.File{}, problem.Refuse(problem.NotFound, "uri", "there is no skill %s; take a uri from skills/list", problem.Quote(uri))
	}
	return files[at], nil
}

// describeSkills answers skills/list and skills/get.
func (s *surface) describeSkills(ctx context.Context, p *auth.Principal, w http.ResponseWriter, m *message) error {
	files, err := s.skillFiles(ctx, p)
	if err != nil {
		return err
	}
	var result struct {
		Skills []skillEntry `json:"skills,omitzero"`
		Skill  *skillEntry  `json:"skill,omitzero"`
	}
	if m.Method == mcpgo.MethodSkillsList {
		for _, file := range files {
			result.Skills = append(result.Skills, entryOf(file))
		}
	} else {
		file, err := findSkill(files, m.Params.URI)
		if err != nil {
			return m.sendError(w, mcpgo.INVALID_PARAMS, err.Error())
		}
		result.Skill = new(entryOf(file))
	}
	encoded, err := json.Marshal(result)
	if err == nil {
		s.sendResult(w, m, func(out []byte) []byte { return append(append(out, notCached...), encoded[1:len(encoded)-1]...) })
	}
	return err
}

func serveSkillFiles(protocol *server.MCPServer) {
	protocol.AddResourceTemplate(
		mcpgo.NewResourceTemplate("skill://{+path}", "skill", mcpgo.WithTemplateDescription("A skill's SKILL.md."), mcpgo.WithTemplateMIMEType(markdownType)),
		readResource(markdownType, func(ctx context.Context, x *exchange, uri string) ([]byte, error) {
			files, err := x.surface.skillFiles(ctx, x.principal)
			if err != nil {
				return nil, err
			}
			file, err := findSkill(files, uri)
			return []byte(file.Text), err
		}))
}
