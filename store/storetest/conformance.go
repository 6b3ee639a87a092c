package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/draftgate/draftgate/store"
)

// Conformance tests a back end against the contract. open returns one or more
// handles, as different nodes would hold, on a new empty store.
func Conformance(t *testing.T, open func(*testing.T) []store.Store) {
	for name, test := range map[string]func(*testing.T, cluster){
		"agrees with a sorted map":                   agreesWithModel,
		"a failed function writes nothing":           failureWritesNothing,
		"refuses keys that are too long":             refusesLongKeys,
		"scans a long range, reading on the way":     scansLongRange,
		"scans empty, small and large values":        scansValuesOfAllSizes,
		"loses no concurrent increment":              losesNoIncrement,
		"lets one of many take a key":                oneTakesKey,
		"lets one of many fill an empty range":       oneFillsRange,
		"gives readers a consistent snapshot":        readersSeeSnapshots,
		"shows a write on every node when it is due": writesShowAtOnce,
		"starts nothing for a cancelled caller":      cancelledStartsNothing,
	} {
		t.Run(name, func(t *testing.T) { test(t, cluster{t, open(t)}) })
	}
}

type cluster struct {
	t     *testing.T
	nodes []store.Store
}

func (c cluster) node(i int) store.Store { return c.nodes[i%len(c.nodes)] }

func (c cluster) update(node int, fn func(store.Writer) error) {
	if err := c.node(node).Update(c.t.Context(), fn); err != nil {
		c.t.Error(err)
	}
}

func (c cluster) view(node int, fn func(store.Reader) error) {
	if err := c.node(node).View(c.t.Context(), fn); err != nil {
		c.t.Error(err)
	}
}

func (c cluster) number(node int, key string) (n int) {
	c.view(node, func(tx store.Reader) (err error) {
		n, err = getNumber(tx, key)
		return err
	})
	return n
}

func getNumber(tx store.Reader, key string) (int, error) {
	raw, err := tx.Get([]byte(key))
	if raw == nil {
		return 0, err
	}
	return strconv.Atoi(string(raw))
}

func putNumber(tx store.Writer, key string, n int) { tx.Put([]byte(key), []byte(strconv.Itoa(n))) }

func add(tx store.Writer, key string, delta int) error {
	n, err := getNumber(tx, key)
	putNumber(tx, key, n+delta)
	return err
}

func together(n int, work func(worker int)) {
	var workers sync.WaitGroup
	for i := range n {
		workers.Go(func() { work(i) })
	}
	workers.Wait()
}

// model is what the store should hold.
type model map[string][]byte

func randomKey(r *rand.Rand) []byte {
	key := []byte{"ar\xff"[r.IntN(3)]}
	for range r.IntN(4) {
		key = append(key, "\x00\x01m\xff"[r.IntN(4)])
	}
	return key
}

func (m model) change(r *rand.Rand, tx store.Writer) {
	for range r.IntN(12) {
		if key := randomKey(r); r.IntN(3) == 0 {
			tx.Delete(key)
			delete(m, string(key))
		} else {
			m[string(key)] = bytes.Repeat([]byte{byte(r.Int())}, r.IntN(3)*r.IntN(3000))
			tx.Put(key, m[string(key)])
		}
	}
}

