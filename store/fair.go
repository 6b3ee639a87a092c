package store

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Caller is whoever a transaction is for. The zero Caller is the server's own background work.
type Caller struct {
	// ID is the same for all requests with one credential.
	ID       uint64
	IsPerson bool
}

type callerKey struct{}

// WithCaller returns a context whose transactions count as the caller's.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// Shares says how much long work a back end can do at once, and still answer others quickly.
type Shares struct {
	// Long is the time from which a transaction counts as long.
	Long time.Duration
	// Readers and Writers are how many long transactions may run at once.
	Readers, Writers int
	// Alone keeps a long write out of the commits that others share.
	Alone bool
}

const (
	// recently is how long a caller counts as present after a transaction.
	recently = time.Second
	// shortStreak is how many short transactions it takes for a caller's next to be expected short again.
	shortStreak = 8
	// maxHold is when a long transaction loses its place, since it may be waiting for a slow client.
	maxHold = 2 * time.Second
	// writerGap is how long short writers must have been quiet before the next long write. One save can take
	// several transactions, and should not wait behind a long write for each.
	writerGap = 3 * time.Millisecond
	// forgetAfter is when a caller's past use stops counting.
	forgetAfter = time.Minute
)

// Fair is a Store that keeps long work from starving others. A caller whose transactions are short is never held back,
// nor is one who is alone. The rest take turns, and whoever has used the least time goes first.
type Fair struct {
	Store
	shares Shares

	mu            sync.Mutex
	reads, writes lane
	// latest is the last caller of a request, and otherAt is when there last was another.
	latest            Caller
	latestAt, otherAt time.Time
}

// lane is the readers or the writers.
type lane struct {
	free    int
	waiting []*waiter
	// usage has those who have had a long transaction.
	usage map[Caller]*usage
	// clock is the time used by the last caller to get a turn. Nobody is taken to have used less, so that idleness
	// earns no credit.
	clock time.Duration
	// short counts the transactions that are running without a turn, and shortAt is when the last one ended.
	short   int
	shortAt time.Time
}

type usage struct {
	used time.Duration
	// expectLong counts down with each short transaction.
	expectLong int
	at         time.Time
}

type waiter struct {
	usage *usage
	turn  chan struct{}
}

// NewFair wraps a back end.
func NewFair(db Store, shares Shares) *Fair {
	return &Fair{Store: db, shares: shares, reads: lane{free: shares.Readers, usage: map[Caller]*usage{}}, writes: lane{free: shares.Writers, usage: map[Caller]*usage{}}}
}

// View implements Store. People and the server's few workers cannot flood it with reads, so theirs never wait.
func (f *Fair) View(ctx context.Context, fn func(Reader) error) error {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	if caller == (Caller{}) {
		return f.Store.View(ctx, fn)
	}
	endTurn, err := f.begin(ctx, &f.reads, caller)
	if err != nil {
		return err
	}
	defer func(begun time.Time) {
		if caller.IsPerson {
			begun = time.Now()
		}
		f.end(&f.reads, caller, time.Since(begun), endTurn != nil)
		if endTurn != nil {
			endTurn()
		}
	}(time.Now())
	return f.Store.View(ctx, fn)
}

// Update implements Store.
func (f *Fair) Update(ctx context.Context, fn func(Writer) error) error {
	return f.update(ctx, false, fn)
}

// UpdateAlone implements Store.
func (f *Fair) UpdateAlone(ctx context.Context, fn func(Writer) error) error {
	return f.update(ctx, true, fn)
}

func (f *Fair) update(ctx context.Context, alone bool, fn func(Writer) error) error {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	endTurn, err := f.begin(ctx, &f.writes, caller)
	if err != nil {
		return err
	}
	update := f.Store.Update
	if alone || endTurn != nil && f.shares.Alone {
		update = f.Store.UpdateAlone
	}
	var worked time.Duration // not the time spent behind other writers
	defer func() {
		f.end(&f.writes, caller, worked, endTurn != nil)
		if endTurn != nil {
			go func() { f.awaitShortWriters(worked); endTurn() }()
		}
	}()
	return update(ctx, func(tx Writer) error {
		defer func(begun time.Time) { worked = time.Since(begun) }(time.Now())
		return fn(tx)
	})
}

// begin waits for a turn if the caller needs one, and then returns the function that ends it.
func (f *Fair) begin(ctx context.Context, l *lane, caller Caller) (endTurn func(), err error) {
	f.mu.Lock()
	u := l.usage[caller]
	if hasCompany := f.arrive(caller); u == nil || u.expectLong == 0 || !hasCompany {
		l.short++
		f.mu.Unlock()
		return nil, nil
	}
	u.used = max(u.used, l.clock)
	w := &waiter{u, make(chan struct{})}
	l.waiting = append(l.waiting, w)
	l.admit()
	f.mu.Unlock()

	release := sync.OnceFunc(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if at := slices.Index(l.waiting, w); at >= 0 {
			l.waiting = slices.Delete(l.waiting, at, at+1)
		} else {
			l.free++
			l.admit()
		}
	})
	select {
	case <-w.turn:
		overdue := time.AfterFunc(maxHold, release)
		return func() { overdue.Stop(); release() }, nil
	case <-ctx.Done():
		release()
		return nil, ctx.Err()
	}
}

// arrive notes a caller, and reports whether another has sent a request recently.
func (f *Fair) arrive(caller Caller) bool {
	now := time.Now()
	if caller == (Caller{}) {
		return now.Sub(f.latestAt) < recently
	}
	if caller != f.latest {
		f.latest, f.otherAt = caller, f.latestAt
	}
	f.latestAt = now
	return now.Sub(f.otherAt) < recently
}

// admit gives the free places to the callers who have used the least.
func (l *lane) admit() {
	for ; l.free > 0 && len(l.waiting) > 0; l.free-- {
		next := 0
		for i, w := range l.waiting {
			if w.usage.used < l.waiting[next].usage.used {
				next = i
			}
		}
		l.clock = max(l.clock, l.waiting[next].usage.used)
		close(l.waiting[next].turn)
		l.waiting = slices.Delete(l.waiting, next, next+1)
	}
}

// end charges a caller for a transaction.
func (f *Fair) end(l *lane, caller Caller, took time.Duration, hadTurn bool) {
	now := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !hadTurn {
		l.short, l.shortAt = l.short-1, now
	}
	u := l.usage[caller]
	if took < f.shares.Long {
		if u != nil && u.expectLong > 0 {
			u.used, u.expectLong = u.used+took, u.expectLong-1
		}
		return
	}
	if u == nil {
		for other, idle := range l.usage {
			if now.Sub(idle.at) > forgetAfter {
				delete(l.usage, other)
			}
		}
		u = &usage{}
		l.usage[caller] = u
	}
	u.used, u.expectLong, u.at = max(u.used, l.clock)+took, shortStreak, now
}

// awaitShortWriters leaves the store to short writers while they keep coming, for at most as long as a long one has had it.
func (f *Fair) awaitShortWriters(most time.Duration) {
	for deadline := time.Now().Add(most); time.Now().Before(deadline); time.Sleep(writerGap / 3) {
		f.mu.Lock()
		isQuiet := f.writes.short == 0 && time.Since(f.writes.shortAt) > writerGap
		f.mu.Unlock()
		if isQuiet {
			return
		}
	}
}
