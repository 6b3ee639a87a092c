package flowplan

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// readNode is the first pass over a node.
func (c *compiler) readNode(n *node) {
	n.bit = c.newBit()
	n.sure = n.sure.with(n.bit)
	n.config = n.def.Config
	t := nodeType(n.def.Type)
	if t == nil {
		t = c.refuseType(n)
	}
	if t == nil || c.Full() {
		n.damaged, n.build = true, func() Step { return nil }
	} else {
		n.Type = t.Name
		c.findConfig(n)
		n.respell(t.oldKeys)
		n.build = t.read(c, n)
	}
	if n.damaged {
		c.assumeSet(n, gjson.ParseBytes(n.config))
		// A config that could not be read at all may have set any variable.
		c.record.unknown = c.record.unknown || len(n.config) == 0 && (n.def.Type == "" || c.IsUndecoded(n.at.Key("config")))
	}
	n.may = n.may.union(n.sure)
}

// refuseType reports a node's unknown type, and returns the one that it misspells by a slip of the finger, if any.
func (c *compiler) refuseType(n *node) *NodeType {
	name, at := n.def.Type, n.at.Key("type")
	names := make([]string, len(NodeTypes))
	for i, t := range NodeTypes {
		names[i] = t.Name
	}
	switch {
	case c.Full() || name == "" && c.HasUndecodedKey(n.at):
	case unsupportedNodes[name] != "":
		c.Unsupportedf(at, "nodes of type %q are not supported; %s", name, unsupportedNodes[name])
	case nodeSynonyms[name] != "":
		c.Errorf(at, "unknown node type %q; did you mean %q?", name, nodeSynonyms[name])
	default:
		c.Errorf(at, "unknown node type %s; %s", problem.Quote(name), problem.Suggest(name, slices.Values(names)))
		if meant := problem.Nearest(name, slices.Values(names)); len(n.def.Config) > 0 && isSlipOfType(name, meant) {
			return nodeType(meant)
		}
	}
	return nil
}

// isSlipOfType is stricter than metadata.IsSlip: log is not loop, nor set_record get_record.
func isSlipOfType(written, meant string) bool {
	written, meant = problem.Fold(written), problem.Fold(meant)
	return written == meant || len(written) >= 6 && metadata.IsSlip(written, meant) && written[0] == meant[0]
}

// findConfig settles where the node's settings are, and refuses the blocks that it cannot have.
func (c *compiler) findConfig(n *node) {
	def := n.def
	if def.ConnectorConfig != nil {
		c.Unsupportedf(n.at.Key("connectorConfig"), "connectors are not supported; %s", unsupportedNodes["connector_action"])
	}
	if def.BoundaryConfig != nil {
		c.Unsupportedf(n.at.Key("boundaryConfig"), "boundary events are not supported; %s", unsupportedNodes["boundary_event"])
	}
	if n.Type == "start" {
		n.config = wrapCronEnvelope(n.config)
	}
	switch {
	case n.Type == "assignment":
		n.config, n.bare = wrapAssignments(n.config)
	case n.Type != "wait":
		if def.WaitEventConfig != nil {
			c.Errorf(n.at.Key("waitEventConfig"), "only a wait node takes waitEventConfig; remove it, or add a wait node")
		}
	case isEmpty(def.Config):
		n.config, n.configAt = def.WaitEventConfig, n.at.Key("waitEventConfig")
	case def.WaitEventConfig != nil:
		c.Errorf(n.configAt, "the wait has settings in both config and waitEventConfig; keep waitEventConfig alone")
		n.config, n.configAt = def.WaitEventConfig, n.at.Key("waitEventConfig")
	case gjson.GetBytes(def.Config, "waitEventConfig").IsObject() && len(gjson.ParseBytes(def.Config).Map()) == 1:
		n.config, n.configAt = []byte(gjson.GetBytes(def.Config, "waitEventConfig").Raw), n.configAt.Key("waitEventConfig")
	}
}

// isEmpty reports whether a JSON object is absent or has no members.
func isEmpty(object []byte) bool { return !slices.Contains(object, '"') }

// respell replaces the old spellings of keys in the node's config.
func (n *node) respell(oldKeys []oldKey) {
	for _, k := range oldKeys {
		if !bytes.Contains(n.config, []byte(k.old+`"`)) || gjson.GetBytes(n.config, k.present).Exists() {
			continue
		}
		for key := range gjson.ParseBytes(n.config).ForEach {
			if key.Str == k.old {
				n.respelt = append(n.respelt, k)
				n.config = slices.Concat(n.config[:key.Index], []byte(strconv.Quote(k.present)), n.config[key.Index+len(key.Raw):])
				break
			}
		}
	}
}

// decodeConfig never returns nil: what could not be decoded is left zero.
func decodeConfig[Config any](c *compiler, n *node) *Config {
	config, slips, unread := metadata.DecodeAsMeant[Config](n.config, n.configAt)
	c.reportDecoding(n, slips, unread)
	if config == nil {
		return new(Config)
	}
	return config
}

// reportDecoding reports the slips in a config, which were read as they were meant, and what could not be read.
func (c *compiler) reportDecoding(n *node, slips, unread problem.List) {
	// A key of the node that did not decode may have been its config.
	if len(n.config) == 0 && c.HasUndecodedKey(n.at) {
		n.damaged = true
		return
	}
	for _, problems := range [...]problem.List{slips, unread} {
		for i, p := range problems {
			key, rest, _ := strings.Cut(strings.TrimPrefix(string(p.Path), string(n.configAt)+"."), ".")
			if n.written(key) != key {
				problems[i].Path = n.key(key).Key(rest)
			}
		}
	}
	c.Report("", slips)
	if len(unread) > 0 {
		n.damaged = true
		c.ReportUndecoded(unread)
		c.record.unknown = c.record.unknown || slices.ContainsFunc(unread, n.hidesNames)
	}
}

// hidesNames reports whether a value that could not be read would have named the variables that the node sets.
func (n *node) hidesNames(p problem.Problem) bool {
	key := strings.TrimPrefix(string(p.Path), string(n.configAt)+".")
	if key == "fields" {
		return n.Type == "screen"
	}
	return strings.HasSuffix(key, "Variable") && gjson.GetBytes(n.config, key).Type != gjson.String
}

// readRegion reads a region of a node's config. It is nil if there is none.
func (c *compiler) readRegion(n *node, def *metadata.Region, at problem.Path) *graph {
	if def == nil {
		return nil
	}
	g := c.readGraph(*def, at, false)
	n.may = n.may.union(g.may)
	return g
}

// requireNodes refuses a region that has nothing to run.
func (c *compiler) requireNodes(g *graph) {
	if g != nil && len(g.nodes) == 0 && !c.overLimit && !c.HasUndecodedKey(g.at) {
		c.Errorf(g.at.Key("nodes"), "the region has no nodes; put the nodes to run inside it")
	}
}

// lacks reports that the config has no such key, unless it may be there misspelt.
func (c *compiler) lacks(n *node, key, message string) {
	if !n.damaged {
		c.Errorf(n.key(key), "%s", message)
	}
}

// needObject resolves an object's name, unless that is empty.
func (c *compiler) needObject(name string, at problem.Path) *metadata.Object {
	if name == "" {
		return nil
	}
	return c.NeedObject(at, name)
}
