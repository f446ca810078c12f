package pg

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
)

// History is the chain of timelines that a primary's log has been through, by promotions and recoveries.
type History struct {
	Timeline int32
	// Ends has the LSN at which the log left each earlier timeline.
	Ends map[int32]pglogrepl.LSN
}

// ReadHistory reads the server's current timeline and its history file.
func ReadHistory(ctx context.Context, repl *pgconn.PgConn) (History, error) {
	system, err := pglogrepl.IdentifySystem(ctx, repl)
	h := History{Timeline: system.Timeline, Ends: map[int32]pglogrepl.LSN{}}
	if err != nil || h.Timeline == 1 {
		return h, Classify(err)
	}
	file, err := pglogrepl.TimelineHistory(ctx, repl, h.Timeline)
	if HasCode(err, pgerrcode.UndefinedFile) { // The history file has been deleted.
		return h, nil
	} else if err != nil {
		return h, Classify(fmt.Errorf("read the history of timeline %d: %w", h.Timeline, err))
	}
	for line := range strings.Lines(string(file.Content)) {
		if fields := strings.Fields(line); len(fields) >= 2 {
			timeline, _ := strconv.ParseInt(fields[0], 10, 32) // A comment line counts as timeline 0.
			h.Ends[int32(timeline)], _ = pglogrepl.ParseLSN(fields[1])
		}
	}
	return h, nil
}

// Has reports whether the log includes all of a timeline up to an LSN.
func (h History) Has(timeline int32, lsn pglogrepl.LSN) bool {
	return timeline == h.Timeline || lsn <= h.Ends[timeline]
}
