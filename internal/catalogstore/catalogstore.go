// Package catalogstore keeps live and drafted metadata in the store, and gives
// each transaction the compiled snapshot that matches it.
package catalogstore

// Cache holds recent snapshots.
type Cache struct{}

// New returns an empty cache.
func New() *Cache { return &Cache{} }
