package metadata

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// OrderKey is one key of an orderBy. In JSON it may also be text: "due", "due desc" or "-due".
type OrderKey struct {
	Field string `json:"field" jsonschema:"required"`
	Order string `json:"order,omitzero" jsonschema:"enum=asc,enum=desc"`
}

type orderKey OrderKey

// JSONSchema allows both spellings.
func (OrderKey) JSONSchema() *jsonschema.Schema {
	spelledOut := shape.Inline[orderKey]()
	shape.Synonym(spelledOut, "direction", "order")
	return anyOf(ofKind("string"), spelledOut)
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (k *OrderKey) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '"' {
		return json.UnmarshalDecode(dec, (*orderKey)(k))
	}
	err := json.UnmarshalDecode(dec, &k.Field)
	if name, ok := strings.CutPrefix(k.Field, "-"); ok {
		k.Field, k.Order = name, "desc"
	} else if name, order, _ := strings.Cut(k.Field, " "); strings.EqualFold(order, "asc") || strings.EqualFold(order, "desc") {
		k.Field, k.Order = name, strings.ToLower(order)
	}
	return err
}
