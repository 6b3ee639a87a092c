package flow_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/flow"
)

func TestADeliveryThatAnotherServerFinishedIsForgotten(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", "", onCreate, "", w.host.post("call", "/", `"durable":true,`)))
	w.create("ticket", `{"subject":"a"}`)
	other := flow.New(w.DB, w.Catalogs, w.Records, w.Now, flow.Config{AllowEgress: []string{w.host.addr}})
	w.host.respond(func(n int, _ http.ResponseWriter, _ received) {
		if n == 0 { // the first call outlasts its lease
			w.Advance(time.Hour)
			if err := other.RunDue(t.Context()); err != nil {
				t.Error(err)
			}
		}
	})
	w.after(0)
	w.equal("calls, and arrivals that are remembered", []int{len(w.host.received()), w.Flows.Arrivals()}, "[2 1]")
	w.must(w.Flows.Expire(t.Context()))
	w.equal("arrivals after expiry", w.Flows.Arrivals(), 0)
}