func (m model) compare(r *rand.Rand, tx store.Reader) error {
	keys := [][]byte{randomKey(r), randomKey(r), randomKey(r)}
	values, err := tx.GetMany(keys)
	if err != nil {
		return err
	}
	for i, key := range keys {
		one, err := tx.Get(key)
		if err != nil {
			return err
		}
		want, present := m[string(key)]
		if (one != nil) != present || (values[i] != nil) != present || !bytes.Equal(one, want) || !bytes.Equal(values[i], want) {
			return fmt.Errorf("key %q: got %d and %d bytes, want %d (present: %v)", key, len(one), len(values[i]), len(want), present)
		}
	}
	span := store.Prefix(randomKey(r))
	if r.IntN(2) == 0 {
		span = store.Range{Start: randomKey(r), End: randomKey(r)}
	}
	span.Reverse, span.Expect = r.IntN(2) == 0, r.IntN(4)
	want := slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(key string) bool {
		return key < string(span.Start) || span.End != nil && key >= string(span.End)
	})
	if span.Reverse {
		slices.Reverse(want)
	}
	limit := 1 + r.IntN(40)
	var got []string
	err = tx.Scan(span, func(key, value []byte) bool {
		if value != nil && bytes.Equal(value, m[string(key)]) {
			got = append(got, string(key))
		} else {
			got = append(got, "wrong value")
		}
		return len(got) < limit
	})
	if want = want[:min(limit, len(want))]; err == nil && !slices.Equal(got, want) {
		return fmt.Errorf("scan %q to %q (reverse: %v): got %q, want %q", span.Start, span.End, span.Reverse, got, want)
	}
	return err
}

func agreesWithModel(t *testing.T, c cluster) {
	stored := model{}
	for round := uint64(0); round < 150 && !t.Failed(); round++ {
		var next model
		c.update(int(round), func(tx store.Writer) error {
			r := rand.New(rand.NewPCG(round, 1))
			next = maps.Clone(stored)
			next.change(r, tx)
			savepoint, inside := store.NewOverlay(tx), maps.Clone(next)
			inside.change(r, savepoint)
			if err := inside.compare(r, savepoint); err != nil {
				return err
			}
			if r.IntN(2) == 0 {
				savepoint.Flush(tx)
				next = inside
			}
			return next.compare(r, tx)
		})
		stored = next
		c.view(int(round)+1, func(tx store.Reader) error { return stored.compare(rand.New(rand.NewPCG(round, 2)), tx) })
	}
}

func failureWritesNothing(t *testing.T, c cluster) {
	refusal := errors.New("refused")
	var committed atomic.Int32
	together(32, func(i int) {
		err := c.node(i).Update(t.Context(), func(tx store.Writer) error {
			putNumber(tx, fmt.Sprint("r", i), 1)
			tx.AfterCommit(func() { committed.Add(1) })
			if i%2 == 1 {
				return refusal
			}
			return nil
		})
		if errors.Is(err, refusal) != (i%2 == 1) || c.number(i, fmt.Sprint("r", i)) != 1-i%2 {
			t.Errorf("writer %d: error %v, stored %d", i, err, c.number(i, fmt.Sprint("r", i)))
		}
	})
	if committed.Load() != 16 {
		t.Errorf("AfterCommit ran %d times, want 16", committed.Load())
	}
}

func refusesLongKeys(t *testing.T, c cluster) {
	r := rand.NewChaCha8([32]byte{})
	for size, fits := range map[int]bool{store.MaxKeyBytes: true, store.MaxKeyBytes + 1: false, 0: false} {
		key := make([]byte, size)
		_, _ = r.Read(key) // random, so that no back end can compress it
		err := c.node(0).Update(t.Context(), func(tx store.Writer) error { tx.Put(key, nil); return nil })
		if (err == nil) != fits {
			t.Errorf("key of %d bytes: %v", size, err)
		}
	}
}

