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
	t := FindNodeType(n.def.Type)
	if t == nil {
		t = c.refuseType(n)
	}
	if t == nil || c.Full() {
		n.undecoded, n.build = true, func() Step { return nil }
	} else {
		n.Type, n.kind = t.Name, t
		c.findConfig(n)
		n.respell(t.oldKeys)
		if t.answers != nil {
			n.Answers = t.answers(n.raw())
		}
		n.build = t.read(c, n)
	}
	if n.undecoded {
		c.assumeSet(n, gjson.ParseBytes(n.config))
		// A config that could not be read at all may have set any variable.
		c.record.unknown = c.record.unknown || len(n.config) == 0 && (n.def.Type == "" || c.IsUndecoded(n.at.Key("config")))
	}
	n.may = n.may.union(n.sure)
}

// refuseType reports a node's unknown type. If that is an obvious typo it returns the intended type, so that
// the config can be checked too.
func (c *compiler) refuseType(n *node) *NodeType {
	name, at := n.def.Type, n.at.Key("type")
	names, synonymOf := make([]string, len(NodeTypes)), ""
	for i, t := range NodeTypes {
		if names[i] = t.Name; slices.Contains(t.synonyms, name) {
			synonymOf = t.Name
		}
	}
	switch {
	case c.Full() || name == "" && c.HasUndecodedKey(n.at):
	case unsupportedNodes[name] != "":
		c.Unsupportedf(at, "nodes of type %q are not supported; %s", name, unsupportedNodes[name])
	case synonymOf != "":
		c.Errorf(at, "unknown node type %q; did you mean %q?", name, synonymOf)
	default:
		c.Errorf(at, "unknown node type %s; %s", problem.Quote(name), problem.Suggest(name, slices.Values(names)))
		if meant := problem.Nearest(name, slices.Values(names)); len(n.def.Config) > 0 && isSlipOfType(name, meant) {
			return FindNodeType(meant)
		}
	}
	return nil
}

// isSlipOfType reports whether a type's name is a typo for another. It is stricter than metadata.IsSlip, so
// that log is not taken for loop, nor set_record for get_record.
func isSlipOfType(written, meant string) bool {
	written, meant = problem.Fold(written), problem.Fold(meant)
	return written == meant || len(written) >= 6 && metadata.IsSlip(written, meant) && written[0] == meant[0]
}

// findConfig locates the node's settings, and refuses blocks of settings that its type does not take.
func (c *compiler) findConfig(n *node) {
	def := n.def
	if def.ConnectorConfig != nil {
		c.Unsupportedf(n.at.Key("connectorConfig"), "connectors are not supported; %s", unsupportedNodes["connector_action"])
	}
	if def.BoundaryConfig != nil {
		c.Unsupportedf(n.at.Key("boundaryConfig"), "boundary events are not supported; %s", unsupportedNodes["boundary_event"])
	}
	if def.WaitEventConfig != nil && n.Type != "wait" {
		c.Errorf(n.at.Key("waitEventConfig"), "only a wait node takes waitEventConfig; remove it, or add a wait node")
	}
	if n.kind.findConfig != nil {
		n.kind.findConfig(c, n)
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
				n.oldKeysUsed = append(n.oldKeysUsed, k)
				n.config = slices.Concat(n.config[:key.Index], []byte(strconv.Quote(k.present)), n.config[key.Index+len(key.Raw):])
				break
			}
		}
	}
}

// decodeConfig decodes a node's config and reports its mistakes. What could not be decoded is left zero.
func decodeConfig[Config any](c *compiler, n *node) *Config {
	config, slips, unread := metadata.DecodeAsMeant[Config](n.config, n.configAt)
	c.reportDecoding(n, slips, unread)
	if config == nil {
		return new(Config)
	}
	return config
}

// reportDecoding reports the mistakes in a config. slips are those that were decoded as the author meant
// them, and unread are those that could not be decoded.
func (c *compiler) reportDecoding(n *node, slips, unread problem.List) {
	// The node has an undecoded key, which may be a misspelt "config".
	if len(n.config) == 0 && c.HasUndecodedKey(n.at) {
		n.undecoded = true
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
		n.undecoded = true
		c.ReportUndecoded(unread)
		c.record.unknown = c.record.unknown || slices.ContainsFunc(unread, n.hidesNames)
	}
}

// hidesNames reports whether a problem is in a setting that names variables, so that their names are unknown.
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
	g := graphReader{c}.readGraph(*def, at, false)
	n.may = n.may.union(g.may)
	return g
}

// requireNodes refuses a region that has nothing to run.
func (c *compiler) requireNodes(g *graph) {
	if g != nil && len(g.nodes) == 0 && !c.overLimit && !c.HasUndecodedKey(g.at) {
		c.Errorf(g.at.Key("nodes"), "the region has no nodes; put the nodes to run inside it")
	}
}

// reportMissing reports a missing key, unless the config has undecoded parts, among which the key may be misspelt.
func (c *compiler) reportMissing(n *node, key, message string) {
	if !n.undecoded {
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
