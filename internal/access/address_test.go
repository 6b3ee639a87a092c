package access_test

import (
	"testing"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/app/apptest"
	"github.com/draftgate/draftgate/internal/problem"
)

func TestAnAddressIsOneAccountHoweverItIsWritten(t *testing.T) {
	a := apptest.New(t)
	zoe := a.AddUser(access.NewUser{Email: "zoé@example.com", Name: "Zoé", Role: access.Member}).Principal().User.ID
	ann := a.NewUser("ann", access.Member).Principal().User.ID
	decomposed := "ZOE\u0301@example.com"
	if a.SignIn(decomposed).Principal().User.ID != zoe {
		t.Error("the other form of the address signs someone else in")
	}
	if _, err := a.Access.UpdateUser(t.Context(), a.Admin, ann, access.UserPatch{Email: &decomposed}); problem.CodeOf(err) != problem.Exists {
		t.Errorf("giving it to another user: %v", err)
	}
	if _, err := a.Access.UpdateUser(t.Context(), a.Admin, zoe, access.UserPatch{Email: &decomposed}); err != nil {
		t.Errorf("respelling it: %v", err)
	}
}
