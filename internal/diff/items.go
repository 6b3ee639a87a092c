package diff

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// View describes a change to an object's lists and forms.
func View(v Versions[metadata.View]) Description {
	d := v.describe("views of", func(view *metadata.View) string {
		lists, forms := 0, 0
		for range view.Lists() {
			lists++
		}
		for range view.Forms() {
			forms++
		}
		return ": " + Count(lists, "list") + " and " + Count(forms, "form")
	})
	if v.After != nil {
		d.droppedCapabilities(v.Changes)
	}
	return d
}

// droppedCapabilities notes each button or menu that stays and needs less than it did.
func (d *Description) droppedCapabilities(changes []Change) {
	for _, change := range changes {
		const key = "requiredPermissions"
		named := slices.Contains(change.steps, key)
		if change.Op == Removed && named || change.Op == Replaced && (named || bytes.Contains(change.Before, []byte(key))) {
			d.risk(AccessWidened, change.Path, "A required capability is dropped: %s.", valueInWords(change.Before))
		}
	}
}

// Dataset describes a change to a dataset. Its readers see only their own share of the records.
func Dataset(v Versions[metadata.Dataset]) Description {
	return v.describe("dataset", func(s *metadata.Dataset) string {
		return " over " + word(s.Object) + ", with " + Count(len(s.Dimensions), "dimension") + " and " + Count(len(s.Measures), "measure")
	})
}

// Dashboard describes a change to a dashboard.
func Dashboard(v Versions[metadata.Dashboard]) Description {
	return v.describe("dashboard", func(b *metadata.Dashboard) string { return " with " + Count(len(b.Widgets), "widget") })
}

// Report describes a change to a report.
func Report(v Versions[metadata.Report]) Description {
	return v.describe("report", func(r *metadata.Report) string {
		if r.Type == metadata.ReportJoined {
			return " with " + Count(len(r.Blocks), "block")
		}
		return " on the dataset " + word(r.Dataset)
	})
}

// App describes a change to an app's menus.
func App(v Versions[metadata.App]) Description {
	d := v.describe("app", func(*metadata.App) string { return "" })
	if v.After != nil {
		d.droppedCapabilities(v.Changes)
		for _, address := range missing(links(v.After), links(orZero(v.Before))) {
			d.link("navigation", address)
		}
	}
	return d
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

func (d *Description) link(at problem.Path, address string) {
	if parsed, err := url.Parse(address); err != nil || parsed.Scheme != "" || parsed.Host != "" || strings.Contains(address, `\`) {
		d.risk(CallsOutside, at, "Sends people to %s.", quote(address))
	}
}

// Seed describes a change to a seed.
func Seed(v Versions[metadata.Seed]) Description {
	d := v.describe("seed for", func(s *metadata.Seed) string { return " with " + Count(len(s.Records), "record") })
	if v.After != nil && len(v.After.Records) > 0 {
		d.risk(RunsAsSystem, "records", "Inserts %s as the system, less any that it has loaded before. A rollback leaves them.", Count(len(v.After.Records), "record"))
	}
	return d
}

// Skill describes a change to a skill. Agents read all of it, so any change counts.
func Skill(v Versions[metadata.Skill]) Description {
	d := v.describe("skill", func(s *metadata.Skill) string { return " with " + Count(len(s.Tools), "tool") })
	switch {
	case v.After == nil:
		d.risk(AgentInstruction, "", "Agents are no longer given this skill's instructions.")
	case orZero(v.Before).Instructions != v.After.Instructions:
		d.risk(AgentInstruction, "instructions", "Every user's agent is given new instructions. Read them in full.")
	default:
		d.risk(AgentInstruction, "", "Changes when agents use this skill, or what they are told of it.")
	}
	return d
}

// Manifest describes a change to a package's manifest.
func Manifest(v Versions[metadata.Manifest]) Description {
	d := v.describe("manifest", func(m *metadata.Manifest) string { return " of the package " + word(m.ID) })
	if orZero(v.Before).AIAuthoring == "gitops" && orZero(v.After).AIAuthoring != "gitops" {
		d.risk(AccessWidened, "aiAuthoring", "Agents' changes to the package may no longer go through its repository.")
	}
	return d
}
