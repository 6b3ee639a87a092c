package compile

import (
	"slices"
	"strings"
)

// dependencyOrder sorts names, and the names that they need, so that each comes after those
// that it needs. It calls onCycle once for each name at which a cycle closes.
func dependencyOrder(names []string, needs func(name string) []string, onCycle func(cycle []string)) []string {
	var order, trail []string
	done, onTrail := map[string]bool{}, map[string]int{}
	var walk func(name string)
	walk = func(name string) {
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
			walk(needed)
		}
		trail = trail[:len(trail)-1]
		done[name], order = true, append(order, name)
	}
	for _, name := range names {
		walk(name)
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
