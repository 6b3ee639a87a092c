package diff

import "github.com/draftgate/draftgate/internal/metadata"

// View describes a change to an object's lists and forms.
func View(v Versions[metadata.View]) Description {
	return v.describe("views of", func(view *metadata.View) string {
		lists, forms := 0, 0
		for range view.Lists() {
			lists++
		}
		for range view.Forms() {
			forms++
		}
		return ": " + Count(lists, "list") + " and " + Count(forms, "form")
	})
}

// Dataset describes a change to a dataset.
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
	return v.describe("app", func(*metadata.App) string { return "" })
}

// Seed describes a change to a seed.
func Seed(v Versions[metadata.Seed]) Description {
	return v.describe("seed for", func(s *metadata.Seed) string { return " with " + Count(len(s.Records), "record") })
}

// Skill describes a change to a skill.
func Skill(v Versions[metadata.Skill]) Description {
	return v.describe("skill", func(s *metadata.Skill) string { return " with " + Count(len(s.Tools), "tool") })
}

// Manifest describes a change to a package's manifest.
func Manifest(v Versions[metadata.Manifest]) Description {
	return v.describe("manifest", func(m *metadata.Manifest) string { return " of the package " + word(m.ID) })
}

// Action describes a change to an action.
func Action(v Versions[metadata.Action]) Description {
	return v.describe("action", func(a *metadata.Action) string {
		switch a.Kind() {
		case metadata.ActionFlow:
			return ", which starts the flow " + word(a.Target)
		case metadata.ActionUpdate:
			return ", which updates a record of " + word(a.ObjectName)
		}
		return ", which opens " + word(a.Target)
	})
}

// Permission describes a change to a permission set.
func Permission(v Versions[metadata.Permission]) Description {
	return v.describe("permission set", func(p *metadata.Permission) string {
		return " with " + Count(p.Objects.Len(), "grant")
	})
}

// Position describes a change to a position.
func Position(v Versions[metadata.Position]) Description {
	return v.describe("position", func(p *metadata.Position) string {
		return " with " + Count(len(p.PermissionSets), "permission set")
	})
}

// Capability describes a change to a capability.
func Capability(v Versions[metadata.Capability]) Description {
	return v.describe("capability", func(*metadata.Capability) string { return "" })
}

// SharingRule describes a change to a sharing rule.
func SharingRule(v Versions[metadata.SharingRule]) Description {
	return v.describe("sharing rule", func(r *metadata.SharingRule) string { return " for " + word(r.Object) })
}
