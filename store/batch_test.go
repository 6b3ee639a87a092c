package store_test

import (
	"fmt"
	"testing"

	"github.com/draftgate/draftgate/store"
)

func TestBatchesVisitEachKeyOnceAndStaySmall(t *testing.T) {
	tx, sizes := store.NewOverlay(store.Empty), map[string]int{"a": 21_000, "b": 0, "c": 3, "d": 9000}
	visits, inBatch := map[string]int{}, 0
	var passes []store.Pass
	for _, prefix := range []string{"a", "b", "c", "d", "c"} {
		for i := range sizes[prefix] {
			tx.Put(fmt.Appendf(nil, "%s%05d", prefix, i), make([]byte, 30))
		}
		passes = append(passes, store.Pass{Prefix: []byte(prefix), Visit: func(tx store.Writer, key, _ []byte) error {
			visits[prefix]++
			inBatch++
			tx.Put(key, nil)
			return nil
		}})
	}
	for from := []byte(nil); ; inBatch = 0 {
		var err error
		if from, err = store.BatchOf(tx, passes, from); err != nil || inBatch > 20_000 {
			t.Fatalf("a batch of %d keys: %v", inBatch, err)
		}
		if from == nil {
			break
		}
	}
	if got := fmt.Sprint(visits); got != "map[a:21000 c:6 d:9000]" {
		t.Errorf("the visits are %s", got)
	}
}
