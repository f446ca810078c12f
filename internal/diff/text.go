package diff

import "unicode/utf8"

const (
	maxValueBytes = 120
	maxTitleBytes = 300
	// leadBytes of a long value are shown ahead of its first difference.
	leadBytes = 30
)

// shorten returns the part of a value around an index.
func shorten(s string, around int) string {
	return excerpt(s, max(0, min(around-leadBytes, len(s)-maxValueBytes)), maxValueBytes)
}

// excerpt returns about size bytes from an index, in whole characters, with dots for the rest.
func excerpt(s string, from, size int) string {
	if to := from + size; to < len(s) {
		s = s[:characterStart(s, to)] + "..."
	}
	if from > 0 {
		s = "..." + s[characterStart(s, from):]
	}
	return s
}

func characterStart(s string, i int) int {
	for start := i; start >= 0 && i-start < utf8.UTFMax; start-- {
		if utf8.RuneStart(s[start]) {
			return start
		}
	}
	return i
}

func firstDifference(a, b string) (i int) {
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return i
}
