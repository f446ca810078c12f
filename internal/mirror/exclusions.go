package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// withholding has the keys of the settings that keep a column's clear values out of a mirror.
var withholding = []string{"exclude.columns", "hash.columns"}

// checkExclusions fails if the new settings take a name out of exclude.columns or hash.columns, and put it neither in
// the other nor in allow.columns. The keys in reset are not checked.
//
// A name that the source no longer has counts too, because an exclusion follows its column through renames. For the
// same reason a wider pattern does not stand in for a name: it may not match what the column is called by now.
func checkExclusions(was, now properties.Set, reset ...string) (err error) {
	kept, allowed := withheld(now), listed(now, "allow.columns")
	for _, key := range withholding {
		missing := slices.DeleteFunc(listed(was, key), func(name string) bool {
			return slices.Contains(kept, name) || slices.ContainsFunc(allowed, func(given string) bool { return covers(given, name) })
		})
		if len(missing) > 0 && !slices.ContainsFunc(reset, func(name string) bool { return FindSetting(name).Key == key }) {
			err = errors.Join(err, check.Errorf("the new %s lacks %s, whose values would reach the mirror", key, strings.Join(missing, ", ")).
				WithFix("keep each name in the list, or move it to allow.columns, or replace the list with tailrace mirror alter --reset %s --%s LIST",
					key, FindSetting(key).Flag()))
		}
	}
	return err
}

// withheld returns the names of the columns that are excluded or hashed.
func withheld(settings properties.Set) (names List) {
	for _, key := range withholding {
		names = append(names, listed(settings, key)...)
	}
	return names
}

// covers reports whether one name means every column that another means.
func covers(wide, narrow string) bool {
	var identifiers []string
	for _, part := range pattern.Split(narrow) {
		identifiers = append(identifiers, part.Text)
	}
	return wide == narrow || (pattern.IsWild(wide) && pattern.Match(wide, identifiers...))
}

// resolveExclusions asks the source what the exclusions mean now, given what they meant earlier.
func (m *Mirror) resolveExclusions(ctx context.Context, earlier json.RawMessage) (json.RawMessage, error) {
	if m.replays() {
		return nil, nil
	}
	opts := m.commandOptions()
	opts.Resolved = earlier
	db, err := m.openDatabase(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return db.ResolveExclusions(ctx)
}

// listed returns the items of a setting that is a List.
func listed(settings properties.Set, key string) (names List) {
	if value := settings[key]; value != "" {
		_ = names.Set(value) // Stored settings have been parsed before.
	}
	return names
}
