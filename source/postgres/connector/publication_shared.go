package connector

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// otherReadersQuery lists the commands that read the database's other slots. A role sees the commands of its own
// sessions, and with pg_read_all_stats those of any session.
const otherReadersQuery = `
SELECT slot_name::text, query FROM pg_replication_slots JOIN pg_stat_activity ON pid = active_pid
WHERE database = current_database() AND slot_name <> $1 AND query IS NOT NULL ORDER BY 1`

var publicationNames = regexp.MustCompile(`publication_names"? E?'((?:[^']|'')*)'`)

// postponeShared leaves out the moves that would take a table away from another slot that is reading the main
// publication, as Debezium's slot does during a side-by-side trial. Those moves are tried again later.
func (t *task) postponeShared(ctx context.Context, moves []move) ([]move, error) {
	leavesMain := func(m move) bool { return m.from == t.publication.name }
	if !slices.ContainsFunc(moves, leavesMain) {
		return moves, nil
	}
	readers, err := pg.Collect[struct{ Slot, Command string }](ctx, t.conn, otherReadersQuery, t.slot.Name)
	if err != nil {
		return nil, fmt.Errorf("look for other readers of publication %s: %w", t.publication.name, err)
	}
	for _, reader := range readers {
		reads := publicationsRead(reader.Command)
		moves = slices.DeleteFunc(moves, func(m move) bool {
			if !leavesMain(m) || !slices.Contains(reads, m.from) || slices.Contains(reads, m.to) {
				return false
			}
			t.retryIn(lockedPause)
			if t.isFirstReport("shared " + m.table.String()) {
				t.Logger.WarnContext(ctx, "a table stays in the publication, since another slot reads it there",
					"table", m.table.TableName, "publication", m.from, "slot", reader.Slot, "fix", "give each connector its own publication.name")
			}
			return true
		})
	}
	return moves, nil
}

// publicationsRead returns the publications that a START_REPLICATION command names.
func publicationsRead(command string) (names []string) {
	if found := publicationNames.FindStringSubmatch(command); found != nil {
		for name := range strings.SplitSeq(strings.ReplaceAll(found[1], "''", "'"), ",") {
			names = append(names, identifier(strings.TrimSpace(name)))
		}
	}
	return names
}
