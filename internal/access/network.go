package access

import (
	"context"
	"hash/maphash"
	"net/netip"
	"time"
)

// Network is the unit by which callers are rate-limited: an IPv4 address, or
// the /64 of an IPv6 address. It takes a request's RemoteAddr, with or without a port.
func Network(remoteAddr string) netip.Prefix {
	addr, _ := netip.ParseAddr(remoteAddr)
	if withPort, err := netip.ParseAddrPort(remoteAddr); err == nil {
		addr = withPort.Addr()
	}
	addr = addr.Unmap()
	network, _ := addr.Prefix(min(addr.BitLen(), 64)) // callers with no address share the zero Prefix
	return network
}

// LongestQueue is how long a caller waits for its lane.
const LongestQueue = 10 * time.Second

// Lanes makes callers take turns. All from one network share a lane, so a flood
// from there takes one turn at a time, and leaves the other lanes free.
type Lanes struct {
	seed  maphash.Seed
	lanes []chan struct{}
}

// NewLanes returns n lanes.
func NewLanes(n int) *Lanes {
	l := &Lanes{maphash.MakeSeed(), make([]chan struct{}, n)}
	for i := range l.lanes {
		l.lanes[i] = make(chan struct{}, 1)
	}
	return l
}

// Enter waits for a network's lane, which the caller holds until it calls leave.
// It gives up after LongestQueue, or when ctx ends.
func (l *Lanes) Enter(ctx context.Context, network netip.Prefix) (leave func(), ok bool) {
	lane := l.lanes[maphash.Comparable(l.seed, network)%uint64(len(l.lanes))]
	select {
	case lane <- struct{}{}:
		return func() { <-lane }, true
	case <-time.After(LongestQueue):
	case <-ctx.Done():
	}
	return nil, false
}
