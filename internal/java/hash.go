// Package java reproduces Java's behaviour where records depend on it: regular expressions, date patterns, time zones,
// the order of hash maps, and object serialization.
package java

import (
	"cmp"
	"slices"
	"unicode/utf16"
)

// StringHash is String.hashCode.
func StringHash(s string) (hash int32) {
	for _, r := range s {
		if utf16.RuneLen(r) == 2 {
			high, low := utf16.EncodeRune(r)
			hash, r = 31*hash+high, low
		}
		hash = 31*hash + r
	}
	return hash
}

// HashOrder sorts items into the order in which a default HashMap or HashSet
// yields them, once filled with their keys in the order given.
func HashOrder[T any](items []T, key func(T) string) { SizedHashOrder(items, 16, key) }

// SizedHashOrder is HashOrder for a map made with an initial capacity.
func SizedHashOrder[T any](items []T, capacity int, key func(T) string) {
	BucketOrder(items, capacity, func(item T) int32 { return StringHash(key(item)) })
}

// BucketOrder is SizedHashOrder for any hash code. It does not follow the
// reordering of a bucket that holds nine keys, which only crafted keys reach.
func BucketOrder[T any](items []T, capacity int, hash func(T) int32) {
	buckets := 1
	for buckets < capacity || len(items) > buckets*3/4 {
		buckets *= 2
	}
	bucket := func(item T) uint32 {
		h := uint32(hash(item))
		return (h ^ h>>16) & uint32(buckets-1)
	}
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(bucket(a), bucket(b)) })
}
