package mirror

import (
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// columnChanges returns a warning for each column that stops being excluded or hashed, or starts or stops being allowed.
func columnChanges(was, is Config) (lines []string) {
	warn := func(names, but []string, what string) {
		for _, name := range names {
			if !slices.Contains(but, name) {
				lines = append(lines, "! column "+name+" "+what)
			}
		}
	}
	warn(was.ExcludeColumns, is.ExcludeColumns, "is no longer excluded")
	warn(was.HashColumns, slices.Concat(is.HashColumns, is.ExcludeColumns), "is no longer hashed")
	warn(is.AllowColumns, was.AllowColumns, "is mirrored, even if it resembles an excluded one")
	warn(was.AllowColumns, is.AllowColumns, "is no longer allowed, and leaves its table if it resembles an excluded one")
	return lines
}

// settingChanges returns a line for each setting that is added, removed or changed.
func settingChanges(was, is properties.Set) (lines []string) {
	for _, key := range Keys(Alterable, Fixed) {
		switch {
		case was[key] == is[key]:
		case was[key] == "":
			lines = append(lines, fmt.Sprintf("+ %s = %s", key, is[key]))
		case is[key] == "":
			lines = append(lines, fmt.Sprintf("- %s = %s", key, was[key]))
		default:
			lines = append(lines, fmt.Sprintf("~ %s = %s (was %s)", key, is[key], was[key]))
		}
	}
	return lines
}

// selectionChanges returns a line for each table that is added or removed.
func selectionChanges(was, is []string) (lines []string) {
	for _, name := range slices.Sorted(slices.Values(slices.Concat(was, is))) {
		if !slices.Contains(was, name) {
			lines = append(lines, "+ table "+name+", to be snapshotted")
		} else if !slices.Contains(is, name) {
			lines = append(lines, "- table "+name+", whose mirror stays as it is")
		}
	}
	return lines
}
