package faults

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store/storetest"
)

// cluster is three nodes on one database, behind a round-robin proxy.
type cluster struct {
	nodes []*harness.Server
	// person is the admin and agent their key, both through the proxy.
	person, agent *harness.Client
	// turn counts the requests that the proxy has passed on.
	turn atomic.Int64
}

// statusNodeDown is the proxy's answer when no node can have seen the request.
const statusNodeDown = 521

// startCluster starts all its nodes at once, on an empty database.
func startCluster(t *testing.T, flags ...string) *cluster {
	database := storetest.PostgresURL(t)
	c := &cluster{nodes: make([]*harness.Server, 3)}
	var addrs []string
	transport := &http.Transport{MaxIdleConnsPerHost: 16}
	proxy := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", addrs[int(c.turn.Add(1))%len(addrs)]
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, syscall.ECONNREFUSED) {
				w.WriteHeader(statusNodeDown)
			} else {
				w.WriteHeader(http.StatusBadGateway)
			}
		},
	})
	t.Cleanup(proxy.Close)
	public := "http://" + proxy.Listener.Addr().String()
	var starting sync.WaitGroup
	for i := range c.nodes {
		starting.Go(func() {
			c.nodes[i] = harness.StartWith(t, &harness.Server{DatabaseURL: database, Env: []string{harness.SecretKeyEnv}, Flags: append([]string{"--public-url", public}, flags...)})
		})
	}
	if starting.Wait(); t.Failed() {
		t.FailNow()
	}
	for _, node := range c.nodes {
		addrs = append(addrs, node.Addr)
	}
	proxy.Start()
	c.person = c.nodes[0].Admin.At(public)
	c.agent = c.person.NewKey(harness.AllScopes...)
	return c
}

// wantEverywhere checks that each node gives a caller this status for a GET.
func (c *cluster) wantEverywhere(t *testing.T, caller *harness.Client, path string, status int) {
	t.Helper()
	for i, node := range c.nodes {
		if answer := caller.At(node.URL).Do("GET", path, nil); answer.Status != status {
			t.Fatalf("node %d answers GET %s with %v, want %d", i, path, answer, status)
		}
	}
}

func TestThreeNodesActAsOne(t *testing.T) {
	t.Parallel()
	host := startHost(t)
	c := startCluster(t, "--allow-egress", host.addr, "--refresh-grace", "0s")
	const probe = "/api/v1/drafts"

	t.Run("they share one first admin", func(t *testing.T) {
		if users := c.person.Must("GET", "/api/v1/users", nil).Get("users.#.id").Raw; users != `["`+c.person.UserID+`"]` {
			t.Errorf("the users are %s", users)
		}
	})

	t.Run("each step of OAuth may go to any node", func(t *testing.T) {
		for first := range c.nodes {
			c.turn.Store(int64(first))
			app := c.person.Register("client", "http://localhost/callback")
			_, refresh := app.Redeem(c.person.Consent(app.AuthorizeURL).Query().Get("code"))
			agent, next := app.Refresh(refresh)
			agent.MustTool("get_context", nil)
			c.wantEverywhere(t, agent, probe, http.StatusOK)

			c.person.PostForm("/oauth/revoke", url.Values{"client_id": {app.ID}, "token": {next}})
			c.wantEverywhere(t, agent, probe, http.StatusUnauthorized)
		}
	})

	t.Run("a revocation holds at once", func(t *testing.T) {
		for i, node := range c.nodes {
			key := c.person.Must("POST", "/api/v1/keys", `{"name":"brief"}`)
			agent := node.Anonymous().With("X-Api-Key", key.Get("key").Str)
			c.wantEverywhere(t, agent, probe, http.StatusOK)
			node.Admin.Must("DELETE", "/api/v1/keys/"+key.Get("id").Str, nil)
			c.wantEverywhere(t, agent, probe, http.StatusUnauthorized)

			author := node.NewUser(fmt.Sprint("author", i), "author")
			c.wantEverywhere(t, author, probe, http.StatusOK)
			node.Admin.Must("PATCH", "/api/v1/users/"+author.UserID, `{"role":"member"}`)
			c.wantEverywhere(t, author, probe, http.StatusForbidden)
			author.Must("POST", "/api/v1/auth/logout", nil)
			c.wantEverywhere(t, author, probe, http.StatusUnauthorized)
		}
	})

	t.Run("a publish and a rollback hold at once", func(t *testing.T) {
		for _, node := range c.nodes {
			c.wantEverywhere(t, c.agent, "/api/v1/data/brief", http.StatusNotFound)
			release := node.Admin.Publish(textObject("brief"))
			c.wantEverywhere(t, c.agent, "/api/v1/data/brief", http.StatusOK)
			node.Admin.Must("POST", fmt.Sprintf("/api/v1/releases/%d/rollback", release), `{}`)
		}
		c.wantEverywhere(t, c.agent, "/api/v1/data/brief", http.StatusNotFound)
	})

	t.Run("a secret outlives the node on which it was set", func(t *testing.T) {
		c.nodes[0].Admin.Must("PUT", "/api/v1/secrets/token", `{"value":"from the first node","host":"`+host.addr+`"}`)
		c.person.Publish(textObject("order"), onCreate("call", "order", host.node(`{"X-Note":"{$secret.token}"}`)))
		c.nodes[0].Stop()
		c.agent.At(c.nodes[1].URL).Must("POST", "/api/v1/data/order", `{}`)
		harness.Eventually(t, "the host is called", func() bool { return host.calls("from the first node") == 1 })
	})
}

