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
	case s.high == nil:
		s.high = other.high
	case other.high != nil && other.high != s.high:
		s.high = new(big.Int).Or(s.high, other.high)
	}
	return s
}

func (s set) intersect(other set) set {
	switch s.low &= other.low; {
	case other.high == nil:
		s.high = nil
	case s.high != nil && other.high != s.high:
		s.high = new(big.Int).And(s.high, other.high)
	}
	return s
}
