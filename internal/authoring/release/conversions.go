package release

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// beyondRights returns, by object, the conversions of stored records that p could not make by hand, as risks that need
// an admin.
func (t transition) beyondRights(tx store.Reader, p *auth.Principal) (map[metadata.Key][]risk.Risk, error) {
	if p.IsAdmin() {
		return nil, nil
	}
	risks, granted := map[metadata.Key][]risk.Risk{}, p.User.Rights(t.live)
	for _, name := range t.names(metadata.TypeObject) {
		conversions, _ := catalog.Conversions(t.live, t.next, name)
		conversions = slices.DeleteFunc(conversions, func(c *catalog.Conversion) bool {
			return granted.ReadsSources(t.live, c) && granted.EditsTarget(t.next, c)
		})
		if len(conversions) == 0 {
			continue
		}
		if hasRecords, err := records.HasRecords(tx, t.live, name); err != nil {
			return nil, err
		} else if !hasRecords {
			continue
		}
		for _, c := range conversions {
			key, field := authoring.ObjectKey(name), problem.Either(c.To.Name, plain.Label(c.To.Label, c.To.Name))
			risks[key] = append(risks[key], risk.From(risk.BeyondRights, problem.New(problem.Forbidden, problem.Path("fields").Key(c.To.Name),
				"Writes %s in every stored record. You may not edit it in all of them, or not read all that it is made from.", field)))
		}
	}
	return risks, nil
}

// authorizeConversions refuses a release that converts what the person could not, unless they are an admin.
func (c *candidate) authorizeConversions(tx store.Reader) error {
	risks, err := c.beyondRights(tx, c.by)
	var refusals problem.List
	for _, key := range c.keys {
		refusals = append(refusals, c.beyondMaker(key, risks[key])...)
	}
	return cmp.Or(err, refusals.Err())
}