func TestEachJobIsTakenByOneNodeAndByAnotherIfThatDies(t *testing.T) {
	t.Parallel()
	host := startHost(t)
	c := startCluster(t, "--allow-egress", host.addr)
	const interval, orders = time.Second, 30
	before := time.Now()
	c.person.Publish(textObject("order"), textObject("note"),
		onCreate("call", "order", waitNode("PT0.2S"), host.node(`{"X-Note":"{record.text}"}`), createNode("note", `{"text":"{record.text}"}`)),
		harness.LineFlow("tick", `"type":"schedule","runAs":"system"`, fmt.Sprintf(`{"schedule":{"type":"interval","intervalMs":%d}}`, interval.Milliseconds()),
			createNode("note", `{"text":"tick"}`)))
	published := time.Now()
	for range orders {
		c.agent.Must("POST", "/api/v1/data/order", `{"text":"plain"}`)
	}
	awaitRuns(t, c.agent)
	if calls, notes := host.calls("plain"), count(c.agent, "note", `{"text":"plain"}`); calls != orders || notes != orders {
		t.Fatalf("%d orders led to %d calls and %d notes", orders, calls, notes)
	}

	// The first node takes a call while it is alone, and dies before the answer.
	doomed, survivor := c.nodes[0], c.agent.At(c.nodes[1].URL)
	c.nodes[1].Stop()
	c.nodes[2].Stop()
	c.agent.At(doomed.URL).Must("POST", "/api/v1/data/order", `{"text":"`+hang+`"}`)
	harness.Eventually(t, "the host is called", func() bool { return host.calls(hang) > 0 })
	c.nodes[1].Restart()
	c.nodes[2].Restart()
	if calls := host.calls(hang); calls != 1 {
		t.Fatalf("a call in progress was made %d times", calls)
	}
	doomed.Kill()
	awaitRuns(t, survivor)
	if calls, notes := host.calls(hang), count(survivor, "note", `{"text":"`+hang+`"}`); calls != 2 || notes != 1 {
		t.Errorf("the dead node's job led to %d calls and %d notes, want 2 and 1", calls, notes)
	}

	ticks, due := 0, int(time.Since(published)/interval)
	harness.Eventually(t, "the schedule has fired for each due time", func() bool {
		ticks = count(survivor, "note", `{"text":"tick"}`)
		return ticks >= due
	})
	if most := int(time.Since(before)/interval) + 1; ticks > most {
		t.Errorf("the schedule fired %d times, for at most %d due times", ticks, most)
	}
}

// host is a server that flows call. It never answers the first call whose X-Note is hang.
type host struct {
	addr  string
	mu    sync.Mutex
	notes []string
}

const hang = "hang"

func startHost(t *testing.T) *host {
	h := new(host)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		note := r.Header.Get("X-Note")
		h.mu.Lock()
		hangs := note == hang && !slices.Contains(h.notes, hang)
		h.notes = append(h.notes, note)
		h.mu.Unlock()
		if hangs {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	h.addr = server.Listener.Addr().String()
	return h
}

func (h *host) node(headers string) string {
	return `"type":"http","config":{"url":"http://` + h.addr + `","timeoutMs":60000,"headers":` + headers + `}`
}

func (h *host) calls(note string) (n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, seen := range h.notes {
		if seen == note {
			n++
		}
	}
	return n
}
