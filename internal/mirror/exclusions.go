package mirror

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// checkExclusions fails if the new settings take a name out of exclude.columns without putting it in allow.columns. A
// name that the source no longer has counts too, because an exclusion follows its column through renames.
func checkExclusions(was, now properties.Set) error {
	kept := slices.Concat(listed(now, "exclude.columns"), listed(now, "allow.columns"))
	missing := slices.DeleteFunc(listed(was, "exclude.columns"), func(name string) bool { return slices.Contains(kept, name) })
	if len(missing) == 0 {
		return nil
	}
	return check.Errorf("the new exclude.columns lacks %s, whose values would reach the mirror", strings.Join(missing, ", ")).
		WithFix("keep each name in the list, or move it to allow.columns, or replace the list with tailrace mirror alter --reset exclude.columns --exclude-columns LIST")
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
