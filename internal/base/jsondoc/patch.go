package jsondoc

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

const (
	maxOperations  = 2000
	maxCopiedBytes = 1 << 20 // copying a value into itself doubles it with each step
)

// Operation is one step of a JSON Patch (RFC 6902).
type Operation struct {
	Op    string         `json:"op" jsonschema:"required,enum=add,enum=remove,enum=replace,enum=move,enum=copy,enum=test"`
	Path  string         `json:"path" jsonschema:"required" jsonschema_description:"A JSON pointer. An array element is addressed by its id, name, value or index, and - appends: /nodes/notify_owner/config/title"`
	From  string         `json:"from,omitzero" jsonschema_description:"The source of a move or copy."`
	Value jsontext.Value `json:"value,omitzero" jsonschema_description:"The JSON value to add, put in place or test for."`
}

// Apply applies a JSON Patch to a definition: all of it, or none and a refusal
// whose path starts at "operations". Besides its index, an array's element can
// be addressed by its id, name, value or field. Members keep their places, also
// when a move renames them.
func Apply(definition jsontext.Value, operations []Operation) (jsontext.Value, error) {
	if len(operations) > maxOperations {
		return nil, problem.Refuse(problem.TooLarge, "operations", "has %d steps and the limit is %d; send them in several calls", len(operations), maxOperations)
	}
	root, err := parse(definition)
	if err != nil {
		return nil, fmt.Errorf("reading the definition: %w", err)
	}
	p := patcher{holder: NewObject()}
	p.holder.Set("", root)
	for i, operation := range operations {
		if err := p.apply(operation); err != nil {
			refusal, ok := errors.AsType[*problem.Refusal](err)
			if !ok {
				return nil, err
			}
			return nil, refusal.Problems.Under(problem.Path("operations").Index(i)).Err()
		}
	}
	root = p.holder.Members[""]
	if !root.IsObject() {
		return nil, problem.Refuse(problem.Invalid, "operations", "leave no definition; the result must be a JSON object")
	}
	if root.deeperThan(shape.MaxDepth) {
		return nil, tooDeep("operations")
	}
	return root.JSON(), nil
}

func tooDeep(at problem.Path) error {
	return problem.Refuse(problem.TooLarge, at, "would nest values more than %d levels deep; use a flatter structure", shape.MaxDepth)
}

func (n *Node) deeperThan(levels int) bool {
	if !n.IsObject() && !n.IsArray() {
		return false
	}
	return levels == 0 ||
		slices.ContainsFunc(n.Elements, func(element *Node) bool { return element.deeperThan(levels - 1) }) ||
		slices.ContainsFunc(n.Keys, func(key string) bool { return n.Members[key].deeperThan(levels - 1) })
}

type patcher struct {
	holder *Node // its member "" is the document, so that the root has a parent like any value
	copied int
}

func (p *patcher) apply(operation Operation) error {
	switch operation.Op {
	case "add", "replace", "test":
		return p.applyValue(operation)
	case "move", "copy":
		return p.transfer(operation)
	case "remove":
		target, err := p.locate("path", operation.Path, nil)
		if err == nil {
			target.remove()
		}
		return err
	}
	return problem.Refuse(problem.Invalid, "op", "%s is not an operation; %s", problem.Quote(operation.Op),
		problem.Suggest(operation.Op, slices.Values([]string{"add", "remove", "replace", "move", "copy", "test"})))
}

func (p *patcher) applyValue(operation Operation) error {
	value, err := parse(operation.Value)
	if err != nil {
		return problem.Refuse(problem.Invalid, "value", "is required by %s; give a JSON value", operation.Op)
	}
	if operation.Op == "add" {
		return p.add(operation.Path, value)
	}
	target, err := p.locate("path", operation.Path, nil)
	switch {
	case err != nil:
		return err
	case operation.Op == "replace":
		target.put(value)
	case !target.value().Equal(value):
		return problem.Refuse(problem.Invalid, "value", "the test failed, as %s is %s; read the item again and redo the patch",
			problem.Quote(operation.Path), problem.Shorten(string(target.value().JSON()), 200))
	}
	return nil
}

func (p *patcher) add(path string, value *Node) error {
	target, err := p.locate("path", path, value)
	if err == nil {
		target.put(value)
	}
	return err
}

func (p *patcher) transfer(operation Operation) error {
	if operation.From == "" {
		return problem.Refuse(problem.Invalid, "from", "is required by %s; give the path of the value to %[1]s", operation.Op)
	}
	source, err := p.locate("from", operation.From, nil)
	if err != nil {
		return err
	}
	value := source.value()
	if operation.Op == "copy" {
		if value.deeperThan(shape.MaxDepth) {
			return tooDeep("from")
		}
		raw := value.JSON()
		if p.copied += len(raw); p.copied > maxCopiedBytes {
			return problem.Refuse(problem.TooLarge, "from", "the patch copies more than the 1 MiB that an item may hold; copy less")
		}
		if value, err = parse(raw); err != nil {
			return err
		}
		return p.add(operation.Path, value)
	}

	// The destination is looked at before the removal shifts any index.
	target, err := p.locate("path", operation.Path, value)
	switch {
	case err == nil && slices.Contains(target.ancestors, value):
		return problem.Refuse(problem.Invalid, "path", "lies inside the value to move; choose a place outside %s", problem.Quote(operation.From))
	case err == nil && target.value() == value:
		return nil
	case err == nil && target.parent == source.parent && target.parent.IsObject() && target.value() == nil:
		source.rename(target.key)
		return nil
	}
	source.remove()
	return p.add(operation.Path, value)
}
