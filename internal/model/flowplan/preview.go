package flowplan

import (
	"strconv"
	"strings"
)

// maxPreviewBytes keeps a preview short enough to read, and well within a tool's answer.
const maxPreviewBytes = 12 << 10

// Preview says in plain words when the flow runs and what each step and branch does.
// A long flow is cut short, saying how many steps are left out.
func (p *Plan) Preview() string { return p.InWords(asWritten{}) }

// InWords is like Preview, in another vocabulary. The two have matching lines, until one is cut short.
func (p *Plan) InWords(words Vocabulary) string {
	w := previewer{words: words}
	w.Grow(1 << 10)
	w.line("", quoted(p.Def.Label), " runs ", p.Trigger.Describe(words), ".")
	if !p.Def.Enabled() {
		w.line("", "It is ", p.Def.Status, ", so it will not run until its status is changed.")
	}
	if needed := p.Def.RequiredPermissions; len(needed) > 0 {
		w.line("", "Starting it from an action or another flow needs ", list(needed, func(name string) string { return oneLine(name, maxPhraseBytes) }), ".")
	}
	switch facts := &p.Facts; {
	case p.Def.RunsAsSystem():
		w.line("", "It runs as the system, past every user's permissions.")
	case len(facts.Reads)+len(facts.Creates)+len(facts.Updates)+len(facts.Deletes) > 0:
		w.line("", "It runs with the rights of the user who starts it.")
	}
	if inputs := inputNames(p.Def); len(inputs) > 0 {
		w.line("", "It takes ", list(inputs, func(name string) string { return oneLine(name, maxPhraseBytes) }), ".")
	}
	w.region(p.Root, "", "")
	if w.omitted > 0 {
		w.WriteString("… and " + count(w.omitted, "more step") + ".\n")
	}
	if len(p.Outputs) > 0 {
		w.line("", "It returns ", list(p.Outputs, func(m Member) string { return oneLine(m.Name, maxPhraseBytes) }), ".")
	}
	if p.Retry != nil {
		w.line("", "If it fails, it runs again ", p.Retry.describe(), ".")
	}
	return strings.TrimSuffix(w.String(), "\n")
}

// StepNumbers returns, by node id, the number that each step has in a preview, such as 2.1.
// A start or end that does nothing has none.
func (p *Plan) StepNumbers() map[string]string {
	w := previewer{numbers: map[string]string{}}
	w.region(p.Root, "", "")
	return w.numbers
}

type previewer struct {
	strings.Builder
	words   Vocabulary
	omitted int
	// If numbers is not nil, the previewer only collects the number of each step there, and describes nothing.
	numbers map[string]string
}

func (w *previewer) full() bool { return w.numbers != nil || w.Len() > maxPreviewBytes }

func (w *previewer) line(indent string, parts ...string) {
	w.WriteString(indent)
	for _, part := range parts {
		w.WriteString(part)
	}
	w.WriteByte('\n')
}

// isSilent reports whether a node does so little that a preview leaves it out.
func isSilent(n *Node) bool {
	switch step := n.Step.(type) {
	case *End:
		return !step.Refused && step.Message == nil
	case *Start:
		return len(n.Edges) == 0 || len(n.Edges) == 1 && n.Edges[0].Condition == nil
	}
	return false
}

// region writes a region's steps, numbered after prefix.
func (w *previewer) region(r *Region, prefix, indent string) {
	if r == nil {
		return
	}
	numbers := make([]int, len(r.Nodes)) // by rank; 0 for a silent node
	steps := 0
	for rank, n := range r.Nodes {
		if !isSilent(n) {
			steps++
			numbers[rank] = steps
		}
	}
	if steps == 0 && !w.full() {
		w.line(indent, "It does nothing.")
	}
	goTo := func(to *Node, back bool) string {
		if numbers[to.Rank] == 0 {
			return "stop"
		}
		return "go " + when(back, "back ") + "to step " + prefix + strconv.Itoa(numbers[to.Rank]) + when(to.Label != "", " ("+quoted(to.Label)+")")
	}
	for rank, n := range r.Nodes {
		if numbers[rank] == 0 {
			continue
		}
		number, inner := prefix+strconv.Itoa(numbers[rank])+".", indent+"   "
		if w.numbers != nil {
			w.numbers[n.ID] = strings.TrimSuffix(number, ".")
			w.regions(n, number, inner)
		}
		if w.full() {
			w.omitted++
			continue
		}
		w.line(indent, number, " ", quoted(n.Label), ": ", n.Describe(w.words), ".")
		w.regions(n, number, inner)
		_, ends := n.Step.(*End)
		switch plain := len(n.Edges) == 1 && n.Edges[0].Condition == nil && n.Edges[0].Branch == ""; {
		case ends || plain && numbers[n.Edges[0].To.Rank] == numbers[rank]+1:
		case len(n.Edges) == 0 || plain && numbers[n.Edges[0].To.Rank] == 0:
			if numbers[rank] < steps {
				w.line(inner, "Then stop.")
			}
		default:
			w.edges(n, inner, goTo)
		}
		if n.Fault != nil {
			w.line(inner, "If it fails, ", goTo(n.Fault, false), ".")
		}
	}
}

// regions writes the steps inside a node. Regions that have headings are numbered, as in 2.1.1 and 2.2.1.
func (w *previewer) regions(n *Node, number, indent string) {
	step, ok := n.Step.(container)
	if !ok {
		return
	}
	for i, inner := range step.regions() {
		if inner.heading == "" {
			w.region(inner.Region, number, indent)
			continue
		}
		if !w.full() {
			w.line(indent, inner.heading, ":")
		}
		w.region(inner.Region, number+strconv.Itoa(i+1)+".", indent+"   ")
	}
}

var outcomes = map[string]string{Approve: "approved", Reject: "rejected", Revise: "sent back for revision", Withdraw: "withdrawn"}

// edges writes where a run goes from a node: conditions in the order in which they are tested, defaults last.
func (w *previewer) edges(n *Node, indent string, goTo func(to *Node, back bool) string) {
	write := func(lead string, e *Edge) {
		if !w.full() {
			w.line(indent, lead, " ", goTo(e.To, e.Back), ".")
		}
	}
	branch := func(name, test string) (found, open bool) {
		conditional, fallback := false, false
		for _, defaults := range [...]bool{false, true} {
			for i := range n.Edges {
				e := &n.Edges[i]
				if e.Branch != name || e.Default != defaults {
					continue
				}
				found = true
				switch {
				case e.Condition != nil:
					conditional = true
					write("If "+test+when(test != "", " and ")+w.words.Condition(e.Condition)+",", e)
				case e.Default && (conditional || test == "" && len(n.Edges) > 1):
					fallback = true
					write("Otherwise,"+when(test != "", " if "+test+","), e)
				case test != "":
					write("If "+test+",", e)
				default:
					fallback = true
					write("Then", e)
				}
			}
		}
		return found, !fallback
	}
	switch step := n.Step.(type) {
	case *Approval:
		for _, name := range approvalBranches {
			if found, _ := branch(name, outcomes[name]); !found && (name == Approve || name == Reject) {
				w.line(indent, "If ", outcomes[name], ", stop.")
			}
		}
		return
	case *Decision:
		for _, b := range step.Branches {
			if !w.full() {
				branch(b.Label, w.words.Condition(b.Condition))
			}
		}
	}
	if _, open := branch("", ""); open {
		w.line(indent, "In any other case, stop.")
	}
}
