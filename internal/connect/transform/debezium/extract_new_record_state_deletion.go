package debezium

import (
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// deletion says what a delete event is turned into.
type deletion byte

const (
	dropDelete      deletion = iota
	emptyDelete              // a null value that keeps the row's schema
	tombstoneDelete          // a null value with no schema
	rewriteDelete            // the old row, marked by __deleted
)

const (
	deletionMode     = "delete.tombstone.handling.mode"
	legacyDeletes    = "delete.handling.mode"
	legacyTombstones = "drop.tombstones"
	legacyNote       = "Ignored, as in Debezium, unless tailrace.debezium.version is below 3.2."
)

var deletionOptions = properties.Definitions{
	{
		Name: deletionMode, Default: "tombstone",
		Choices: []string{"drop", "tombstone", "rewrite", "rewrite-with-tombstone", "delete-to-tombstone"},
		Note: "If this option is unset and tailrace.debezium.version is below 3.2, " +
			legacyDeletes + " and " + legacyTombstones + " apply instead.",
	},
	{Name: legacyDeletes, Default: "drop", Choices: []string{"drop", "rewrite", "none"}, Note: legacyNote},
	{Name: legacyTombstones, Kind: properties.Bool, Default: "true", Note: legacyNote},
}

var deletions = map[string]deletion{
	"drop": dropDelete, "tombstone": emptyDelete, "none": emptyDelete, "delete-to-tombstone": tombstoneDelete,
	"rewrite": rewriteDelete, "rewrite-with-tombstone": rewriteDelete,
}

func readDeletion(c smt.Config) (_ deletion, keepsTombstones bool) {
	legacy := c.Debezium.Before(3, 2) && !c.Has(deletionMode)
	for _, old := range []string{legacyDeletes, legacyTombstones} {
		switch {
		case !c.Has(old):
		case legacy:
			c.Warn(old, "is still supported, but Debezium removed it in 3.2").
				WithFix("replace it with %s", c.Key(deletionMode))
		case c.Has(deletionMode):
			c.Warn(old, "is ignored, as in Debezium, because %s replaces it", c.Key(deletionMode)).WithFix("remove the old one")
		default:
			c.Warn(old, "is ignored, as in Debezium since 3.2").
				WithFix("replace it with %s, or set tailrace.debezium.version=2.7 to bring it back", c.Key(deletionMode))
		}
	}
	if legacy {
		return deletions[c.Text(legacyDeletes)], !c.Bool(legacyTombstones)
	}
	return deletions[c.Text(deletionMode)], c.Text(deletionMode) == "rewrite-with-tombstone"
}
