package problem_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
)

func TestNearest(t *testing.T) {
	names := []string{"owner", "owner_id", "due_date", "form", "from", "crm_account", "id", "kind", "rent", "unit"}
	for typed, want := range map[string]string{
		"ownr": "owner", "dueDate": "due_date", "fomr": "form", "account": "crm_account", "due": "due_date", "Owner Id": "owner_id",
		"kid": "kind", "rent_unit": "unit",
		"zebra": "", "xy": "", strings.Repeat("owner", 100): "",
	} {
		if got := problem.Nearest(typed, slices.Values(names)); got != want {
			t.Errorf("%.20s: got %q, want %q", typed, got, want)
		}
	}
}

func TestShortenSplitsNoCharacter(t *testing.T) {
	if got := problem.Shorten("审批通知", 7); got != "审批…" {
		t.Errorf("got %q", got)
	}
}

func TestLongListSaysWhatItLeavesOut(t *testing.T) {
	var list problem.List
	for i := range 5000 {
		list.Add(problem.Invalid, problem.Path("fields").Index(i), "unknown key; remove it")
	}
	lines := list.Strings()
	if want := fmt.Sprintf("%d more are not shown", 5000-len(lines)+1); !strings.HasPrefix(lines[len(lines)-1], want) {
		t.Errorf("the last line is %q, want %q", lines[len(lines)-1], want)
	}
}

func TestPublicHidesOtherErrors(t *testing.T) {
	if got := problem.Public(t.Context(), errors.New("disk path")); got.Code != problem.Internal || strings.Contains(got.Error(), "disk path") {
		t.Errorf("got %v", got)
	}
	wrapped := fmt.Errorf("cause: %w", problem.Refuse(problem.Conflict, "a.b", "stale"))
	if got := problem.Public(t.Context(), wrapped); got.Code != problem.Conflict || got.Error() != "a.b: stale" {
		t.Errorf("got %v", got)
	}
}
