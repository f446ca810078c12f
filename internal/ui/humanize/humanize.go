// Package humanize writes quantities and text for a person.
package humanize

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Bytes formats a size, such as 1.5 GiB.
func Bytes(bytes uint64) string {
	return scaled(float64(bytes), 1024, " B", " KiB", " MiB", " GiB", " TiB")
}

// Count formats a number to three significant digits, such as 12.3k.
func Count[N uint64 | float64](n N) string {
	return scaled(math.Round(float64(n)*10)/10, 1000, "", "k", "M", "G")
}

func scaled(n, step float64, units ...string) string {
	for ; n >= 999.5 && len(units) > 1; units = units[1:] {
		n /= step
	}
	return fmt.Sprintf("%.3g%s", n, units[0])
}

// Seconds formats a duration in its two largest units, such as 3m 20s.
func Seconds(seconds float64) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch s := int64(math.Round(seconds)); {
	case s < 10:
		return fmt.Sprintf("%gs", math.Round(seconds*10)/10)
	case s < minute:
		return fmt.Sprintf("%ds", s)
	case s < hour:
		return fmt.Sprintf("%dm %ds", s/minute, s%minute)
	case s < day:
		return fmt.Sprintf("%dh %dm", s/hour, s%hour/minute)
	default:
		return fmt.Sprintf("%dd %dh", s/day, s%day/hour)
	}
}

// Ago formats how long ago a moment was. It returns a dash for the zero time.
func Ago(at time.Time) string {
	if at.IsZero() {
		return "-"
	}
	return Seconds(max(0, time.Since(at).Truncate(time.Second).Seconds())) + " ago"
}

// Counted formats a number with its noun, such as 1 table or 2 tables.
func Counted(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}

// Plural returns a plural such as changes or batches, or its singular if there is one thing.
func Plural(n uint64, things string) string {
	if n != 1 {
		return things
	}
	if strings.HasSuffix(things, "ches") {
		return strings.TrimSuffix(things, "es")
	}
	return strings.TrimSuffix(things, "s")
}
