package postgres

import (
	"bytes"
	"slices"
)

const (
	maxSeenBytes      = 8 << 20
	maxSeenRanges     = 16
	maxSeenRangeBytes = 64 << 10
)

// seen caches some of what a transaction has read. The snapshot never changes and writes go to an overlay,
// so a repeated read needs no round trip.
type seen struct {
	values map[string][]byte
	size   int
	// ranges are ranges that were read to their end, most recently used first.
	ranges []seenRange
}

type seenRange struct {
	start, end []byte
	rows       [][2][]byte
}

func (s *seen) addValue(key, value []byte) {
	if s.values == nil || s.size > maxSeenBytes {
		s.values, s.size = map[string][]byte{}, 0
	}
	s.values[string(key)] = value
	s.size += len(key) + len(value)
}

func (s *seen) addRange(start, end []byte, rows [][2][]byte) {
	s.ranges = slices.Insert(s.ranges[:min(len(s.ranges), maxSeenRanges-1)], 0, seenRange{bytes.Clone(start), bytes.Clone(end), rows})
}

// rangeOf returns the keys and values of a range that includes the given one.
func (s *seen) rangeOf(start, end []byte) (rows [][2][]byte, known bool) {
	for i, r := range s.ranges {
		if bytes.Compare(r.start, start) <= 0 && bytes.Compare(end, r.end) <= 0 {
			copy(s.ranges[1:], s.ranges[:i])
			s.ranges[0] = r
			return r.rows, true
		}
	}
	return nil, false
}
