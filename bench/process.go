package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// exec runs a program to its end, and returns its output.
func (b *bench) exec(dir, stdin, program string, args ...string) string {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func (b *bench) freeAddr() string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	b.check(err)
	b.check(free.Close())
	return free.Addr().String()
}

// peerProcess is another product's server.
type peerProcess struct {
	b    *bench
	addr string
	cmd  *exec.Cmd
}

// launch starts the server, and waits until a path answers.
func (p *peerProcess) launch(cmd *exec.Cmd, healthPath string) {
	log, err := os.Create(filepath.Join(p.b.TempDir(), "log"))
	p.b.check(err)
	cmd.Stdout, cmd.Stderr = log, log
	p.b.check(cmd.Start())
	p.cmd = cmd
	p.b.check(log.Close())
	client := harness.NewClient(p.b, "http://"+p.addr)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if health, _ := client.Try("GET", healthPath, nil); health.Status == http.StatusOK {
			return
		}
		if time.Now().After(deadline) {
			output, _ := os.ReadFile(log.Name())
			p.b.Fatalf("%s did not start:\n%s", cmd, output)
		}
	}
}

func (p *peerProcess) stop() {
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		_ = p.cmd.Wait() // its exit code is of no interest
		p.cmd = nil
	}
}

func (p *peerProcess) target() target { return target{p.addr, p.cmd.Process.Pid} }

// awaitIdle waits until a server has done its background work, such as indexing words, which starts within a second of a write.
func awaitIdle(server target) {
	for before := -time.Hour; cpuTime(server.pid)-before > 20*time.Millisecond; time.Sleep(1200 * time.Millisecond) {
		before = cpuTime(server.pid)
	}
}

// cpuTime is a process's user and system time so far. Like memoryOf it reads
// Linux's /proc, and gives zero elsewhere.
func cpuTime(pid int) time.Duration {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 13 {
		return 0
	}
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * 10 * time.Millisecond
}

// memory is resident megabytes. The store's mapped pages are counted apart,
// since they are the kernel's file cache, which it takes back at will.
type memory struct {
	own, mappedStore float64
	// anonymous is the part of own that is not the executable or a library.
	anonymous float64
}

func memoryOf(pid int) (m memory) {
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", pid))
	into := &m.own
	for line := range strings.Lines(string(maps)) {
		switch fields := strings.Fields(line); {
		case fields[0] == "Rss:":
			*into += megabytes(fields[1])
		case fields[0] == "Anonymous:":
			m.anonymous += megabytes(fields[1])
		case strings.HasSuffix(line, ".db\n"):
			into = &m.mappedStore
		case !strings.HasSuffix(fields[0], ":"):
			into = &m.own
		}
	}
	return m
}

func megabytes(kibibytes string) float64 {
	n, _ := strconv.ParseFloat(kibibytes, 64)
	return n * 1024 / 1e6
}

func (m memory) max(other memory) memory {
	return memory{max(m.own, other.own), max(m.mappedStore, other.mappedStore), max(m.anonymous, other.anonymous)}
}
