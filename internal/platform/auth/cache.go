package auth

import (
	"fmt"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"
)

// Decoded values are cached under their stored bytes, so an entry is never stale.
var (
	decodedUsers       = NewCache[string, *User]()
	decodedCredentials = NewCache[string, *Credential]()
)

// NewCache returns an LRU cache of a few thousand entries. It is for state kept per caller, which would otherwise grow
// without bound.
func NewCache[K comparable, V any]() *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](4096) // fails only for a size below 1
	return cache
}

// decodeCached decodes a stored value; it returns nil for an absent one.
func decodeCached[T any](cache *lru.Cache[string, *T], raw []byte) (*T, error) {
	if raw == nil {
		return nil, nil
	}
	stored := string(raw)
	if v, ok := cache.Get(stored); ok {
		return v, nil
	}
	v := new(T)
	if err := json.Unmarshal(raw, v); err != nil {
		return nil, fmt.Errorf("decode stored %T: %w", v, err)
	}
	cache.Add(stored, v)
	return v, nil
}
