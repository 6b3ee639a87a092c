package flowplan

import "github.com/draftgate/draftgate/internal/model/metadata"

func init() {
	define(readEnd, NodeType{
		Name:     "end",
		Summary:  "Stops its own path, or with the outcome refused the whole run.",
		Effect:   NoEffect,
		Waits:    never,
		synonyms: []string{"stop"},
	})
}

// EndConfig is the config of an end node.
type EndConfig struct {
	Outcome string             `json:"outcome,omitzero" jsonschema:"enum=completed,enum=refused" jsonschema_description:"refused stops the run; in a before-trigger it refuses the write."`
	Message metadata.FlowValue `json:"message,omitzero"`
}

// End stops its own path. If Refused is set, it stops the whole run.
type End struct {
	Refused bool
	Message *Value
}

func (s *End) describe(w Vocabulary) string {
	if s.Refused {
		return "refuse" + when(s.Message != nil, " with the message "+say(w, s.Message))
	}
	return "end" + when(s.Message != nil, " with the message "+say(w, s.Message))
}

func (*End) trace(*usesTracer, *Node) {}

func readEnd(c *compiler, n *node, config *EndConfig) func() Step {
	return func() Step {
		return &End{Refused: config.Outcome == "refused", Message: c.message(config.Message, n.key("message"))}
	}
}
