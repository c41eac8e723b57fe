package drawing

import (
	"cmp"
	"math"
	"slices"
)

const (
	// The space beside a node, and between two lanes.
	nodeGap, laneGap = 28.0, 16.0
	// The space between two layers grows with how far a link goes sideways.
	minLayerGap, maxLayerGap = 38.0, 110.0
	// Edges meet a node portGap apart, and no nearer than portInset to a corner.
	portGap, portInset = 18.0, 14.0
	arrowLength        = 7.0
	placeSweeps        = 24
)

// right returns how far v reaches to the right of its centre.
func (v *vertex) right() float64 {
	if v.loop != nil {
		return v.w/2 + loopWidth
	}
	return v.w / 2
}

// placeAcross moves each vertex towards its neighbours, sweep after sweep.
func (l *layout) placeAcross() {
	for _, layer := range l.layers {
		arrange(layer, func(*vertex) (float64, float64) { return 0, 1 })
	}
	for sweep := range placeSweeps {
		l.assignPorts()
		for i := range l.layers {
			if sweep%2 == 1 {
				i = len(l.layers) - 1 - i
			}
			arrange(l.layers[i], (*vertex).pull)
		}
	}
	for _, layer := range slices.Backward(l.layers) {
		arrange(layer, (*vertex).straighten)
	}
	left, right := math.Inf(1), math.Inf(-1)
	for _, v := range slices.Concat(l.layers...) {
		left, right = min(left, v.x-v.w/2), max(right, v.x+v.right())
	}
	for _, v := range slices.Concat(l.layers...) {
		v.x -= left
	}
	l.w = right - left
	l.assignPorts()
}

// pull returns where v would like to be, and how much.
func (v *vertex) pull() (x, weight float64) {
	const inertia = 0.01
	x, weight = v.x*inertia, inertia
	for _, k := range slices.Concat(v.above, v.below) {
		other, offset := k.top, k.topX-k.bottomX
		if other == v {
			other, offset = k.bottom, -offset
		}
		// Lanes hold each other straight, and give way to nodes. The less a link
		// is bent the harder it pulls, so that one is straight, not all slanted.
		w := 4.0
		if v.isLane() != other.isLane() {
			w = 1
			if !v.isLane() {
				w = 0.1
			}
		}
		w /= 1 + math.Abs(other.x+offset-v.x)/200
		x, weight = x+w*(other.x+offset), weight+w
	}
	return x / weight, weight
}

// straighten wishes a link of a chain exactly over the next, if it is nearly there.
func (v *vertex) straighten() (x, weight float64) {
	if len(v.below) == 1 {
		k := v.below[0]
		if x := k.bottom.x + k.bottomX; len(k.bottom.above) == 1 && len(v.above) <= 1 || math.Abs(x-v.x) < portGap {
			return x, 1
		}
	}
	return v.x, 1000
}

// arrange puts a layer's vertices as near to their wishes as their order and the
// gaps allow: neighbours that would collide move on as one block.
func arrange(layer []*vertex, wish func(*vertex) (x, weight float64)) {
	type block struct {
		first       int
		sum, weight float64
	}
	offsets := make([]float64, len(layer))
	var blocks []block
	for i, v := range layer {
		if i > 0 {
			before, gap := layer[i-1], nodeGap
			if before.isLane() && v.isLane() {
				gap = laneGap
			}
			offsets[i] = offsets[i-1] + before.right() + gap + v.w/2
		}
		x, weight := wish(v)
		b := block{i, (x - offsets[i]) * weight, weight}
		for n := len(blocks) - 1; n >= 0 && blocks[n].sum/blocks[n].weight > b.sum/b.weight; n-- {
			b, blocks = block{blocks[n].first, blocks[n].sum + b.sum, blocks[n].weight + b.weight}, blocks[:n]
		}
		blocks = append(blocks, b)
	}
	end := len(layer)
	for _, b := range slices.Backward(blocks) {
		for i := b.first; i < end; i++ {
			layer[i].x = b.sum/b.weight + offsets[i]
		}
		end = b.first
	}
}

// assignPorts spreads each node's links along its top and bottom, as offsets from
// its centre. The sort is stable, so the two edges of a loop run side by side.
func (l *layout) assignPorts() {
	for _, v := range l.nodes {
		port := func(i, n int) float64 {
			return (float64(i) - float64(n-1)/2) * min(portGap, (v.w-2*portInset)/float64(max(n-1, 1)))
		}
		slices.SortStableFunc(v.above, func(a, b *link) int { return cmp.Compare(a.top.order, b.top.order) })
		slices.SortStableFunc(v.below, func(a, b *link) int { return cmp.Compare(a.bottom.order, b.bottom.order) })
		for i, k := range v.above {
			k.bottomX = port(i, len(v.above))
		}
		for i, k := range v.below {
			k.topX = port(i, len(v.below))
		}
	}
}

// placeDown stacks the bands, and centres each node in its own.
func (l *layout) placeDown() {
	y := 0.0
	for _, layer := range l.layers {
		height, sideways := 0.0, 0.0
		for _, v := range layer {
			height = max(height, v.h)
			for _, k := range v.below {
				sideways = max(sideways, math.Abs(k.top.x-k.bottom.x))
			}
		}
		for _, v := range layer {
			v.y = y + (height-v.h)/2
		}
		l.tops, l.bottoms, l.h = append(l.tops, y), append(l.bottoms, y+height), y+height
		y += height + math.Round(min(minLayerGap+sideways/5, maxLayerGap))
	}
}

// route gives each edge its curve, which stops short of the arrowhead.
func (l *layout) route() {
	for _, e := range l.edges {
		top, bottom := e.ends()
		if top == bottom {
			x, y := top.x+top.w/2, top.y+min(top.h, nodeHeight)/2
			e.curve = []point{{x, y - 10}, {x + loopWidth + 6, y - 18}, {x + loopWidth + 6, y + 10}, {x + arrowLength, y + 10}}
			continue
		}
		// Both ends are straight for an arrow's length, whichever has it.
		first, last := top.y+top.h, bottom.y-arrowLength
		if e.back {
			first, last = first+arrowLength, bottom.y
		}
		e.curve = []point{{top.x + e.links[0].topX, first}}
		straight := func(y float64) {
			if at := e.curve[len(e.curve)-1]; y > at.y {
				e.curve = append(e.curve, at, point{at.x, y}, point{at.x, y})
			}
		}
		for _, k := range e.links {
			from := point{k.top.x + k.topX, l.bottoms[k.top.layer]}
			to := point{k.bottom.x + k.bottomX, l.tops[k.bottom.layer]}
			from.y, to.y = from.y+arrowLength, to.y-arrowLength
			straight(from.y)
			// Of two links that go the same way the outer bends first, to keep them apart.
			outer := math.Copysign(0.4, to.x-from.x) * (k.topX + k.bottomX)
			room := (to.y - from.y) / 3
			middle := (from.y+to.y)/2 - max(-room, min(outer, room))
			e.curve = append(e.curve, point{from.x, middle}, point{to.x, middle}, to)
		}
		straight(last)
		if e.back {
			slices.Reverse(e.curve)
		}
	}
}
