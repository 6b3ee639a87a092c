package plain

import (
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Object describes a change to an object.
func Object(v Versions[metadata.Object]) Description {
	return v.describe("object", func(o *metadata.Object) string {
		return " with " + wording.Count(o.Fields.Len(), "field") + "; " + SharingInWords(o.Sharing())
	})
}

// Flow describes a change to a flow.
func Flow(v Versions[metadata.Flow]) Description {
	plan := v.Next.Flow(v.Key.Name)
	d := v.describe("flow", func(*metadata.Flow) string {
		if plan == nil {
			return ""
		}
		return " with " + wording.Count(len(plan.StepNumbers()), "step")
	})
	if plan != nil && v.Before == nil && v.After.Enabled() {
		d.say("It runs %s.", wording.Visible(plan.Trigger.Describe(Vocabulary(v.Next, plan))))
	}
	return d
}

// EmailTemplate describes a change to an e-mail template.
func EmailTemplate(v Versions[metadata.EmailTemplate]) Description {
	return v.describe("e-mail template", func(t *metadata.EmailTemplate) string { return ", with the subject " + wording.Quoted(t.Subject, 200) })
}

// FlowTest describes a change to a stored test.
func FlowTest(v Versions[metadata.FlowTest]) Description {
	return v.describe("test", func(t *metadata.FlowTest) string { return " of the flow " + v.label(metadata.TypeFlow, t.Flow) })
}

// View describes a change to an object's lists and forms.
func View(v Versions[metadata.View]) Description {
	return v.describe("views of", func(view *metadata.View) string {
		lists, forms, public := 0, 0, ""
		for range view.Lists() {
			lists++
		}
		for _, form := range view.Forms() {
			if forms++; form.IsPublic() {
				public += ", public at " + wording.Visible(form.Sharing.PublicLink)
			}
		}
		return ": " + wording.Count(lists, "list") + " and " + wording.Count(forms, "form") + public
	})
}

// Dataset describes a change to a dataset.
func Dataset(v Versions[metadata.Dataset]) Description {
	return v.describe("dataset", func(s *metadata.Dataset) string {
		return " over " + Several(v.Next, s.Object) + ", with " + wording.Count(len(s.Dimensions), "dimension") + " and " + wording.Count(len(s.Measures), "measure")
	})
}

// Dashboard describes a change to a dashboard.
func Dashboard(v Versions[metadata.Dashboard]) Description {
	return v.describe("dashboard", func(b *metadata.Dashboard) string { return " with " + wording.Count(len(b.Widgets), "widget") })
}

// Report describes a change to a report.
func Report(v Versions[metadata.Report]) Description {
	return v.describe("report", func(r *metadata.Report) string {
		if r.Type == metadata.ReportJoined {
			return " with " + wording.Count(len(r.Blocks), "block")
		}
		return " on the dataset " + v.label(metadata.TypeDataset, r.Dataset)
	})
}

// App describes a change to an app's menus.
func App(v Versions[metadata.App]) Description {
	return v.describe("app", func(*metadata.App) string { return "" })
}

// Seed describes a change to a seed.
func Seed(v Versions[metadata.Seed]) Description {
	return v.describe("seed for", func(s *metadata.Seed) string { return " with " + wording.Count(len(s.Records), "record") })
}

// Skill describes a change to a skill.
func Skill(v Versions[metadata.Skill]) Description {
	return v.describe("skill", func(s *metadata.Skill) string { return " with " + wording.Count(len(s.Tools), "tool") })
}

// Manifest describes a change to a package's manifest.
func Manifest(v Versions[metadata.Manifest]) Description {
	return v.describe("manifest", func(m *metadata.Manifest) string { return " of the package " + Code(m.ID) })
}

// Action describes a change to an action.
func Action(v Versions[metadata.Action]) Description {
	return v.describe("action", func(a *metadata.Action) string {
		switch a.Kind() {
		case metadata.ActionFlow:
			return ", which starts the flow " + v.label(metadata.TypeFlow, a.Target)
		case metadata.ActionUpdate:
			return ", which updates " + One(v.Next, a.ObjectName)
		}
		return ", which opens " + quote(a.Target)
	})
}

// Permission describes a change to a permission set.
func Permission(v Versions[metadata.Permission]) Description {
	return v.describe("permission set", func(p *metadata.Permission) string {
		return " with " + wording.Count(p.Objects.Len(), "grant")
	})
}

// Position describes a change to a position.
func Position(v Versions[metadata.Position]) Description {
	return v.describe("position", func(p *metadata.Position) string {
		return " with " + wording.Count(len(p.PermissionSets), "permission set")
	})
}

// Capability describes a change to a capability.
func Capability(v Versions[metadata.Capability]) Description {
	return v.describe("capability", func(*metadata.Capability) string { return "" })
}

// SharingRule describes a change to a sharing rule.
func SharingRule(v Versions[metadata.SharingRule]) Description {
	return v.describe("sharing rule", func(r *metadata.SharingRule) string { return " for " + Several(v.Next, r.Object) })
}
