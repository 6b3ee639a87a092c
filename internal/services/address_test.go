package services_test

import (
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func TestAnAddressIsOneAccountHoweverItIsWritten(t *testing.T) {
	a := apptest.New(t)
	zoe := a.AddUser(auth.NewUser{Email: "zoé@example.com", Name: "Zoé", Role: auth.Member}).Principal().User.ID
	ann := a.NewUser("ann", auth.Member).Principal().User.ID
	decomposed := "ZOE\u0301@example.com"
	if a.SignIn(decomposed).Principal().User.ID != zoe {
		t.Error("the other form of the address signs someone else in")
	}
	if _, err := a.Access.UpdateUser(t.Context(), a.Admin, ann, auth.UserPatch{Email: &decomposed}); problem.CodeOf(err) != problem.Exists {
		t.Errorf("giving it to another user: %v", err)
	}
	if _, err := a.Access.UpdateUser(t.Context(), a.Admin, zoe, auth.UserPatch{Email: &decomposed}); err != nil {
		t.Errorf("respelling it: %v", err)
	}
}
