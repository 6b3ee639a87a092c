package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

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
