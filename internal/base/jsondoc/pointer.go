package jsondoc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

var (
	escapeToken   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeToken = strings.NewReplacer("~1", "/", "~0", "~")
)

func pointer(tokens []string) string {
	var b strings.Builder
	for _, token := range tokens {
		b.WriteByte('/')
		b.WriteString(escapeToken.Replace(token))
	}
	return b.String()
}

// place is where a pointer leads: an object's member or an array's element.
type place struct {
	ancestors []*Node // ends with parent
	parent    *Node
	key       string
	index     int
	insert    bool // a new element goes before index
}

// value returns what is at the place now, or nil.
func (p place) value() *Node {
	if p.parent.IsObject() {
		return p.parent.Members[p.key]
	}
	if p.index < len(p.parent.Elements) {
		return p.parent.Elements[p.index]
	}
	return nil
}

func (p place) put(value *Node) {
	switch {
	case p.parent.IsObject():
		p.parent.Set(p.key, value)
	case p.insert:
		p.parent.Elements = slices.Insert(p.parent.Elements, p.index, value)
	default:
		p.parent.Elements[p.index] = value
	}
}

func (p place) remove() {
	if p.parent.IsArray() {
		p.parent.Elements = slices.Delete(p.parent.Elements, p.index, p.index+1)
		return
	}
	delete(p.parent.Members, p.key)
	p.parent.dropDeletedKeys()
}

func (p place) rename(key string) {
	p.parent.Members[key] = p.value()
	delete(p.parent.Members, p.key)
	p.parent.Keys[slices.Index(p.parent.Keys, p.key)] = key
}

// locate follows the pointer given in an operation's argument. It leads to an
// existing value, unless added is the value to be added there.
func (p *patcher) locate(argument problem.Path, path string, added *Node) (place, error) {
	if path != "" && path[0] != '/' {
		slashed := "/" + strings.NewReplacer(".", "/", "[", "/", "]", "").Replace(path)
		return place{}, problem.Refuse(problem.Invalid, argument, "%s is not a JSON pointer; put a slash before each step, as in %s", problem.Quote(path), problem.Quote(slashed))
	}
	if strings.Count(path, "/") > shape.MaxDepth {
		return place{}, tooDeep(argument)
	}
	tokens := strings.Split(path, "/")[1:]
	at := place{parent: p.holder}
	for i := range tokens {
		tokens[i] = unescapeToken.Replace(tokens[i])
		parent := at.value()
		at = place{ancestors: append(at.ancestors, parent), parent: parent, key: tokens[i]}
		var addedHere *Node
		if i == len(tokens)-1 {
			addedHere = added
		}
		var fault string
		switch {
		case parent.IsObject():
			fault = at.findMember(tokens[:i], addedHere != nil)
		case parent.IsArray():
			fault = at.findElement(addedHere)
		default:
			fault = "is not an object or an array; replace it whole"
		}
		if fault != "" {
			where := "the definition"
			if i > 0 {
				where = problem.Quote(pointer(tokens[:i]))
			}
			return place{}, problem.Refuse(problem.Invalid, argument, "%s %s", where, fault)
		}
	}
	return at, nil
}

// findMember returns what is wrong with the place's key, or "".
func (p *place) findMember(at []string, adding bool) string {
	if base := pathBase(p.parent, p.key, "["); base != p.key && p.parent.Members[base].IsArray() {
		return fmt.Sprintf("has no key %s; %s", problem.Quote(p.key), elementAdvice(p.parent.Members[base], append(slices.Clip(at), base)))
	}
	if adding || p.value() != nil {
		return ""
	}
	return fmt.Sprintf("has no key %s; %s (add creates a key, once its parent exists)", problem.Quote(p.key), problem.Suggest(p.key, slices.Values(p.parent.Keys)))
}

// findElement sets the place's index from its key, and returns what is wrong or "".
func (p *place) findElement(added *Node) string {
	elements := p.parent.Elements
	last := len(elements) - 1
	if added != nil {
		last++
		p.insert = true
	}
	if p.key == "-" && added != nil {
		p.index = last
		return ""
	}
	named := elementsNamed(elements, p.key)
	digits := strings.TrimPrefix(p.key, "index=")
	index, err := strconv.Atoi(digits)
	isIndex := err == nil && index >= 0 && strconv.Itoa(index) == digits
	inRange := isIndex && index <= last
	switch {
	case inRange && len(named) > 0 && !slices.Equal(named, []int{index}):
		return fmt.Sprintf(`has an element named %[1]s that is not at index %[1]s; write "index=%[1]s", or the naming key as in "id=%[1]s"`, digits)
	case inRange:
		p.index = index
	case len(named) > 1:
		return fmt.Sprintf("has %d elements named %s; address one by its index, such as %d", len(named), problem.Quote(p.key), named[0])
	case len(named) == 1:
		// Adding under an element's own name replaces it, as adding under an object's key does.
		p.index = named[0]
		p.insert = added != nil && added.Name() != elements[p.index].Name()
	case added != nil && p.key != "" && added.Name() == p.key:
		p.index = last
	case isIndex:
		return fmt.Sprintf("has %d elements, so there is no index %d; count from 0, use an element's id, name or value, or add at - to append", len(elements), index)
	default:
		return fmt.Sprintf("has no element with the id, name or value %s; %s", problem.Quote(p.key), suggestElement(elements, p.key))
	}
	return ""
}

// elementsNamed returns the indexes of the elements that a token names, by the
// strongest key that names any. A token such as "id=1" chooses the key.
func elementsNamed(elements []*Node, token string) []int {
	by := func(key, name string) (found []int) {
		for i, element := range elements {
			if name != "" && element.nameBy(key) == name {
				found = append(found, i)
			}
		}
		return found
	}
	for _, key := range nameKeys {
		// A number in a value is an operand, as in a filter rule; it must not shadow an index.
		found := slices.DeleteFunc(by(key, token), func(i int) bool {
			member := elements[i].Members[key]
			return key == "value" && member != nil && member.Kind == '0'
		})
		if len(found) > 0 {
			return found
		}
	}
	if key, name, ok := strings.Cut(token, "="); ok && slices.Contains(nameKeys, key) {
		return by(key, name)
	}
	return nil
}

func suggestElement(elements []*Node, token string) string {
	var names []string
	for _, element := range elements {
		if name := element.Name(); name != "" {
			names = append(names, problem.Shorten(name, maxNameBytes))
		}
	}
	if len(names) == 0 {
		return "use an index, or add at - to append"
	}
	return problem.Suggest(token, slices.Values(names))
}
