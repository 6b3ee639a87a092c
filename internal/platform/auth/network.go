package auth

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

// LongestWait is how long a caller waits in its queue.
const LongestWait = 10 * time.Second

// Queues makes callers take turns. All from one network share a queue, so a flood
// from there takes one turn at a time, and leaves the other queues free.
type Queues struct {
	seed   maphash.Seed
	queues []chan struct{}
}

// NewQueues returns n queues.
func NewQueues(n int) *Queues {
	q := &Queues{maphash.MakeSeed(), make([]chan struct{}, n)}
	for i := range q.queues {
		q.queues[i] = make(chan struct{}, 1)
	}
	return q
}

// Enter waits for the caller's turn in a network's queue. The turn lasts until the caller calls leave. Enter gives up
// after LongestWait, or when ctx ends.
func (q *Queues) Enter(ctx context.Context, network netip.Prefix) (leave func(), ok bool) {
	queue := q.queues[maphash.Comparable(q.seed, network)%uint64(len(q.queues))]
	select {
	case queue <- struct{}{}:
		return func() { <-queue }, true
	case <-time.After(LongestWait):
	case <-ctx.Done():
	}
	return nil, false
}
