package console

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// atInputs points the problems of a form editor's save at the inputs that caused them, since the person never saw the
// paths in the definition.
func atInputs(problems problem.List, edited metadata.Key, form url.Values, drafts *catalog.Catalog) (placed problem.List) {
	for _, p := range problems {
		about := metadata.Key{Type: metadata.Type(p.Type), Name: p.Name}
		p.Type, p.Name = "", ""
		switch steps := strings.Split(string(p.Path), "."); {
		case about.Name != "" && about != edited:
			other := nameOf(about, drafts)
			p = p.About(other.Label + " (" + other.Kind + ")")
			p.Path = ""
		case steps[0] == "operations" && p.Code == problem.Invalid:
			p = problem.New(p.Code, "", "a part that you changed has been removed or renamed meanwhile; drop your changes, and make them again")
		case steps[0] == "fields" && len(steps) > 1:
			p = atField(p, steps[1], append(steps, "")[2], form)
		case steps[0] == "validations":
			p = p.About("A validation rule")
		case !form.Has(string(p.Path)) && steps[0] != "":
			p = p.About(plain.Name(metadata.Respell(steps[0])))
		}
		placed = append(placed, p)
	}
	return placed
}

// atField points a problem with one of a field's settings at that setting's input.
func atField(p problem.Problem, name, key string, form url.Values) problem.Problem {
	input, label := key+"."+name, form.Get("label."+name)
	if name == strings.TrimSpace(form.Get("new.name")) {
		input, label = "new."+key, form.Get("new.label")
	}
	p.Path = problem.Path(input)
	return p.About(cmp.Or(strings.TrimSpace(label), plain.Name(name)))
}

// checkOptions refuses options whose values are empty, repeated or malformed, since a patch finds options by value.
func checkOptions(input string, options []formOption) error {
	seen := map[string]bool{}
	for _, option := range options {
		switch {
		case option.Value == "":
			return problem.Refuse(problem.Invalid, problem.Path(input), "the option %s has no value; write one before the colon", problem.Quote(option.Label))
		case seen[option.Value]:
			return problem.Refuse(problem.Invalid, problem.Path(input), "two options have the value %s; give each its own", problem.Quote(option.Value))
		}
		if err := metadata.DottedName.Check(problem.Path(input), option.Value).Err(); err != nil {
			return err
		}
		seen[option.Value] = true
	}
	return nil
}

// Unplaced returns the form with only the problems that are not shown beside an input.
func (v editView) Unplaced() page.Form {
	if v.Tab != "edit" {
		return v.Located()
	}
	inputs := []string{"new.name", "new.reference", "new.options"}
	for _, text := range v.Texts {
		inputs = append(inputs, text.Key)
	}
	for _, field := range v.Fields {
		if field.HasOptions {
			inputs = append(inputs, "options."+field.Name)
		}
	}
	return v.Besides(inputs...)
}
