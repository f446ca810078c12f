package debezium

import (
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// SnapshotSettings say when a connector starts with a snapshot, and what that snapshot reads.
type SnapshotSettings struct {
	// First asks for a snapshot if there is no offset, Always at every start, and OnGap if the log no longer reaches
	// back to the offset.
	First, Always, OnGap bool
	// Stream is false if the connector only takes a snapshot.
	Stream bool

	SnapshotRequest
	Delay, StreamDelay time.Duration
	// RowsPerSecond is 0 for no limit.
	Connections, RowsPerSecond int
}

// SnapshotRequest says what a snapshot reads.
type SnapshotRequest struct {
	// Tables selects among the captured tables. If it is nil, all are read.
	Tables Patterns
	// Queries has the queries that are run in place of reading a whole table.
	Queries map[TableName]string
}

// Skips reports whether a table is given an empty query, which leaves it out of the snapshot.
func (r SnapshotRequest) Skips(table TableName) bool {
	query, given := r.Queries[table]
	return given && query == ""
}

// IsDue reports whether a run starts with a snapshot. midSnapshot is set if its offset is from an unfinished one.
func (s *SnapshotSettings) IsDue(hasOffset, midSnapshot bool) bool {
	return s.Always || (s.First && (!hasOffset || midSnapshot))
}

func readSnapshotSettings(v properties.Values) SnapshotSettings {
	s := SnapshotSettings{
		Stream: true, Connections: v.AtLeast("snapshot.max.threads", 1), RowsPerSecond: v.AtLeast("tailrace.snapshot.max.rows.per.second", 0),
		Delay: v.Millis("snapshot.delay.ms"), StreamDelay: v.Millis("streaming.delay.ms"),
		SnapshotRequest: SnapshotRequest{Tables: ReadPatterns(v, "snapshot.include.collection.list"), Queries: map[TableName]string{}},
	}
	switch v.Text("snapshot.mode") {
	case "never", "schema_only":
		v.Warn("snapshot.mode", "%s is an old spelling, and still works", v.Text("snapshot.mode")).WithFix("write no_data")
	case "exported":
		v.Warn("snapshot.mode", "exported is an old spelling, and still works").WithFix("write initial")
		fallthrough
	case "initial":
		s.First = true
	case "always":
		s.First, s.Always = true, true
	case "initial_only":
		s.First, s.Stream = true, false
	case "when_needed":
		s.First, s.OnGap = true, true
	case "configuration_based":
		const based = "snapshot.mode.configuration.based."
		s.First, s.Always = v.Bool(based+"snapshot.data"), v.Bool(based+"snapshot.data")
		s.OnGap, s.Stream = v.Bool(based+"snapshot.on.data.error"), v.Bool(based+"start.stream")
	}

	const overrides = "snapshot.select.statement.overrides"
	for _, listed := range v.List(overrides) {
		name, ok := ParseTableName(listed)
		switch query := v.Text(overrides + "." + listed); {
		case !ok:
			v.Fail(overrides, "has %.200q", listed).WithFix("write SCHEMA.TABLE")
		case !v.Has(overrides + "." + listed):
			v.Warn(overrides+"."+listed, "is not set, so the whole table is read")
		default:
			s.Queries[name] = statement(query)
		}
	}
	for _, name := range v.Family(overrides + ".*") {
		if table := strings.TrimPrefix(name, overrides+"."); !slices.Contains(v.List(overrides), table) {
			v.Warn(name, "has no effect, so the whole table is read").WithFix("add %s to %s", table, overrides)
		}
	}
	return s
}

// statement trims a query so that it can be used as a subquery.
func statement(query string) string { return strings.TrimRight(query, "; \t\r\n") }
