package shape_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/shape"
)

type sortKey struct {
	Field string `json:"field" jsonschema:"required"`
	Order string `json:"order,omitzero" jsonschema:"enum=asc,enum=desc"`
	Rank  int    `json:"rank,omitzero"`
	Last  bool   `json:"last,omitzero"`
}

type listing struct {
	ObjectName string                  `json:"objectName,omitzero"`
	Fields     []string                `json:"fields,omitzero"`
	OrderBy    []sortKey               `json:"orderBy,omitzero"`
	MatchOn    shape.OneOrMany[string] `json:"matchOn,omitzero"`
	Where      shape.Object            `json:"where,omitzero"`
}

func TestArgumentsAreReadAsTheyWereMeant(t *testing.T) {
	for written, meant := range map[string]string{
		`{"orderBy":[{"field":"a","order":"DESCENDING","rank":"2","last":"True"}]}`: `{"orderBy":[{"field":"a","order":"desc","rank":2,"last":true}]}`,
		`{"orderBy":["{\"field\":\"a\",\"rank\":\"2\"}"]}`:                          `{"orderBy":[{"field":"a","rank":2}]}`,
		`{"order_by":"{\"Field\":\"a\"}"}`:                                          `{"orderBy":[{"field":"a"}]}`,
		`{"orderBy":{"field":7}}`:                                                   `{"orderBy":[{"field":"7"}]}`,
		`{"fields":"name, vendor.name","where":""}`:                                 `{"fields":["name","vendor.name"]}`,
		`{"fields":"Well, perhaps"}`:                                                `{"fields":["Well, perhaps"]}`,
		`{"matchOn":"[\"a\",\"b\"]"}`:                                               `{"matchOn":["a","b"]}`,
		`{"objectName":["a"],"where":{"note":"{\"a\":1}"}}`:                         `{"objectName":"a","where":{"note":"{\"a\":1}"}}`,
		`"{\"objectName\":\"[1]\"}"`:                                                `{"objectName":"[1]"}`,
	} {
		got, err := shape.DecodeArguments[listing]([]byte(written))
		if want, _ := shape.Decode[listing]([]byte(meant), ""); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", written, got, err)
		}
	}
}

func TestDoubtfulArgumentsAreRefused(t *testing.T) {
	for written, want := range map[string]string{
		`{"objectName":"a","object_name":"b"}`:       "object_name: unknown key",
		`{"objectName":["a","b"]}`:                   "objectName: an array is not allowed",
		`{"orderBy":[{"field":"a","order":"down"}]}`: "orderBy.0.order: ",
		`{"orderBy":[{"field":"a","last":"yes"}]}`:   "orderBy.0.last: ",
		`{"orderBy":["{\"field\":"]}`:                "orderBy.0: malformed JSON",
		`{"fields":"[\"a\","}`:                       "fields: malformed JSON",
	} {
		if _, err := shape.DecodeArguments[listing]([]byte(written)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v", written, err)
		}
	}
}

func TestUnquoteChangesOnlyWhatCannotBeAString(t *testing.T) {
	got := shape.Unquote[listing]([]byte(`{"objectName":"1","orderBy":"[{\"rank\":\"2\",\"order\":\"DESC\"}]","fields":"a","matchOn":"[]"}`))
	if want := `{"objectName":"1","orderBy":[{"rank":2,"order":"DESC"}],"fields":"a","matchOn":"[]"}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}
