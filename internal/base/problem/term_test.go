package problem

import "testing"

func TestAProblemIsWordedForAgentsAndForPeople(t *testing.T) {
	inner := New(NotFound, "recordId", "there is no such %s%s", Term{"desk_ticket", "100% Ticket"}, ForAgents("; find the id with query_records"))
	outer := New(Invalid, "", "step %d failed: %s", 2, inner.Words())
	if want := "step 2 failed: there is no such desk_ticket; find the id with query_records"; outer.Message != want {
		t.Errorf("an agent reads %q, want %q", outer.Message, want)
	}
	if want := "step 2 failed: there is no such 100% Ticket"; outer.Plain() != want {
		t.Errorf("a person reads %q, want %q", outer.Plain(), want)
	}
	if got := New(Invalid, "title", "is required").Plain(); got != "is required" {
		t.Errorf("a message with one wording reads %q", got)
	}
}