func scansLongRange(t *testing.T, c cluster) {
	const count = 20_000
	space := store.Space("rr")
	err := c.node(0).UpdateAlone(t.Context(), func(tx store.Writer) error {
		for i := range uint64(count) {
			tx.Put(space.Key(store.Ordered(i)), []byte(store.Ordered(i)))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	c.view(1, func(tx store.Reader) error {
		var seen uint64
		err := tx.Scan(store.Prefix(space.Key()), func(key, value []byte) bool {
			if seen%5000 == 0 {
				value, _ = tx.Get(key)
			}
			seen++
			return string(value) == store.Ordered(seen-1)
		})
		if seen != count {
			t.Errorf("the scan went wrong at key %d of %d", seen, count)
		}
		return err
	})
}

func scansValuesOfAllSizes(t *testing.T, c cluster) {
	space := store.Space("rr")
	var want []string
	for i := range 60 {
		want = append(want, strings.Repeat(strconv.Itoa(i), []int{0, 10, 20_000, 100_000}[i%4]))
	}
	c.update(0, func(tx store.Writer) error {
		for i, value := range want {
			tx.Put(space.Key(store.Ordered(uint64(i))), []byte(value))
		}
		return nil
	})
	c.update(1, func(tx store.Writer) error {
		keys := store.Prefix(space.Key())
		// A writer may answer a repeated scan from what it has seen.
		for _, keys.Reverse = range []bool{false, false, true} {
			var got []string
			if err := tx.Scan(keys, func(_, value []byte) bool { got = append(got, string(value)); return true }); err != nil {
				return err
			}
			if keys.Reverse {
				slices.Reverse(got)
			}
			if !slices.Equal(got, want) {
				t.Errorf("the scan gave other values, %d in all", len(got))
			}
		}
		return nil
	})
}

func losesNoIncrement(t *testing.T, c cluster) {
	together(16, func(i int) {
		for range 10 {
			c.update(i, func(tx store.Writer) error { return add(tx, "c counter", 1) })
		}
	})
	if got := c.number(0, "c counter"); got != 160 {
		t.Errorf("counter is %d, want 160", got)
	}
}

// onlyOneWins has 16 writers each write if isFree says so.
func onlyOneWins(t *testing.T, c cluster, key func(round, writer int) string, isFree func(store.Reader, int) (bool, error)) {
	for round := range 10 {
		var winners atomic.Int32
		together(16, func(i int) {
			c.update(i, func(tx store.Writer) error {
				free, err := isFree(tx, round)
				if free {
					putNumber(tx, key(round, i), 1)
					tx.AfterCommit(func() { winners.Add(1) })
				}
				return err
			})
		})
		if winners.Load() != 1 {
			t.Fatalf("%d writers won, want 1", winners.Load())
		}
	}
}

func oneTakesKey(t *testing.T, c cluster) {
	key := func(round, _ int) string { return fmt.Sprint("r", round) }
	onlyOneWins(t, c, key, func(tx store.Reader, round int) (bool, error) {
		n, err := getNumber(tx, key(round, 0))
		return n == 0, err
	})
}

func oneFillsRange(t *testing.T, c cluster) {
	key := func(round, writer int) string { return fmt.Sprint("r", round, "/", writer) }
	onlyOneWins(t, c, key, func(tx store.Reader, round int) (bool, error) {
		free := true
		err := tx.Scan(store.Prefix(fmt.Append(nil, "r", round, "/")), func(_, _ []byte) bool { free = false; return false })
		return free, err
	})
}

// The transfer is between a read-mostly key and an ordinary one, which a back end may read by different means.
func readersSeeSnapshots(t *testing.T, c cluster) {
	together(6, func(i int) {
		for range 60 {
			if i < 2 {
				c.update(i, func(tx store.Writer) error { return errors.Join(add(tx, "a from", -1), add(tx, "r to", 1)) })
				continue
			}
			var sum int
			c.view(i, func(tx store.Reader) error {
				from, err1 := getNumber(tx, "a from")
				to, err2 := getNumber(tx, "r to")
				sum = from + to
				return errors.Join(err1, err2)
			})
			if sum != 0 {
				t.Errorf("a reader saw half a transfer: %d", sum)
			}
		}
	})
}

func writesShowAtOnce(t *testing.T, c cluster) {
	together(4, func(worker int) {
		key := fmt.Sprint("a key", worker)
		for n := 1; n <= 40; n++ {
			c.update(n, func(tx store.Writer) error { putNumber(tx, key, n); return nil })
			for node := range c.nodes {
				if got := c.number(node, key); got != n {
					t.Errorf("node %d reads %d after %d was acknowledged", node, got, n)
				}
			}
		}
	})
}

func cancelledStartsNothing(t *testing.T, c cluster) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := c.node(0).Update(ctx, func(tx store.Writer) error { return add(tx, "r", 1) })
	if !errors.Is(err, context.Canceled) || c.number(0, "r") != 0 {
		t.Errorf("error %v, stored %d", err, c.number(0, "r"))
	}
}
