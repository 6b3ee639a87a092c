package flowplan_test

import (
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	engine "github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/trial"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// The flows that must raise no alarm do run. A dry run calls nothing outside.
func TestAcceptedFlowsRun(t *testing.T) {
	a := apptest.New(t)
	items := []authoring.Item{
		apptest.Item(metadata.TypeSeed, "company", `{"object":"company","records":[{"name":"x"}]}`),
		apptest.Item(metadata.TypeSeed, "ticket", `{"object":"ticket","externalId":"subject","records":[{"subject":"x","status":"open","amount":2}]}`),
	}
	for it := range helpdesk().Items(metadata.Key{}) {
		items = append(items, apptest.Item(it.Type, it.Name, string(it.Raw)))
	}
	a.Publish(items...)
	agent := a.Agent(a.Admin, auth.MetadataRead, auth.DataRead)
	for name, f := range flowsThatRun() {
		t.Run(name, func(t *testing.T) {
			in := trial.Input{Flow: []byte(`{"name":"subject",` + f.json()[1:])}
			if strings.Contains(f.start, "ticket") {
				in.Record = []byte(`{"subject":"a {b}","status":"open","amount":5000,"urgent":true,"owner":"` + agent.User.ID + `"}`)
			} else if strings.Contains(f.start, "api") {
				in.Record = []byte(`{"issue":{"title":"Printer"}}`)
			}
			result, err := a.Trials.DryRun(t.Context(), agent, in)
			if err != nil {
				t.Fatal(err)
			}
			// An input that is left out must fail its filter, not widen it.
			if wantFailure := name == "optional input in a filter"; !result.Triggered || (result.Status == engine.Failed) != wantFailure || wantFailure && len(result.Writes) > 0 {
				t.Errorf("triggered %t, status %s, writes %v: %s", result.Triggered, result.Status, result.Writes, result.Error)
			}
		})
	}
}
