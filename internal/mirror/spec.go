// This file has spec, the desired state that the supervisor starts each run from: the stored definition with this
// process's own settings merged in, any pause request, and the target's binding.

package mirror

import (
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// A spec is the desired state of a mirror, and everything that a run is made from.
type spec struct {
	metastore.Definition
	pause   metastore.PauseRequest
	binding *targetBinding
	// accepted are the settings that are stored already.
	accepted properties.Set
}

// spec returns the current spec, with the process's own settings even if they are not stored yet.
func (s *supervisor) spec() spec {
	o := spec{s.definition, s.pause, s.binding, s.definition.Settings}
	if !s.settingsStored {
		s.mergeOwnSettings(&o.Definition)
	}
	// A target that has tables and no record of its defaults was filled by the first release.
	if id := &o.Identity; id.Defaults == 0 && id.Source == "" && s.binding != nil && s.binding.Filled {
		id.Defaults = metastore.FirstDefaults
	}
	if o.Revision == 0 || !maps.Equal(o.Settings, s.definition.Settings) { // This revision is about to be stored.
		o.Revision++
	}
	return o
}

// mergeOwnSettings applies the settings that this process was started with to a definition.
func (s *supervisor) mergeOwnSettings(d *metastore.Definition) {
	if d.Dropped && s.recopy && s.reported.State == "" {
		d.Revive()
	}
	given := s.given.stored()
	// A forgotten flag must neither let a table, a row or a column through, nor change what the target has. A connector's
	// config is always complete, so a key that it lacks was removed on purpose.
	for _, keys := range slices.Concat(selection, shaping) {
		if s.cfg.Host == nil && !slices.ContainsFunc(keys, func(key string) bool { return given[key] != "" }) {
			for _, key := range keys {
				given[key] = d.Given[key]
			}
		}
	}
	maps.DeleteFunc(given, func(_, value string) bool { return value == "" })
	was := withheld(d.Settings)
	d.MergeGiven(given)
	if now := withheld(d.Settings); slices.ContainsFunc(was, func(name string) bool { return !slices.Contains(now, name) }) {
		d.Resolved = nil // If the name is given again, it may mean another column.
	}
}

func (o spec) equal(other spec) bool {
	return o.pause == other.pause && o.SameSpec(other.Definition)
}

// differenceFrom says what sets a spec apart from an earlier one that it does not equal.
func (o spec) differenceFrom(earlier spec) string {
	switch o.pause {
	case earlier.pause:
		return "the mirror's definition has changed"
	case metastore.PauseRequest{}:
		return "verify lets the mirror continue"
	default:
		return "verify pauses the mirror"
	}
}
