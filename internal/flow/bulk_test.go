package flow_test

import (
	"strings"
	"testing"
)

func TestAnArraysCostlyTriggersGoOnInTheBackground(t *testing.T) {
	t.Parallel()
	const tickets = 200
	w := newWorld(t)
	w.fill("note", 2*moreThanATurn, `{"text":"open","n":0}`)
	w.Publish(newFlow("f", "", onCreate, "", node("find", "get_record", `{"objectName":"note","filter":{"text":"{subject}"},"outputVariable":"found"}`), setOwn("mark", `{"notes":"done"}`)))
	answer, err := w.Records.CreateMany(t.Context(), w.admin, "ticket", []byte("["+strings.Repeat(`{"subject":"a"},`, tickets-1)+`{"subject":"a"}]`))
	w.must(err)
	w.contains("the answer", string(answer), "goes on in the background")
	done := func() int { return len(w.all("ticket").Get(`#(notes=="done")#`).Array()) }
	if n := done(); n == 0 || n > tickets/2 {
		t.Errorf("%d runs were within the write", n)
	}
	if w.after(0); done() != tickets {
		t.Errorf("%d runs finished", done())
	}
}
