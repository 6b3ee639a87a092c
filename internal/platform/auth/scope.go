package auth

import (
	"strings"

	"github.com/go-json-experiment/json"
)

// Scope is one kind of work that a key or token may do. No scope publishes.
type Scope string

// The scopes.
const (
	MetadataRead   Scope = "metadata:read"
	MetadataWrite  Scope = "metadata:write"
	FlowWrite      Scope = "automation:flow:write"
	DataRead       Scope = "data:read"
	DataDraft      Scope = "data:draft"
	DataWrite      Scope = "data:write"
	ActionsExecute Scope = "actions:execute"
)

// scopeTable gives each scope its bit in Scopes, by position.
var scopeTable = [...]struct {
	scope       Scope
	description string
}{
	{MetadataRead, "Read the app's design: objects, views, flows and their drafts"},
	{MetadataWrite, "Draft changes to the app, for a person to review and publish"},
	{FlowWrite, "Draft flows, for a person to review and publish"},
	{DataRead, "Read the records that you can read"},
	{DataDraft, "Upload files and draft changes to records, for you to review and apply"},
	{DataWrite, "Create, change and delete records at once, with no review"},
	{ActionsExecute, "Run the app's published actions at once, with no review"},
}

// Description says what the scope allows, for the person who grants it.
func (s Scope) Description() string {
	for _, row := range scopeTable {
		if row.scope == s {
			return row.description
		}
	}
	return ""
}

// Scopes is a set of scopes, in which & intersects. In JSON it is a list of names.
type Scopes uint8

var (
	// DefaultScopes are the scopes that change nothing live.
	DefaultScopes = ScopesOf(MetadataRead, MetadataWrite, FlowWrite, DataRead, DataDraft)
	// AllScopes is every scope.
	AllScopes = DefaultScopes | ScopesOf(DataWrite, ActionsExecute)

	memberScopes = ScopesOf(DataRead, DataDraft, DataWrite, ActionsExecute)
)

// ScopesOf returns the set of the named scopes, ignoring unknown names.
func ScopesOf[S ~string](names ...S) Scopes {
	var set Scopes
	for _, name := range names {
		for bit := range scopeTable {
			if scopeTable[bit].scope == Scope(name) {
				set |= 1 << bit
			}
		}
	}
	return set
}

// Has reports whether scope is in the set.
func (s Scopes) Has(scope Scope) bool { return s&ScopesOf(scope) != 0 }

// withIncluded adds the scopes that others in the set include: whoever may write records may draft that too.
func (s Scopes) withIncluded() Scopes {
	if s.Has(DataWrite) {
		return s | ScopesOf(DataDraft)
	}
	return s
}

// List returns the scopes in their fixed order.
func (s Scopes) List() []Scope {
	list := make([]Scope, 0, len(scopeTable))
	for bit, row := range scopeTable {
		if s&(1<<bit) != 0 {
			list = append(list, row.scope)
		}
	}
	return list
}

// Names is List as strings.
func (s Scopes) Names() []string {
	names := make([]string, 0, len(scopeTable))
	for _, scope := range s.List() {
		names = append(names, string(scope))
	}
	return names
}

// String separates the names by spaces, as OAuth does.
func (s Scopes) String() string { return strings.Join(s.Names(), " ") }

// MarshalJSON writes the names.
func (s Scopes) MarshalJSON() ([]byte, error) { return json.Marshal(s.List()) }

// UnmarshalJSON reads a stored list of names.
func (s *Scopes) UnmarshalJSON(raw []byte) error {
	var names []Scope
	err := json.Unmarshal(raw, &names)
	*s = ScopesOf(names...)
	return err
}
