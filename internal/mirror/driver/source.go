// Package driver is the contract between a mirror and its backends. A database
// implements Source, and a warehouse or a table format implements Target, in a
// driver.go of its own tree. internal/mirror/backends.go registers them, and
// nothing else in the mirror knows which ones there are.
//
// As in database/sql/driver, what only some backends can do is an optional
// interface, which the mirror finds by a type assertion.
package driver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/mirror/hashing"
	"github.com/tailrace-cdc/tailrace/source"
)

// SourceDriver is one kind of source.
type SourceDriver struct {
	// Prefixes are the beginnings of the URLs that the driver parses.
	Prefixes []string
	// Parse reads a URL, and rejects the settings that the source cannot support. It connects to nothing.
	Parse func(url string, settings SourceSettings) (Source, error)
}

// SourceSettings says which optional settings were given. Not every source supports them.
type SourceSettings struct {
	// Selection is set if any table, schema or column is named.
	Selection                                   bool
	Publication, Kafka, RecopyOnGap, WALCeiling bool
	// TimeMode is the time.precision.mode of the mirror's topics, or empty if none is given.
	TimeMode string
	// KafkaClient and RegistryURL are for a source that is in Kafka.
	KafkaClient auth.Settings
	RegistryURL string
}

// Source is a parsed source URL.
type Source interface {
	Info() SourceInfo
	// Open connects, and changes nothing in the source.
	Open(context.Context, SourceOptions) (Conn, error)
	// Preview returns the tables that a new mirror would get. It changes nothing anywhere.
	Preview(context.Context, SourceOptions) ([]*envelope.Table, error)
	// Check returns the source's part of tailrace check.
	Check(SourceOptions, CheckInput) check.Check
}

// SourceInfo is what a source's URL alone tells.
type SourceInfo struct {
	// DefaultName names a mirror that is given no name. The mirror replaces the characters that a slot's name cannot
	// have.
	DefaultName string
	// Address names the source for a person, and holds no secret.
	Address string
	// InKafka is set if the source uses the settings' KafkaClient.
	InKafka bool
	// LagUnit is the unit of the backlog that the source reports while it is read. It is empty if the source reports
	// none.
	LagUnit string
	// PortableColumnIDs is set if a column keeps its ID when the mirror moves to another server.
	PortableColumnIDs bool
	// PartialRecopy is set if --recopy makes the source read only some tables again, and continue from the stored
	// position for the others.
	PartialRecopy bool
}

