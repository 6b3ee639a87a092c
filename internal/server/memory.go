package server

import (
	"context"
	"runtime"
	"runtime/debug"
	runtimemetrics "runtime/metrics"
	"time"
)

const (
	// ballastBytes spaces collections out while the heap is small. Without it the
	// collector runs every few hundred requests, and takes a fifth of the processor.
	ballastBytes = 12 << 20
	// idleBytes is the most that the server allocates in idleTime with no requests.
	idleBytes, idleTime = 16 << 10, 500 * time.Millisecond
	// worthReleasing is how much must have been allocated since memory was last given back.
	worthReleasing = 1 << 20
)

// manageMemory trades memory for speed while the server is busy, and gives it
// back to the system once the server falls idle, which Go would take minutes to do.
func manageMemory(ctx context.Context, ballast []byte) {
	defer runtime.KeepAlive(ballast)
	sample := []runtimemetrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastTick, atLastRelease uint64
	for tick := time.Tick(idleTime); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		runtimemetrics.Read(sample)
		allocated := sample[0].Value.Uint64()
		if allocated-atLastTick < idleBytes && allocated-atLastRelease > worthReleasing {
			runtime.GC() // a sync.Pool lets go only at the second collection
			debug.FreeOSMemory()
			atLastRelease = allocated
		}
		atLastTick = allocated
	}
}
