package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestASummaryFollowsTheClockWithoutAWrite(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Admin.Publish(
		harness.NewItem("object", "room", `{"fields":{"name":{"type":"text"},
			"over":{"type":"summary","summaryOperations":{"object":"booking","function":"count","filter":{"ends":{"$lt":"{now}"}}}}}}`),
		harness.NewItem("object", "booking", `{"fields":{"room":{"type":"master_detail","reference":"room"},"ends":{"type":"datetime"}}}`),
	)
	room := s.Admin.Must("POST", "/api/v1/data/room", `{"name":"Blue"}`).Get("id").Str
	for _, ends := range []time.Duration{time.Second, time.Hour} {
		s.Admin.Must("POST", "/api/v1/data/booking", fmt.Sprintf(`{"room":%q,"ends":%q}`, room, time.Now().Add(ends).Format(time.RFC3339Nano)))
	}
	// A sweep starts with each minute, so this one may be just too early.
	for deadline := time.Now().Add(3 * time.Minute); s.Admin.Must("GET", "/api/v1/data/room/"+room, nil).Get("over").Int() != 1; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the booking that has ended is not counted")
		}
	}
}
