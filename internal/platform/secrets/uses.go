package secrets

import (
	"net/url"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// User is a published flow that needs a secret.
type User struct {
	Name  string `json:"name"`
	Label string `json:"label"`
}

// usersOf lists, by a secret's name, the flows of a catalog that use it.
func usersOf(live *catalog.Catalog) map[string][]User {
	type users struct{}
	return catalog.Memo(live, users{}, func() map[string][]User {
		all := map[string][]User{}
		for entry := range live.All(metadata.TypeFlow) {
			if plan := live.Flow(entry.Name); plan != nil {
				for _, name := range plan.Facts.Secrets {
					all[name] = append(all[name], User{entry.Name, entry.Label()})
				}
			}
		}
		return all
	})
}

// Warnings warns of each secret that is missing, or whose host would make the flow's calls fail. It
// never reveals a secret's host.
func Warnings(tx store.Reader, plan *flowplan.Plan) (warnings problem.List, err error) {
	if plan == nil {
		return nil, nil
	}
	for _, name := range plan.Facts.Secrets {
		stored, err := Find(tx, name)
		switch {
		case err != nil:
			return nil, err
		case stored == nil:
			warnings.Add(problem.Invalid, "", "the secret %s is not set, so the flow cannot use it; an admin can set it in the console, under Secrets", name)
		case !sends(plan, name):
		case stored.Host == "":
			warnings.Add(problem.Invalid, "", "the secret %s has no host, so the call that sends it will fail; an admin can give it one in the console, under Secrets", name)
		case !plan.Facts.AnyHost && !slices.ContainsFunc(plan.Facts.Hosts, func(host string) bool { return mayGoTo(stored, host) }):
			warnings.Add(problem.Invalid, "", "the secret %s is set for a host that the flow does not call, so the call that sends it will fail; correct the address, or have an admin change the secret's host", name)
		}
	}
	return warnings, nil
}

// sends reports whether a flow puts a secret into a call, rather than only signing or verifying with it.
func sends(plan *flowplan.Plan, name string) bool {
	for node := range plan.Nodes() {
		if call, ok := node.Step.(*flowplan.HTTP); ok && slices.Contains(call.Secrets, name) {
			return true
		}
	}
	return false
}

func mayGoTo(stored *Secret, host string) bool {
	return stored.GoesTo(&url.URL{Scheme: "https", Host: host}) || stored.GoesTo(&url.URL{Scheme: "http", Host: host})
}