// SourceOptions says what to read of a source. A source ignores the options that do not concern it.
type SourceOptions struct {
	// Mirror is the mirror's name.
	Mirror string
	// Tables and Schemas select what to read. With neither, the selection is every table of an External publication, or
	// else of the database.
	Tables, Schemas []string
	// ExcludeTables are removed from that selection. The values of ExcludeColumns, each written schema.table.column,
	// are never delivered.
	ExcludeTables, ExcludeColumns []string
	// AllowColumns, each written schema.table.column, are delivered even though they resemble an excluded column.
	AllowColumns []string
	// HashColumns are delivered only as hashes under HashKey, and are otherwise guarded as ExcludeColumns are.
	HashColumns []string
	HashKey     *hashing.Key
	// ComputeGenerated has the source deliver stored generated columns even if its log lacks their values.
	ComputeGenerated bool
	// IsFiltered, unless it is nil, reports whether a table has a row filter. No new row of such a table may have an
	// Absent value, because an update may bring a row into the mirror.
	IsFiltered func(*envelope.Table) bool
	// FilterReads, unless it is nil, reports whether a table's row filter tests the column with an ID.
	FilterReads func(table *envelope.Table, column int) bool
	// IsNumber, unless it is nil, reports whether the target stores an unbounded decimal column as a number, and so
	// without the zeros at the end of a fraction.
	IsNumber func(table *envelope.Table, column int) bool
	// Lookup, unless it is nil, reads the mirror's rows.
	Lookup LookupFunc
	// Resolved is nil, or what ResolveExclusions returned when the exclusions were given.
	Resolved json.RawMessage
	// Stored reports whether the target holds history of a column that ExcludeColumns names. Such a name need not match
	// a mirrored table.
	Stored func(ctx context.Context, name string) bool
	// Publication is created, or altered, to cover exactly the selection. An External publication is someone else's,
	// and is never changed.
	Publication string
	External    bool

	// Once makes Read return when it has delivered what was committed at its start, and every snapshot that can be taken.
	Once bool
	// Before, unless it is 0, makes Read return instead at the position of the SourceSnapshot that has this Ordinal.
	// Read starts no snapshot on the way there.
	Before uint64
	// Attach makes the source treat a checkpoint whose slot it does not have as its current state.
	Attach bool
	// Recopy is set if the run was asked for a new snapshot.
	Recopy bool
	// IsStale, unless it is nil, reports whether a new snapshot is to replace a table's lineage.
	IsStale func(*envelope.Table) bool

	// Admit says which changes the sink can store. A change that fails is not delivered, and its table is quarantined.
	Admit AdmitFunc
	// WholeRows is set for a sink that cannot alter the rows that it has stored. A table then gets a new snapshot when
	// it is renamed, or gets a column with a default.
	WholeRows bool
	// WidensDecimals is set if the sink can give a decimal column a larger scale without a new snapshot.
	WidensDecimals bool
	// CopyConnections is how many connections read the chunks of each table in a snapshot.
	CopyConnections int
	// CopyRate, unless it is 0, is the most rows a second that a snapshot reads.
	CopyRate int

	// Copying receives the tables that a snapshot is about to read, each with an estimate of its rows.
	Copying func(estimates map[string]uint64)
	// Unread receives, from time to time, how many bytes of the source's log follow the stored position.
	Unread func(bytes uint64)
	Logger *slog.Logger
}

// An AdmitFunc returns a function that checks each change of a table. A table without a name stands for one column
// whose default is being checked.
type AdmitFunc func(*envelope.Table) func(*envelope.Change) error

// CheckInput is what tailrace check has learnt of a mirror before it checks the source.
type CheckInput struct {
	// Slot is the name of the mirror's slot, or empty if the name is not known.
	Slot string
	// From is the checkpoint from which the next run resumes, or zero if that run takes a snapshot.
	From envelope.Checkpoint
	// RecopiesOnGap is set if a gap leads to a new snapshot, and HasCeiling if --wal-ceiling is given.
	RecopiesOnGap, HasCeiling bool
	// Found receives the selected tables, which the check of the target needs.
	Found func([]*envelope.Table)
}

// ReportGap notes a gap in the source's log, which is only a warning if the mirror recovers from it by itself.
func (in CheckInput) ReportGap(n check.Notes, gap string) {
	if in.RecopiesOnGap {
		n.Add(check.Warning, gap+", so every table will get a new snapshot")
	} else {
		n.Add(check.Problem, gap, "take a new snapshot of every table with tailrace mirror resync, or run once with --recopy")
	}
}

// Conn is an open source.
type Conn interface {
	source.Source
	// Identity names the database or the cluster, whatever its address.
	Identity(context.Context) (string, error)
	// Differs says why this is not the source that had the identity and produced the checkpoint, or returns "" if it is
	// that source. The identity and the checkpoint may each be zero.
	Differs(ctx context.Context, identity string, at envelope.Checkpoint) (why string, err error)
	// Tables returns the tables that Read would deliver from a checkpoint, or fails if Read could not start there. It
	// changes nothing.
	Tables(ctx context.Context, from envelope.Checkpoint) ([]*envelope.Table, error)
	// Describe fills in how far the source's log is ahead of a checkpoint.
	Describe(ctx context.Context, slot string, at envelope.Checkpoint, s *Stage) error
	Close()
}

// CompareIdentity implements Conn.Differs for a source whose positions hold its identity. The position takes
// precedence, because the stored identity is updated after it.
func CompareIdentity(now, stored string, at envelope.Checkpoint) (why string) {
	if was := cmp.Or(at.Position.Source, stored); was != "" && was != now {
		return fmt.Sprintf("its snapshot came from %s, and the source is now %s", was, now)
	}
	return ""
}
