package metadata

import (
	"slices"
	"testing"
)

func TestThereAre49FieldTypes(t *testing.T) {
	if len(fieldTypeInfo) != 49 || len(FieldTypes) != 49 {
		t.Errorf("%d types, of which %d are distinct", len(FieldTypes), len(fieldTypeInfo))
	}
}

func TestDeclaredFieldsComeFirstAndSystemFieldsOnce(t *testing.T) {
	object, _ := Decode[Object]("note", []byte(`{"fields": {"z": {"type": "text"}, "owner_id": {"type": "user"}, "a": {"type": "tree"}}}`))
	want := []string{"z", OwnerID, "a", ID, CreatedAt, UpdatedAt, CreatedBy, UpdatedBy, OrganizationID, OwningBusinessUnitID}
	if got := slices.Collect(object.FieldNames()); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if target := object.Field("a").Target(); target != "note" {
		t.Errorf("the tree points to %q", target)
	}
	if got := slices.Collect(SysUser.FieldNames()); !slices.Equal(got, []string{"name", "email", "manager", ID}) || SysUser.Field(OwnerID) != nil {
		t.Errorf("users have the fields %v", got)
	}
}

func TestTheTitleIsTheDeclaredOrLikeliestField(t *testing.T) {
	const text = `{"type": "text"}`
	for definition, want := range map[string]string{
		`{"nameField": "b", "fields": {"name": ` + text + `, "b": ` + text + `}}`:              "b",
		`{"fields": {"a": ` + text + `, "last_name": ` + text + `, "subject": ` + text + `}}`:  "subject",
		`{"fields": {"a": ` + text + `, "last_name": ` + text + `}}`:                           "last_name",
		`{"fields": {"name": {"type": "secret"}, "n": {"type": "number"}, "a": ` + text + `}}`: "a",
		`{"fields": {}}`: ID,
	} {
		if object, _ := Decode[Object]("note", []byte(definition)); object.TitleField().Name != want {
			t.Errorf("%s: got %s, want %s", definition, object.TitleField().Name, want)
		}
	}
}

func TestDeletingATargetNeverEmptiesARequiredLink(t *testing.T) {
	for definition, want := range map[string]string{
		`"type": "lookup"`: SetNull,
		`"type": "lookup", "required": true, "deleteBehavior": "set_null"`: Restrict,
		`"type": "master_detail"`:                               Cascade,
		`"type": "master_detail", "deleteBehavior": "restrict"`: Restrict,
	} {
		if got := fieldOf(t, definition).OnDelete(); got != want {
			t.Errorf("{%s}: got %s, want %s", definition, got, want)
		}
	}
}
