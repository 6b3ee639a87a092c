package compile

import (
	"slices"
	"strings"
)

// dependencyOrder returns names and all that they need, each after what it
// needs. It calls onCycle once for each name at which a cycle closes.
func dependencyOrder(names []string, needs func(name string) []string, onCycle func(cycle []string)) []string {
	var order, trail []string
	done, onTrail := map[string]bool{}, map[string]int{}
	var visit func(name string)
	visit = func(name string) {
		if done[name] {
			return
		}
		if start, ok := onTrail[name]; ok {
			done[name] = true
			onCycle(trail[start:])
			return
		}
		onTrail[name], trail = len(trail), append(trail, name)
		for _, needed := range needs(name) {
			visit(needed)
		}
		trail = trail[:len(trail)-1]
		done[name], order = true, append(order, name)
	}
	for _, name := range names {
		visit(name)
	}
	return order
}

func cycleText(names []string) string {
	shown := slices.Clone(names[:min(len(names), 10)])
	if len(shown) < len(names) {
		shown = append(shown, "…")
	}
	return strings.Join(append(shown, names[0]), " → ")
}
