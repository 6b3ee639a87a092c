package graph

import (
	"encoding/xml"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestNothingOverlapsAndEveryEdgeJoinsItsNodes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		g := &Graph{}
		size := 1 + random.IntN(12)
		for i := range size {
			g.Nodes = append(g.Nodes, &Node{ID: strconv.Itoa(i), Title: strings.Repeat("x", random.IntN(50))})
		}
		for range random.IntN(20) {
			g.Edges = append(g.Edges, &Edge{From: strconv.Itoa(random.IntN(size)), To: strconv.Itoa(random.IntN(size + 1)), Label: strings.Repeat("y", random.IntN(9))})
		}
		l := arrange(g)
		for _, layer := range l.layers {
			right := -0.01
			for _, s := range layer {
				if s.x-s.width/2 < right || s.x+s.width/2 > l.width || s.top+s.height > l.height {
					t.Fatalf("slot %+v overlaps its neighbour or the border", s)
				}
				right = s.x + s.width/2
			}
		}
		for _, r := range l.routes {
			from, to := r.slots[0], r.slots[len(r.slots)-1]
			if from.top >= to.top {
				t.Fatalf("edge %+v does not cross layers", r.edge)
			}
			if r.upward {
				from, to = to, from
			}
			if from.node.ID != r.edge.From || to.node.ID != r.edge.To {
				t.Fatalf("edge %+v is drawn from %s to %s", r.edge, from.node.ID, to.node.ID)
			}
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const markup = `"><b>x</b>&`
	inner := &Graph{Title: markup, Nodes: []*Node{{ID: "c", Title: markup}}}
	svg := string(SVG(&Graph{
		Nodes: []*Node{{ID: "a", Title: markup, Subtitle: markup, Mark: markup, Class: markup, Link: markup}, {ID: "b", Inner: []*Graph{inner, {}}}},
		Edges: []*Edge{{From: "a", To: "b", Label: markup, Class: markup}},
	}, markup))
	if err := xml.Unmarshal([]byte(svg), new(struct{})); err != nil || strings.Contains(svg, "<b>") || strings.Contains(svg, "NaN") {
		t.Errorf("%v in %s", err, svg)
	}
}

func TestShorteningSplitsNoCharacter(t *testing.T) {
	for width := 14.0; width < 100; width++ {
		shown, _ := fit("Prüfung 👩‍💻 审批通知审批通知", width)
		if strings.Contains(shown, "👩") != strings.Contains(shown, "👩‍💻") || strings.ToValidUTF8(shown, "") != shown {
			t.Errorf("at %v: %q", width, shown)
		}
	}
}
