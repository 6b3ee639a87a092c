package value

import (
	"path"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // which zones exist must not depend on what the host has installed
)

var zones sync.Map // name → *time.Location

// Zone returns the time zone with an IANA name, or UTC for none. It reads each zone only once.
func Zone(name string) (zone *time.Location, ok bool) {
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location), true
	}
	// The library also takes the host's own zone, and any path to a file of zones.
	if name == "Local" || name != "" && name != path.Clean(name) {
		return nil, false
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, false
	}
	zones.Store(strings.Clone(name), zone)
	return zone, true
}
