// Package cache is a small, bounded cache for results that are computed from a schema or a name.
package cache

// limit keeps a Cache small even if every record brings a schema of its own.
const limit = 4096

// Cache maps keys to results. The zero Cache is empty. It is not safe for
// concurrent use.
type Cache[K comparable, V any] struct {
	known map[K]V
	// The last result is kept apart, since most lookups have the same key as the lookup before.
	lastKey K
	last    V
}

// Get returns the result for a key, and calls compute if that result is not cached. A failure is not cached.
func (c *Cache[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	if c.known != nil && key == c.lastKey {
		return c.last, nil
	}
	if value, ok := c.known[key]; ok {
		c.lastKey, c.last = key, value
		return value, nil
	}
	value, err := compute()
	if err != nil {
		return value, err
	}
	if c.known == nil || len(c.known) >= limit {
		c.known = map[K]V{}
	}
	c.known[key], c.lastKey, c.last = value, key, value
	return value, nil
}
