package authoring_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func TestAFlowWarnsOfAVacantPositionAndAMissingMailServer(t *testing.T) {
	a := apptest.New(t)
	a.Publish(apptest.Item(metadata.TypePosition, "lead", `{"label":"Lead"}`))
	a.Draft(apptest.Item(metadata.TypeFlow, "alert", `{"label":"Alert","type":"autolaunched","nodes":[{"id":"start","type":"start","label":"Start"},
		{"id":"tell","type":"notify","label":"Tell","config":{"recipients":"position:lead","title":"Low","channels":"email"}}],"edges":[{"id":"e","source":"start","target":"tell"}]}`))
	for _, isVacant := range []bool{true, false} {
		if !isVacant {
			a.AddUser(auth.NewUser{Email: "lead@example.com", Role: auth.Member, Positions: []string{"lead"}})
		}
		answer, err := a.Releases.Verify(t.Context(), a.Admin.Principal(), struct{}{})
		if err != nil || strings.Contains(fmt.Sprint(answer.Warnings), "nobody holds the position lead") != isVacant || !strings.Contains(fmt.Sprint(answer.Warnings), "no mail server") {
			t.Errorf("vacant %v: %+v, %v", isVacant, answer, err)
		}
	}
}
