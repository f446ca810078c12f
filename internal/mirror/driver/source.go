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
	"github.com/tailrace-cdc/tailrace/source"
)

// SourceDriver is one kind of source.
type SourceDriver struct {
	// Prefixes are those with which its URLs start.
	Prefixes []string
	// Parse reads a URL, and rejects the settings that the source cannot support. It connects to nothing.
	Parse func(url string, settings SourceSettings) (Source, error)
}

// SourceSettings says which of the settings that not every source supports were given.
type SourceSettings struct {
	// Selection is set if any table, schema or column is named.
	Selection                                   bool
	Publication, Kafka, RecopyOnGap, WALCeiling bool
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
	// DefaultName is that of a mirror which is given none, before it is made fit for a slot's name.
	DefaultName string
	// Address names the source for a person, and holds no secret.
	Address string
	// LagUnit is that of the backlog which the source reports while it is read, if it reports any.
	LagUnit string
	// PortableColumnIDs is set if a column keeps its ID when the mirror moves to another server.
	PortableColumnIDs bool
	// PartialRecopy is set if --recopy has the source read only some tables again, and go on from the stored position for the others.
	PartialRecopy bool
}

// SourceOptions says what to read of a source. A source ignores the options that do not concern it.
type SourceOptions struct {
	// Mirror is the mirror's name.
	Mirror string
	// Tables and Schemas select what to read. With neither, that is every table of an External publication, or else of the database.
	Tables, Schemas []string
	// ExcludeTables are taken out of that selection. The values of ExcludeColumns, each schema.table.column, are never delivered.
	ExcludeTables, ExcludeColumns []string
	// AllowColumns, each schema.table.column, are delivered although they resemble an excluded column.
	AllowColumns []string
	// Resolved is nil, or what ResolveExclusions returned when the exclusions were given.
	Resolved json.RawMessage
	// Stored reports whether the target holds history of a column that ExcludeColumns names. Such a name need not match a mirrored table.
	Stored func(ctx context.Context, name string) bool
	// Publication is created, or altered, to cover just the selection, unless it is External and so someone else's.
	Publication string
	External    bool

	// Once makes Read return when it has delivered what was committed at its start, and every snapshot that can be taken.
	Once bool
	// Before, unless it is 0, makes Read return instead at the position of a SourceSnapshot with that Ordinal. It starts no snapshot on the way.
	Before uint64
	// Attach takes a checkpoint whose slot the source does not have for the source's present state.
	Attach bool
	// Recopy is set if the run was asked for a new snapshot.
	Recopy bool
	// Stale are the lineages that a new snapshot is to replace.
	Stale []string

	// Admit says which changes the sink can store. A change that fails is not delivered, and its table is quarantined.
	Admit AdmitFunc
	// WholeRows is for a sink that cannot alter what it has stored. A table then gets a new snapshot when it is renamed, or gets a column with a default.
	WholeRows bool
	// CopyConnections, if above 1, share the chunks of each table in the initial snapshot.
	CopyConnections int
	// CopyRate, unless it is 0, is the most rows a second that a snapshot reads.
	CopyRate int

	// Copying is told the tables that a snapshot is about to read, each with about how many rows it has.
	Copying func(estimates map[string]uint64)
	// Unread is told now and then how many bytes of log follow what is stored.
	Unread func(bytes uint64)
	Logger *slog.Logger
}

// An AdmitFunc returns the check of a table's changes. A table without a name stands for one column, whose default is being checked.
type AdmitFunc func(*envelope.Table) func(*envelope.Change) error

// CheckInput is what tailrace check has learnt of a mirror before it checks the source.
type CheckInput struct {
	// Slot is empty if its name is not known.
	Slot string
	// From is the zero checkpoint unless the next run resumes from it.
	From envelope.Checkpoint
	// RecopiesOnGap is set if a gap leads to a new snapshot, and HasCeiling if --wal-ceiling is given.
	RecopiesOnGap, HasCeiling bool
	// Found takes the selected tables, which the check of the target needs.
	Found func([]*envelope.Table)
}

// ReportGap notes a gap in the source's log, which is only a warning if the mirror recovers from it by itself.
func (in CheckInput) ReportGap(n check.Notes, gap string) {
	if in.RecopiesOnGap {
		n.Add(check.Warning, gap+", so every table will be copied again")
	} else {
		n.Add(check.Problem, gap, "copy every table again with tailrace mirror resync, or run once with --recopy")
	}
}

// Conn is an open source.
type Conn interface {
	source.Source
	// Identity names the database or the cluster, whatever its address.
	Identity(context.Context) (string, error)
	// Differs says why this is not the source that had an identity and gave a checkpoint, or returns "" if it is. Either may be zero.
	Differs(ctx context.Context, identity string, at envelope.Checkpoint) (why string, err error)
	// Tables returns the tables that Read would deliver from a checkpoint, or why it could not start there. It changes nothing.
	Tables(ctx context.Context, from envelope.Checkpoint) ([]*envelope.Table, error)
	// Describe fills in how far the source's log is ahead of a checkpoint.
	Describe(ctx context.Context, slot string, at envelope.Checkpoint, s *Stage) error
	Close()
}

// CompareIdentity is Conn.Differs for a source whose positions hold its identity. A position outranks the stored identity, which follows it.
func CompareIdentity(now, stored string, at envelope.Checkpoint) (why string) {
	if was := cmp.Or(at.Position.Source, stored); was != "" && was != now {
		return fmt.Sprintf("it was copied from %s, and the source is now %s", was, now)
	}
	return ""
}
