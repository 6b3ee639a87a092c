package risk

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// judgeView judges a change to an object's lists and forms.
func judgeView(d *findings, v versions[metadata.View]) {
	if v.After != nil {
		d.droppedCapabilities(v.changes())
	}
}

// judgeApp judges a change to an app's menus.
func judgeApp(d *findings, v versions[metadata.App]) {
	if v.After != nil {
		d.droppedCapabilities(v.changes())
		for _, address := range missing(links(v.After), links(orZero(v.Before))) {
			d.link("navigation", address)
		}
	}
}

func links(app *metadata.App) (addresses []string) {
	entries := slices.Clone(app.Navigation)
	for _, area := range app.Areas {
		entries = append(entries, area.Navigation...)
	}
	for ; len(entries) > 0; entries = append(entries[1:], entries[0].Children...) {
		if entries[0].URL != "" {
			addresses = append(addresses, entries[0].URL)
		}
	}
	return addresses
}

func (d *findings) link(at problem.Path, address string) {
	if parsed, err := url.Parse(address); err != nil || parsed.Scheme != "" || parsed.Host != "" || strings.Contains(address, `\`) {
		d.risk(CallsOutside, at, "Sends people to %s.", quote(address))
	}
}

// judgeSeed judges a change to a seed.
func judgeSeed(d *findings, v versions[metadata.Seed]) {
	if v.After != nil && len(v.After.Records) > 0 {
		d.risk(RunsAsSystem, "records", "Inserts %s as the system, less any that it has loaded before. A rollback leaves them.", diff.Count(len(v.After.Records), "record"))
	}
}

// judgeSkill judges a change to a skill. Agents read all of it, so any change counts.
func judgeSkill(d *findings, v versions[metadata.Skill]) {
	switch {
	case v.After == nil:
		d.risk(AgentInstruction, "", "Agents are no longer given this skill's instructions.")
	case orZero(v.Before).Instructions != v.After.Instructions:
		d.risk(AgentInstruction, "instructions", "Every user's agent is given new instructions. Read them in full.")
	default:
		d.risk(AgentInstruction, "", "Changes when agents use this skill, or what they are told of it.")
	}
}

// judgeManifest judges a change to a package's manifest.
func judgeManifest(d *findings, v versions[metadata.Manifest]) {
	if orZero(v.Before).AIAuthoring == "gitops" && orZero(v.After).AIAuthoring != "gitops" {
		d.risk(AccessWidened, "aiAuthoring", "Agents' changes to the package may no longer go through its repository.")
	}
}

// droppedCapabilities notes each button or menu that stays and needs less than it did.
func (d *findings) droppedCapabilities(changes []diff.Change) {
	for _, change := range changes {
		const key = "requiredPermissions"
		named := strings.Contains(string(change.Path), key)
		if change.Op == diff.Removed && named || change.Op == diff.Replaced && (named || bytes.Contains(change.Before, []byte(key))) {
			d.risk(AccessWidened, change.Path, "A required capability is dropped: %s.", quote(string(change.Before)))
		}
	}
}
