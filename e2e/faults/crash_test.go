package faults

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store/storetest"
)

func TestCrashesLoseNothing(t *testing.T) {
	t.Parallel()
	t.Run("bbolt", func(t *testing.T) { crashRepeatedly(t, &harness.Server{Data: t.TempDir()}) })
	t.Run("PostgreSQL", func(t *testing.T) { crashRepeatedly(t, &harness.Server{DatabaseURL: storetest.PostgresURL(t)}) })
}

func crashRepeatedly(t *testing.T, s *harness.Server) {
	t.Parallel()
	w := newWorkload(t, harness.StartWith(t, s))
	random := rand.New(rand.NewPCG(1, 2))
	for range *rounds {
		stop := w.start()
		w.awaitProgress()
		time.Sleep(time.Duration(random.Int64N(int64(50 * time.Millisecond))))
		s.Kill()
		stop()
		verifyIndexes(t, s)
		s.Restart()
		w.checkRound()
	}
	w.checkAll()
	if len(w.refusals) > 0 {
		t.Errorf("writes were refused: %v", w.refusals)
	}
}
