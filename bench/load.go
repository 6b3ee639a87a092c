package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// maxOperations bounds a run in count, as its duration bounds it in time.
const maxOperations = 2_000_000

// operation does one unit of work and checks the answer.
type operation func(c *connection) error

// connection is one keep-alive connection. It writes requests by hand, since the
// generator shares its cores with the server.
type connection struct {
	// index is the connection's place among those of the run.
	index int
	rand  *rand.Rand

	conn    net.Conn
	reader  *bufio.Reader
	host    string
	request []byte
	body    bytes.Buffer
}

// credential is a client's headers, ready to send.
type credential string

func credentialOf(c *harness.Client) credential {
	var headers strings.Builder
	_ = c.Header.Write(&headers) // a Builder cannot fail
	return credential(headers.String())
}

// send returns the body of a successful answer, valid until the next send.
func (c *connection) send(as credential, method, path, body string) ([]byte, error) {
	c.request = fmt.Appendf(c.request[:0], "%s %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n%s\r\n%s", method, path, c.host, len(body), as, body)
	if _, err := c.conn.Write(c.request); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return nil, err
	}
	c.body.Reset()
	_, err = c.body.ReadFrom(response.Body)
	if err = errors.Join(err, response.Body.Close()); err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: HTTP %d: %.600s", method, path, response.StatusCode, c.body.Bytes())
	}
	return c.body.Bytes(), err
}

// rpc sends a JSON-RPC message.
func (c *connection) rpc(as credential, message string) answer {
	body, err := c.send(as, "POST", "/api/v1/mcp", message)
	return answer{body, err}.has(`"result"`)
}

// tool calls a tool with arguments formatted as by fmt.
func (c *connection) tool(as credential, name, format string, args ...any) answer {
	a := c.rpc(as, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+name+`","arguments":`+fmt.Sprintf(format, args...)+`}}`)
	if a.err == nil && bytes.Contains(a.body[max(0, len(a.body)-200):], []byte(`"isError":true`)) {
		a.err = fmt.Errorf("%s was refused: %.600s", name, a.body)
	}
	return a
}

// rest calls a route or a page.
func (c *connection) rest(as credential, method, path, body string) answer {
	reply, err := c.send(as, method, path, body)
	return answer{reply, err}
}

// answer is checked by searching its bytes, which reads both servers' spacing and
// quoting alike, and costs far less than parsing. The first failed check stays in err.
type answer struct {
	body []byte
	err  error
}

func (a answer) expect(ok bool, format string, args ...any) answer {
	if a.err == nil && !ok {
		a.err = fmt.Errorf("wrong answer: want %s in %.900s", fmt.Sprintf(format, args...), a.body)
	}
	return a
}

func (a answer) has(text string) answer {
	return a.expect(bytes.Contains(a.body, []byte(text)), "%s", text)
}

// value returns the first string or number that follows a key.
func (a answer) value(key string) string {
	for rest := a.body; ; {
		at := bytes.Index(rest, []byte(`"`+key))
		if at < 0 {
			return ""
		}
		rest = rest[at+1+len(key):]
		if after, isKey := bytes.CutPrefix(bytes.TrimPrefix(rest, []byte(`\`)), []byte(`":`)); isKey {
			after = bytes.TrimLeft(after, ` \"`)
			return string(after[:max(0, bytes.IndexAny(after, `\",}`))])
		}
	}
}

func (a answer) is(key string, want int) answer {
	return a.expect(a.value(key) == strconv.Itoa(want), "%s = %d", key, want)
}

func (a answer) times(text string, want int) answer {
	return a.expect(bytes.Count(a.body, []byte(text)) == want, "%d times %s", want, text)
}

// rows checks how many records of a tool's text have a key.
func (a answer) rows(key string, want int) answer { return a.times(key+`\":`, want) }

// result is what one run measured.
type result struct {
	count    int
	rate     float64
	p50, p99 time.Duration
	// cpu is the server's processor time for each operation.
	cpu time.Duration
}

// target is a server under load. The zero target is for operations that have connections of their own.
type target struct {
	addr string
	pid  int
}

var seeds atomic.Uint64

// load runs op over the connections for the duration, after a warm-up a fifth as long.
func load(server target, connections int, duration time.Duration, op operation) (result, error) {
	pool := make([]*connection, connections)
	for i := range pool {
		pool[i] = &connection{index: i, rand: rand.New(rand.NewPCG(seeds.Add(1), 0)), host: server.addr}
		if server.addr == "" {
			continue
		}
		conn, err := net.Dial("tcp", server.addr)
		if err != nil {
			return result{}, err
		}
		defer func() { _ = conn.Close() }()
		if err := conn.SetDeadline(time.Now().Add(duration + 5*time.Minute)); err != nil {
			return result{}, err
		}
		pool[i].conn, pool[i].reader = conn, bufio.NewReader(conn)
	}
	if _, err := drive(pool, duration/5, op); err != nil {
		return result{}, err
	}
	start, cpuBefore := time.Now(), cpuTime(server.pid)
	times, err := drive(pool, duration, op)
	if err != nil {
		return result{}, err
	}
	elapsed, cpu := time.Since(start), cpuTime(server.pid)-cpuBefore
	slices.Sort(times)
	n := len(times)
	return result{n, float64(n) / elapsed.Seconds(), times[n/2], times[n*99/100], cpu / time.Duration(n)}, nil
}

// drive returns how long each operation took. Every connection does at least one.
func drive(pool []*connection, duration time.Duration, op operation) ([]time.Duration, error) {
	times, errs := make([][]time.Duration, len(pool)), make([]error, len(pool))
	end := time.Now().Add(duration)
	var workers sync.WaitGroup
	for i, c := range pool {
		workers.Go(func() {
			for before := time.Now(); ; {
				errs[i] = op(c)
				after := time.Now()
				times[i], before = append(times[i], after.Sub(before)), after
				if errs[i] != nil || after.After(end) || len(times[i]) == maxOperations/len(pool) {
					return
				}
			}
		})
	}
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return slices.Concat(times...), nil
}

// median is the run of middle rate.
func median(runs []result) result {
	slices.SortFunc(runs, func(a, b result) int { return int((a.rate - b.rate) * 1000) })
	return runs[len(runs)/2]
}
