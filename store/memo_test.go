package store

import "testing"

func span(start, end string) Range { return Range{Start: []byte(start), End: []byte(end)} }

var everything = span("a", "z")

func TestAMemoServesOnlyTheVersionsInWhichItsRangeIsUnchanged(t *testing.T) {
	var memos Memos
	memos.Written([]byte("x"), 5) // not yet committed, and it might have been in the range
	memos.At(4).Watch(span("c", "e"))
	memos.Written([]byte("b"), 6)
	memos.Written([]byte("e"), 7)
	memos.Written([]byte("c"), 8)
	memos.Written([]byte("d"), 9)
	for version := range uint64(11) {
		if got, want := memos.At(version).First(everything) != nil, version >= 5 && version < 8; got != want {
			t.Errorf("version %d has the memo: %t", version, got)
		}
	}
	if memos.At(5).First(span("a", "d")) != nil || memos.At(5).First(span("d", "z")) != nil {
		t.Error("a memo was offered for a part of its range")
	}
}

func TestFullMemosKeepNoMoreUntilUnusedOnesAreSwept(t *testing.T) {
	var memos Memos
	view := memos.At(1)
	view.Watch(span("b", "c"))
	view.Watch(span("d", "e"))
	recall := func(r Range, bytes int) bool {
		_, ok, _ := Recall(view.First(r), 1, nil, func() (string, int, error) { return "derived", bytes, nil })
		return ok
	}
	if !recall(span("b", "c"), maxMemoBytes) || !recall(span("b", "c"), 0) || recall(span("d", "e"), 1) {
		t.Fatal("want the first value kept, and no room for the second")
	}
	memos.sweep()
	view.First(span("d", "e"))
	memos.sweep()
	if view.First(span("b", "c")) != nil || !recall(span("d", "e"), 1) {
		t.Fatal("want the unused memo dropped, and room in the used one")
	}
	memos.sweep()
	memos.sweep()
	if memos.bytes != 0 || len(memos.ordered) != 0 {
		t.Errorf("%d memos of %d bytes are left", len(memos.ordered), memos.bytes)
	}
}

func TestAnotherMethodReplacesWhatAMemoKeeps(t *testing.T) {
	var memos Memos
	memos.At(1).Watch(everything)
	for i, c := range []struct{ method, derived, want string }{{"old", "a", "a"}, {"old", "b", "a"}, {"new", "c", "c"}, {"old", "d", "d"}} {
		got, _, _ := Recall(memos.At(1).First(everything), 1, c.method, func() (string, int, error) { return c.derived, 100, nil })
		if got != c.want || memos.bytes != emptyMemoBytes+100 {
			t.Errorf("call %d gave %q, and %d bytes are kept", i, got, memos.bytes)
		}
	}
}
