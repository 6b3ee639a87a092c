package flowplan

import (
	"cmp"

	"github.com/invopop/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// This file holds what loop and map nodes have in common.

// IterationConfig is what loop and map nodes have in common.
type IterationConfig struct {
	Collection       metadata.FlowValue `json:"collection" jsonschema:"required" jsonschema_description:"A list: {variable}, or an array."`
	IteratorVariable string             `json:"iteratorVariable,omitzero" jsonschema_description:"item by default."`
	IndexVariable    string             `json:"indexVariable,omitzero"`
}

// JSONSchemaExtend explains what other tools call these keys.
func (IterationConfig) JSONSchemaExtend(s *jsonschema.Schema) {
	shape.Synonym(s, "items", "collection")
	shape.Synonym(s, "itemVariable", "iteratorVariable")
}

// Iteration says which list a loop or a map goes through, and which variables get each item.
type Iteration struct {
	Collection *Value
	// Item and Index name variables; Index may be empty, and counts from 0.
	Item, Index string
	// Max is the most items that the collection may have.
	Max int
}

func (it *Iteration) each(w Vocabulary) string {
	return "for each " + it.Item + " in " + say(w, it.Collection)
}

const (
	maxLoopItems = 100_000
	maxMapItems  = 10_000
)

// readIteration declares the variables of a loop or map.
func readIteration(c *compiler, n *node, config *IterationConfig) Iteration {
	it := Iteration{Item: cmp.Or(config.IteratorVariable, "item"), Index: config.IndexVariable}
	c.declareLocal(n, it.Item, n.key("iteratorVariable"))
	c.declareLocal(n, it.Index, n.key("indexVariable"))
	if it.Item == it.Index {
		c.Errorf(n.key("indexVariable"), "the index would overwrite the item %s; give it another name", problem.Quote(it.Item))
	}
	return it
}

// compileIteration compiles the collection. It then calls each once, with the item and index variables in scope.
func compileIteration(c *compiler, n *node, config *IterationConfig, it *Iteration, each func(item expr.Type)) {
	at := n.key("collection")
	if name := gjson.ParseBytes(config.Collection); name.Type == gjson.String && name.Str != "" && !expr.HasToken(name.Str) {
		it.Collection = c.text("{"+name.Str+"}", at)
	} else {
		it.Collection = c.value(config.Collection, at)
	}
	item := it.Collection.valueType().Element()
	switch t := it.Collection.valueType(); {
	case item.Kind == expr.KindList && len(it.Collection.list) == 1:
		c.Errorf(at, "the one item of this collection is itself a list; remove the square brackets round %s", problem.Quote(it.Collection.list[0].source))
		item = expr.Any
	case t.Kind == expr.KindRecord:
		c.Errorf(at, "%s is one record, not a list; give the get_record node a limit above 1", problem.Quote(it.Collection.source))
	case t.Kind == expr.KindNull && !n.undecoded:
		c.Errorf(at, "the collection is null; name a list, as in {records}")
	default:
		c.expect(it.Collection, expr.List, at, "collection")
	}
	if s := c.symbols[it.Item]; s != nil && s.bound {
		c.Errorf(n.key("iteratorVariable"), "the item %s would overwrite that of the enclosing loop; give iteratorVariable another name", problem.Quote(it.Item))
	}
	if n.undecoded {
		item = expr.Any
	}
	defer c.bind(it.Item, item)()
	defer c.bind(it.Index, expr.Number)()
	each(item)
}
