package flow

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// version is a flow as a waiting run knows it.
type version struct {
	Flow string `json:"flow"`
	// Digest names the stored definition. It is empty for the published one, until the run is saved.
	Digest string `json:"version"`
	// Rename is the number of the latest rename when the run first waited in this version.
	Rename uint64 `json:"rename,omitzero"`
}

func flowKey(name string) metadata.Key { return metadata.Key{Type: metadata.TypeFlow, Name: name} }

// storedForm returns what is kept of a flow for the runs that wait in it. That is its definition and, after a zero
// byte, the templates that it sends. They name fields as the definition does, and were reviewed with it.
func storedForm(item *catalog.Entry) []byte {
	plan, _ := item.Compiled.(*flowplan.Plan)
	if plan == nil || plan.Templates == nil {
		return item.Raw
	}
	templates, _ := json.Marshal(plan.Templates, json.Deterministic(true)) // they came from JSON
	return slices.Concat(item.Raw, []byte{0}, templates)
}

func digestOf(item *catalog.Entry) string {
	type digest struct{}
	return catalog.Memo(item, digest{}, func() string {
		sum := sha256.Sum256(storedForm(item))
		return hex.EncodeToString(sum[:12])
	})
}

// pin stores the call's version of its flow, unless that has been done.
func (g *segment) pin(c *call) (err error) {
	if c.version.Digest == "" {
		item := g.data.Catalog.Get(flowKey(c.plan.Def.Name))
		c.version = version{Flow: item.Name, Digest: digestOf(item)}
		if c.version.Rename, err = lastRename(g.tx()); err != nil {
			return err
		}
		key := versions.Key(item.Name, c.version.Digest)
		if kept, err := g.tx().Get(key); err != nil {
			return err
		} else if kept == nil {
			g.tx().Put(key, storedForm(item))
		}
	}
	return nil
}

// compiled is a version checked against a later schema.
type compiled struct {
	schema *catalog.Catalog
	plan   *flowplan.Plan
	names  oldNames
	// faults holds an error for each top-level node that no longer fits the schema, by node id. The key ""
	// is for an error in the flow as a whole.
	faults map[string]problem.Problem
	uses   []metadata.Key
}

// in compiles the version against the live catalog, once for each release.
func (v version) in(tx store.Reader, live *catalog.Catalog) (*compiled, error) {
	if v.Digest == "" {
		return &compiled{schema: live, plan: live.Flow(v.Flow)}, nil
	}
	memo := catalog.Memo(live, v, func() *atomic.Pointer[compiled] { return new(atomic.Pointer[compiled]) })
	if memo.Load() == nil {
		c, err := v.compile(tx, live, nil)
		if err != nil {
			return nil, err
		}
		memo.Store(c)
	}
	return memo.Load(), nil
}

// compile compiles the version against a catalog. unlogged holds the renames of a release that is not yet
// in the log, if any.
func (v version) compile(tx store.Reader, schema *catalog.Catalog, unlogged rename) (*compiled, error) {
	log, err := renamesAfter(tx, v.Rename)
	if err != nil {
		return nil, err
	}
	c := &compiled{schema: schema, names: namesBefore(schema, append(log, unlogged)), faults: map[string]problem.Problem{}}
	if c.plan = schema.Flow(v.Flow); c.plan != nil && c.names == nil && digestOf(schema.Get(flowKey(v.Flow))) == v.Digest {
		return c, nil
	}
	raw, err := tx.Get(versions.Key(v.Flow, v.Digest))
	if err != nil {
		return nil, err
	}
	replaced := c.names.definitions(schema)
	raw, kept, hasTemplates := bytes.Cut(raw, []byte{0})
	var templates map[string]metadata.EmailContent
	if hasTemplates {
		if err := json.Unmarshal(kept, &templates); err != nil {
			return nil, err
		}
	}
	for name, content := range templates {
		replaced[metadata.Key{Type: metadata.TypeEmailTemplate, Name: name}] = &metadata.EmailTemplate{EmailContent: content}
	}
	plan, ctx := schema.CompileFlow(v.Flow, bytes.Clone(raw), replaced)
	c.plan, c.uses = plan, ctx.Uses()
	for _, p := range slices.Backward(ctx.Errors) {
		if plan == nil || ctx.Full() {
			c.faults[""] = p
		} else {
			c.faults[nodeAt(plan.Def, p.Path)] = p
		}
	}
	return c, nil
}

// nodeAt returns the node of the flow's own graph that a path is in, or whose edge it is in.
func nodeAt(def *metadata.Flow, path problem.Path) string {
	list, rest, _ := strings.Cut(string(path), ".")
	number, _, _ := strings.Cut(rest, ".")
	switch i, err := strconv.Atoi(number); {
	case err != nil:
	case list == "nodes" && i < len(def.Nodes):
		return def.Nodes[i].ID
	case list == "edges" && i < len(def.Edges):
		return def.Edges[i].Source
	}
	return ""
}

// faultAhead returns an error of a node that the run can still reach from a root frame.
func (c *compiled) faultAhead(from *savedFrame) (problem.Problem, bool) {
	orphan := from.Call.Object != "" && c.schema.Object(from.Call.Object) == nil
	if p, isWhole := c.faults[""]; isWhole || len(c.faults) == 0 && !orphan {
		return p, isWhole
	}
	var ahead []*flowplan.Node
	seen := map[*flowplan.Node]bool{nil: true}
	reach := func(node *flowplan.Node) {
		if !seen[node] {
			seen[node], ahead = true, append(ahead, node)
		}
	}
	for _, id := range append([]string{from.Node}, from.Pending...) {
		reach(c.plan.Node(id))
	}
	if c.plan.Retry != nil && !from.Call.Paused {
		reach(c.plan.Root.Nodes[0])
	}
	for i := 0; i < len(ahead); i++ {
		if p, isFaulty := c.faults[ahead[i].ID]; isFaulty {
			return p, true
		}
		if _, asks := ahead[i].Step.(*flowplan.Approval); asks && orphan {
			return problem.New(problem.Conflict, "", "the object of the record to approve is deleted"), true
		}
		reach(ahead[i].Fault)
		for _, edge := range ahead[i].Edges {
			reach(edge.To)
		}
	}
	return problem.Problem{}, false
}
