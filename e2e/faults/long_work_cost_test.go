package faults

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store/storetest"
)

func TestLongWorkNeedsNoRoundTripForEachRecord(t *testing.T) {
	t.Parallel()
	s := harness.StartWith(t, &harness.Server{DatabaseURL: storetest.PostgresURL(t), Flags: []string{"--metrics-addr", "127.0.0.1:0"}})
	agent, _ := withAccounts(s, onCreate("interest", "note", getAccounts, bodyNode(addOne),
		`"type":"update_record","config":{"objectName":"account","multi":true,"fields":{"marked":true}}`))
	metrics := harness.NewClient(t, "http://"+regexp.MustCompile(`"serving metrics","addr":"([^"]+)"`).FindStringSubmatch(s.Output())[1])
	roundTrips := func() float64 {
		n, err := strconv.ParseFloat(regexp.MustCompile(`\ndraftgate_database_round_trips_total (\S+)`).FindStringSubmatch(metrics.Do("GET", "/metrics", nil).Body)[1], 64)
		must(t, err)
		return n
	}
	before := roundTrips()
	startLongWork(t, agent)
	asked := 0
	harness.Eventually(t, "the run ends", func() bool {
		asked++
		return agent.MustTool("list_flow_runs", `{"status":"waiting"}`).Get("runs.#").Int() == 0
	})
	// Asking takes a few round trips of its own.
	if took := int(roundTrips() - before); took > *accounts/2+8*asked {
		t.Errorf("changing %d records twice took %d round trips", *accounts, took)
	}
	wantAccounts(t, agent, `{"bal":101,"marked":true}`, *accounts)
}
