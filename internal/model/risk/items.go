package risk

import (
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func judgeView(j *judgement, before, after *metadata.View) {
	j.bulkActions(before.Lists(), after.Lists())
	j.publicForms(j.key.Name)
	j.ownOutlets()
}

// bulkActions notes each bulk action that no longer requires a capability that it required before.
func (j *judgement) bulkActions(before, after iter.Seq2[string, *metadata.ListView]) {
	needed := map[[2]string][]string{}
	for key, list := range before {
		for _, bulk := range orZero(list).BulkActionDefs {
			needed[[2]string{key, bulk.Name}] = bulk.RequiredPermissions
		}
	}
	for key, list := range after {
		for _, bulk := range orZero(list).BulkActionDefs {
			at := problem.Path("listViews").Key(key).Key("bulkActionDefs").Key(bulk.Name)
			j.droppedCapabilities(at, problem.Termf("The bulk action %s", named(bulk.Name, bulk.Label)), needed[[2]string{key, bulk.Name}], bulk.RequiredPermissions)
		}
	}
}

func judgeApp(j *judgement, before, after *metadata.App) {
	if after == nil {
		return
	}
	before = orZero(before)
	j.droppedCapabilities("", problem.Termf("The app %s", named(after.Name, after.Label)), before.RequiredPermissions, after.RequiredPermissions)
	needed, linked := map[string][]string{}, map[string]bool{"": true}
	for _, entry := range menuEntries(before) {
		needed[entry.ID], linked[entry.URL] = entry.RequiredPermissions, true
	}
	for _, entry := range menuEntries(after) {
		if entry.ID != "" {
			j.droppedCapabilities(problem.Path("navigation").Key(entry.ID), problem.Termf("The menu entry %s", named(entry.ID, entry.Label)), needed[entry.ID], entry.RequiredPermissions)
		}
		if !linked[entry.URL] {
			j.link("navigation", entry.URL)
		}
	}
}

func menuEntries(app *metadata.App) []metadata.NavEntry {
	entries := slices.Clone(app.Navigation)
	for _, area := range app.Areas {
		entries = append(entries, area.Navigation...)
	}
	for i := 0; i < len(entries); i++ {
		entries = append(entries, entries[i].Children...)
	}
	return entries
}

// link notes an address that leads away from the server. A browser reads a backslash as a slash.
func (j *judgement) link(at problem.Path, address string) {
	if parsed, err := url.Parse(strings.ReplaceAll(address, `\`, "/")); err != nil || parsed.Scheme != "" || parsed.Host != "" || strings.HasPrefix(parsed.Path, "//") {
		j.risk(CallsOutside, at, "Sends people to %s.", quote(address))
	}
}

func judgeSeed(j *judgement, _, _ *metadata.Seed) {
	if _, seed := catalog.Lookup[metadata.Seed, compile.CompiledSeed](j.next, j.key.Type, j.key.Name); seed != nil && len(seed.Records) > 0 {
		j.risk(RunsAsSystem, "records", "Inserts %s as the system, less any that it has loaded before. A rollback leaves them.", wording.Count(len(seed.Records), "record"))
	}
}

// judgeSkill counts any change, since agents read all of a skill.
func judgeSkill(j *judgement, before, after *metadata.Skill) {
	switch {
	case after == nil:
		j.risk(AgentInstruction, "", "Agents are no longer given this skill's instructions.")
	case orZero(before).Instructions != after.Instructions:
		j.risk(AgentInstruction, "instructions", "Every user's agent is given new instructions. Read them in full.")
	default:
		j.risk(AgentInstruction, "", "Changes when agents use this skill, or what they are told of it.")
	}
}

func judgeManifest(j *judgement, before, after *metadata.Manifest) {
	if orZero(before).AIAuthoring == "gitops" && orZero(after).AIAuthoring != "gitops" {
		j.risk(AccessWidened, "aiAuthoring", "Agents' changes to the package may no longer go through its repository.")
	}
}
