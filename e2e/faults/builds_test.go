package faults

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store"
)

func partsApp(bin, part string) []harness.Item {
	return []harness.Item{
		harness.NewItem("object", "bin", `{"fields":{"name":{"type":"text"}`+bin+`}}`),
		harness.NewItem("object", "part", `{"fields":{"bin":{"type":"lookup","reference":"bin"},"code":{"type":"text"},"weight":{"type":"number"}}`+part+`}`),
	}
}

// changeParts updates, creates and deletes parts until the server is gone or the returned function is called.
func changeParts(t *testing.T, c *harness.Client, bin string, ids []string) (stop func()) {
	stopped := make(chan struct{})
	var writers sync.WaitGroup
	for writer := range 2 {
		writers.Go(func() {
			for n := writer; ; n += 2 {
				_, err := c.Try("PATCH", "/api/v1/data/part/"+ids[n*37%len(ids)], fmt.Sprintf(`{"weight":%d}`, n))
				created, _ := c.Try("POST", "/api/v1/data/part", fmt.Sprintf(`{"bin":%q,"weight":%d}`, bin, n))
				if n%3 == 0 && created.Status/100 == 2 {
					_, err = c.Try("DELETE", "/api/v1/data/part/"+created.Get("id").Str, nil)
				}
				if created.Status >= http.StatusBadRequest {
					t.Errorf("a write during a build: %v", created)
				}
				select {
				case <-stopped:
					return
				default:
					if err != nil {
						return
					}
				}
			}
		})
	}
	return func() { close(stopped); writers.Wait() }
}

func TestABuildSurvivesWritersAndACrash(t *testing.T) {
	t.Parallel()
	onBothBackEnds(t, func(t *testing.T, s *harness.Server) {
		t.Parallel()
		harness.StartWith(t, s).Admin.Publish(partsApp("", "")...)
		bin := s.Admin.Must("POST", "/api/v1/data/bin", `{}`).Get("id").Str
		rows := make([]string, 2000)
		for i := range rows {
			rows[i] = fmt.Sprintf(`{"bin":%q,"code":"p%d","weight":1}`, bin, i)
		}
		var ids []string
		for _, id := range s.Admin.Must("POST", "/api/v1/data/part", "["+strings.Join(rows, ",")+"]").Get("records.#.id").Array() {
			ids = append(ids, id.Str)
		}
		lastRelease := func() int64 { return s.Admin.Must("GET", "/api/v1/releases", nil).Get("releases.0.release").Int() }
		app := func(function string) []harness.Item {
			return partsApp(`,"figure":{"type":"summary","summaryOperations":{"object":"part","function":"`+function+`","field":"weight"}}`,
				`,"indexes":[{"fields":["code"],"unique":true},{"fields":["weight"]},{"fields":["weight","code"]}]`)
		}

		// A build may end before the kill reaches it. Then the next round has another summary to build.
		for round, interrupted := 0, false; !interrupted; round++ {
			if round == 20 {
				t.Fatal("no kill fell within a build")
			}
			before := lastRelease()
			s.Admin.Import(app([]string{"max", "avg"}[round%2])...)
			pending, answered := s.Admin.Pending(), make(chan struct{})
			stop := changeParts(t, s.Admin, bin, ids)
			go func() {
				defer close(answered)
				_, _ = s.Admin.Try("POST", "/api/v1/publish", pending) // the kill usually cuts it off
			}()
			for waiting := true; waiting; {
				progress := s.Admin.Do("GET", "/console/progress", nil)
				select {
				case <-answered:
					waiting = false
				default:
					waiting = progress.Body == ""
				}
			}
			s.Kill()
			stop()
			<-answered
			mustRun(t, s, "verify")
			s.Restart()
			interrupted = lastRelease() == before
		}

		// This publish waits until the dead one has been abandoned.
		s.Admin.Publish(app("sum")...)
		other := s
		if s.DatabaseURL != "" {
			other = harness.StartWith(t, &harness.Server{DatabaseURL: s.DatabaseURL})
		}
		stop := changeParts(t, other.Admin, bin, ids)
		s.Admin.Publish(partsApp(`,"figure":{"type":"summary","summaryOperations":{"object":"part","function":"count"}}`, `,"indexes":[{"fields":["code","weight"]}]`)...)
		stop()
		if figure, parts := s.Admin.Must("GET", "/api/v1/data/bin/"+bin, nil).Get("figure").Int(), count(s.Admin.NewKey("data:read"), "part", `{}`); int(figure) != parts {
			t.Errorf("the bin counts %d of %d parts", figure, parts)
		}
		mustRun(t, s, "verify") // while the server runs

		s.Stop()
		withStoreAsItIs(t, s, func(db store.Store) error {
			return db.Update(t.Context(), func(tx store.Writer) error {
				_, err := store.BatchOf(tx, []store.Pass{store.Clearing([]byte("ie"))}, nil)
				return err
			})
		})
		if _, stderr, code := harness.CLI(t, append([]string{"verify"}, s.StorageFlags()...)...); code != 1 || !strings.Contains(stderr, "the index on") {
			t.Errorf("verifying a damaged store ended with %d: %s", code, stderr)
		}
	})
}
