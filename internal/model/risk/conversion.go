package risk

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// conversion notes what a release writes in stored records.
func (j *judgement) conversion(c *catalog.Conversion) {
	at, name := problem.Path("fields").Key(c.To.Name), fieldTerm(c.To)
	kept := ""
	if c.From != nil {
		kept = " The old values stay stored, and a rollback shows them again."
	}
	if c.From != nil && !c.Computes() && j.typeTerm(c.From) != j.typeTerm(c.To) {
		j.risk(DataConverted, at, "Converts the stored values of %s from %s to %s.%s", name, j.typeTerm(c.From), j.typeTerm(c.To), kept)
	}
	if c.Merges != nil && !c.Computes() {
		j.merges(at, c)
	}
	switch {
	case c.Computes():
		j.risk(DataConverted, at, "Computes %s for every stored record, as %s.%s", name, quote(c.Fill.Program.Source()), kept)
	case c.Fill != nil:
		j.risk(DataConverted, at, "Fills %s with %s in the stored records in which it is empty.", name, quote(c.To.PlainText(c.Fill.Literal, notation.Conventions{})))
	case c.To.Type == metadata.FieldAutonumber:
		j.risk(DataConverted, at, "Gives the stored records numbers in %s, oldest first.", name)
	}
	if guarded := j.guardedSources(c); len(guarded) > 0 {
		j.risk(AccessWidened, at, "The values of %s are made from %s, which not everyone may read.", name, list(guarded, j.field))
	}
}

// guardedSources returns the published fields from which a conversion's values are made, and which are guarded before or
// after the release. It leaves out the converted field itself, whose rules stay with it.
func (j *judgement) guardedSources(c *catalog.Conversion) []expr.Read {
	backwards := &judgement{live: j.next, next: j.live} // sources have the names that are published
	return slices.DeleteFunc(backwards.guardedAmong(backwards.withSources(c.Sources(j.live)), false), func(f expr.Read) bool {
		return c.From != nil && f == expr.Read{Object: c.Object, Field: c.From.Name}
	})
}

func (j *judgement) merges(at problem.Path, c *catalog.Conversion) {
	for _, option := range c.To.Options {
		for _, former := range option.RenamedFrom {
			if c.Merges[metadata.NameKey(former)] == option.Value {
				was := named(former, orZero(c.From.Option(former)).Label.Or(former))
				j.risk(DataConverted, at, "In the stored values of %s, %s becomes %s.", fieldTerm(c.To), was, named(option.Value, option.Label))
			}
		}
	}
}
