package catalog

import (
	"cmp"
	"time"
)

// Zone is the time zone in which the application decides what day it is: UTC, unless one was chosen.
// No check of an item depends on it.
func (c *Catalog) Zone() *time.Location { return cmp.Or(c.zone, time.UTC) }

// HasZone reports whether a zone was chosen.
func (c *Catalog) HasZone() bool { return c.zone != nil }

// InZone returns the catalog with another time zone, or with nil none.
func (c *Catalog) InZone(zone *time.Location) *Catalog {
	if zone == c.zone {
		return c
	}
	next := c.copy()
	next.zone = zone
	return next
}
