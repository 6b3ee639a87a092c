package graph

import (
	"cmp"
	"math"
	"slices"
)

// Sizes in pixels.
const (
	minNodeWidth  = 140
	maxNodeWidth  = 230
	nodeHeight    = 44
	labelHeight   = 17
	maxLabelWidth = 180
	padding       = 10
	regionHeader  = 28
	columnGap     = 22
	layerGap      = 20
)

// slot is a place in a layer: a node's box, or a point through which an edge passes.
type slot struct {
	node          *Node
	inner         []*layout
	width, height float64
	layer         int
	above, below  []*slot

	x, top, layerBottom float64
}

// route is an edge's slots, from the top. The second holds its label.
type route struct {
	edge   *Edge
	slots  []*slot
	upward bool
}

// layout is a graph in layers. Nodes take the even ones, so that every edge has
// a slot of its own between them and no label covers anything.
type layout struct {
	nodes         []*slot
	routes        []route
	layers        [][]*slot
	width, height float64
}

func arrange(g *Graph) *layout {
	l := &layout{}
	byID := map[string]*slot{}
	for _, node := range g.Nodes {
		byID[node.ID] = newBox(node)
		l.nodes = append(l.nodes, byID[node.ID])
	}
	for _, edge := range g.Edges {
		if from, to := byID[edge.From], byID[edge.To]; from != nil && to != nil && from != to {
			l.routes = append(l.routes, route{edge: edge, slots: []*slot{from, to}})
		}
	}
	l.assignLayers()
	l.fillLayers()
	l.placeAcross()
	l.placeDown()
	return l
}

func newBox(node *Node) *slot {
	_, title := fit(node.Title, maxNodeWidth-2*padding)
	_, subtitle := fit(node.Subtitle, maxNodeWidth-padding)
	box := &slot{node: node, width: max(minNodeWidth, title+2*padding, subtitle+padding), height: nodeHeight}
	for _, g := range node.Inner {
		inner := arrange(g)
		box.inner = append(box.inner, inner)
		box.height = max(box.height, nodeHeight+regionHeader+inner.height+2*padding)
	}
	box.width = max(box.width, innerWidth(box.inner))
	return box
}

func innerWidth(inner []*layout) float64 {
	width := float64(padding)
	for _, l := range inner {
		width += l.width + 3*padding
	}
	return width
}

// assignLayers reverses the edges that close cycles, then puts each node below all that lead to it.
func (l *layout) assignLayers() {
	leaving := map[*slot][]*route{}
	for i := range l.routes {
		r := &l.routes[i]
		leaving[r.slots[0]] = append(leaving[r.slots[0]], r)
	}
	var finished []*slot
	seen, open := map[*slot]bool{}, map[*slot]bool{}
	var visit func(*slot)
	visit = func(s *slot) {
		if seen[s] {
			return
		}
		seen[s], open[s] = true, true
		for _, r := range leaving[s] {
			r.upward = open[r.slots[1]]
			visit(r.slots[1])
		}
		open[s], finished = false, append(finished, s)
	}
	for _, s := range l.nodes {
		visit(s)
	}
	for _, s := range slices.Backward(finished) {
		for _, r := range leaving[s] {
			if r.upward {
				slices.Reverse(r.slots)
			} else {
				r.slots[1].layer = max(r.slots[1].layer, s.layer+2)
			}
		}
	}
}

func (l *layout) fillLayers() {
	add := func(s *slot) {
		for len(l.layers) <= s.layer {
			l.layers = append(l.layers, nil)
		}
		l.layers[s.layer] = append(l.layers[s.layer], s)
	}
	for _, s := range l.nodes {
		add(s)
	}
	for i := range l.routes {
		r := &l.routes[i]
		from, to := r.slots[0], r.slots[1]
		r.slots = r.slots[:1]
		for layer := from.layer + 1; layer < to.layer; layer++ {
			point := &slot{layer: layer}
			add(point)
			r.slots = append(r.slots, point)
		}
		r.slots = append(r.slots, to)
		if r.edge.Label != "" {
			_, r.slots[1].width = fit(r.edge.Label, maxLabelWidth)
			r.slots[1].height = labelHeight
		}
		for j, s := range r.slots[1:] {
			s.above, r.slots[j].below = append(s.above, r.slots[j]), append(r.slots[j].below, s)
		}
	}
}

// placeAcross sweeps down and up, each time drawing every slot towards its
// neighbours in the layer before. That both untangles edges and straightens them.
func (l *layout) placeAcross() {
	const sweeps = 9
	for sweep := range sweeps {
		layers, neighbours := slices.All(l.layers), func(s *slot) []*slot { return s.above }
		if sweep%2 == 1 {
			layers, neighbours = slices.Backward(l.layers), func(s *slot) []*slot { return s.below }
		}
		for _, layer := range layers {
			for _, s := range layer {
				if pulls := neighbours(s); len(pulls) > 0 {
					s.x = 0
					for _, neighbour := range pulls {
						s.x += neighbour.x / float64(len(pulls))
					}
				}
			}
			slices.SortStableFunc(layer, func(a, b *slot) int { return cmp.Compare(math.Round(a.x), math.Round(b.x)) })
			spread(layer)
		}
	}
}

// spread moves a layer's slots as little as will keep them apart: those that
// would overlap form a block, which is centred on where they wanted to be.
func spread(layer []*slot) {
	type block struct {
		count int
		sum   float64
	}
	mean := func(b block) float64 { return b.sum / float64(b.count) }
	offsets := make([]float64, len(layer))
	var blocks []block
	for i, s := range layer {
		if i > 0 {
			offsets[i] = offsets[i-1] + (layer[i-1].width+s.width)/2 + columnGap
		}
		next := block{1, s.x - offsets[i]}
		for n := len(blocks); n > 0 && mean(blocks[n-1]) > mean(next); n-- {
			next, blocks = block{next.count + blocks[n-1].count, next.sum + blocks[n-1].sum}, blocks[:n-1]
		}
		blocks = append(blocks, next)
	}
	i := 0
	for _, b := range blocks {
		for range b.count {
			layer[i].x = mean(b) + offsets[i]
			i++
		}
	}
}

// placeDown stacks the layers, and moves the whole to start at the origin.
func (l *layout) placeDown() {
	left := math.Inf(1)
	for _, s := range slices.Concat(l.layers...) {
		left = min(left, s.x-s.width/2)
	}
	top := 0.0
	for _, layer := range l.layers {
		l.height = top
		for _, s := range layer {
			s.x, s.top = s.x-left, top
			l.width, l.height = max(l.width, s.x+s.width/2), max(l.height, top+s.height)
		}
		for _, s := range layer {
			s.layerBottom = l.height
		}
		top = l.height + layerGap
	}
}
