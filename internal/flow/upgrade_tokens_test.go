package flow_test

import (
	"testing"

	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

func TestAFlowThatSentAFaultyTokenAsTextStillDoes(t *testing.T) {
	const faulty = `{size({}) == 0 ? record.nmae : 'x'} {record.amount:.2f} {{ record.amount | round: 2 }}`
	items := []catalog.Item{{Key: metadata.Key{Type: metadata.TypeObject, Name: "sale"}, Raw: []byte(`{"fields":{"amount":{"type":"number"}}}`)}}
	for _, name := range []string{"first", "second"} {
		definition := harness.LineFlow(name, `"type":"record_change"`, `{"objectName":"sale","triggerType":"record-after-create"}`,
			`"type":"notify","config":{"recipients":"`+apptest.AdminEmail+`","title":"{record.amount} `+faulty+`"}`).Definition
		items = append(items, catalog.Item{Key: metadata.Key{Type: metadata.TypeFlow, Name: name}, Raw: definition})
	}
	db, catalogs := storetest.Open(t), catalogs.New()
	var live *catalog.Catalog
	err := db.Update(t.Context(), func(tx store.Writer) error {
		snap, err := catalogs.At(tx)
		if err != nil {
			return err
		}
		if err := catalogs.Save(tx, snap.Published(snap.Live.With(items...), catalog.Keys(items), nil, nil)); err != nil {
			return err
		}
		for from := []byte{}; from != nil && err == nil; {
			if live, err = catalogs.Live(tx); err == nil {
				from, err = flow.QuoteFaultyTokens(tx, live, from)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"first", "second"} {
		plan := live.Flow(name)
		if plan == nil {
			t.Fatal(live.Findings())
		}
		title, err := plan.Node("n1").Step.(*flowplan.Notify).Title.Eval(&expr.Env{Vars: expr.VarMap{"record": map[string]any{"amount": "7"}}})
		if title != "7 "+faulty {
			t.Errorf("%s sends %v, %v", name, title, err)
		}
	}
}
