package flowplan

import "math/big"

// set is an immutable set of variables and nodes, each of which has a bit. The zero set is empty.
type set struct {
	low uint64
	// high holds the bits from 64 on. It is nil in all but large flows.
	high *big.Int
}

const lowBits = 64

func (s set) has(bit int) bool {
	if bit < lowBits {
		return s.low&(1<<bit) != 0
	}
	return s.high != nil && s.high.Bit(bit-lowBits) == 1
}

func (s set) with(bit int) set {
	if bit < lowBits {
		return set{s.low | 1<<bit, s.high}
	}
	return s.union(set{high: new(big.Int).SetBit(new(big.Int), bit-lowBits, 1)})
}

func (s set) union(other set) set {
	switch s.low |= other.low; {
	case within(other.high, s.high):
	case within(s.high, other.high):
		s.high = other.high
	default:
		s.high = new(big.Int).Or(s.high, other.high)
	}
	return s
}

func (s set) intersect(other set) set {
	switch s.low &= other.low; {
	case within(s.high, other.high):
	case within(other.high, s.high):
		s.high = other.high
	default:
		s.high = new(big.Int).And(s.high, other.high)
	}
	return s
}

// within reports whether all bits of a are in b. A nil set has none. Along a path this is usually true,
// which spares making a new set.
func within(a, b *big.Int) bool {
	if a == nil || b == nil || a == b {
		return a == nil || a == b
	}
	inner, outer := a.Bits(), b.Bits()
	for i, word := range inner {
		if i == len(outer) || word&^outer[i] != 0 {
			return false
		}
	}
	return true
}
