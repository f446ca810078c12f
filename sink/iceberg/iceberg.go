package iceberg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink"
)

// compactedPrefix sorts before the number of any cut, which starts the name of every other data file.
const compactedPrefix = "0-"

// Config says what to write.
type Config struct {
	Target Target
	// Mirror is the mirror's name, and Slot what its source is to use if it has never run.
	Mirror, Slot string
	// Recopy lets a changelog that has been dropped start again.
	Recopy bool
	// ExcludeColumns are the names of the columns to erase, beside those that the tables list as excluded.
	ExcludeColumns []string
	// Committed, which may be nil, is told of the last cut on resuming, and then of each that adds anything.
	// It is told again when Redact has replaced files.
	Committed func(*View)
	Logger    *slog.Logger
}

// Sink is the sink.
type Sink struct {
	cfg     Config
	catalog catalog
	files   *files
	// run tells this writer from all others.
	run          string
	started      time.Time
	log          *handle
	keptMetadata int

	// mu guards what the sink shares with Redact: the open changelogs, the
	// redactions that are due, and the last whole cut, which is nil during the next.
	mu     sync.Mutex
	opened map[Name]*opened
	due    []*redaction
	shared error // from checkShared
	shown  *View

	state *State // as of the last cut, but for fields that rows since have needed
	// expected have their names, and no row yet.
	expected []*Changelog
	draft    *draft // as Resume found it, or nil
	source   string // as ExpectSource gave it, or empty
	writing
}

var _ sink.Sink = (*Sink)(nil)

// Open creates the meta log if there is none. It shuts nobody out yet.
func Open(ctx context.Context, cfg Config) (_ *Sink, err error) {
	l := &Sink{cfg: cfg, run: strings.ToLower(rand.Text()[:10]), started: time.Now(), opened: map[Name]*opened{}, keptMetadata: keptMetadata}
	if l.catalog, l.files, err = cfg.Target.open(ctx); err != nil {
		return nil, err
	}
	if cfg.Target.Kind == Folder { // whose commits are conditional writes
		if _, err := objectstore.Open(ctx, cfg.Target.Root); err != nil {
			return nil, err
		}
	}
	if l.log, err = l.open(ctx, cfg.Target.logName(), logSchema, iceberg.Properties{mirrorMark: cfg.Mirror, slotMark: cfg.Slot}); err != nil {
		return nil, err
	}
	if owner := l.log.Properties()[mirrorMark]; owner != cfg.Mirror {
		return nil, check.Errorf("the meta log %s is that of mirror %s", l.log.name, owner).
			WithFix("check --name and --target, or add log=NAMESPACE to the target for a second mirror")
	}
	return l, nil
}

// Slot returns that of the mirror's source.
func (l *Sink) Slot() string { return l.log.Properties()[slotMark] }

// open loads a table, or creates it with some marks. Without a schema it must exist.
func (l *Sink) open(ctx context.Context, name Name, schema *iceberg.Schema, marks iceberg.Properties) (*handle, error) {
	v, err := l.catalog.load(ctx, name)
	if err == nil && v == nil && schema != nil {
		marks[formatMark], marks["format-version"], marks["write.parquet.compression-codec"] = strconv.Itoa(format), strconv.Itoa(formatVersion), "zstd"
		marks["write.metadata.previous-versions-max"], marks["write.metadata.delete-after-commit.enabled"] = strconv.Itoa(l.cfg.Target.snapshots), "true"
		if v, err = l.catalog.create(ctx, name, schema, marks); errors.Is(err, errConflict) {
			v, err = l.catalog.load(ctx, name)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case v == nil:
		return nil, dropped(name)
	default:
		return &handle{version: v, name: name, id: v.TableUUID(), catalog: l.catalog, files: l.files, kept: l.cfg.Target.snapshots}, checkFormat(name, v)
	}
}

func (l *Sink) numbered(cut int64) string { return fmt.Sprintf("%012d-", cut) }

// Resume implements sink.Sink.
func (l *Sink) Resume(ctx context.Context) (at envelope.Checkpoint, err error) {
	err = l.log.commit(ctx, func() (*edit, error) {
		if l.log.Properties()[writerMark] == l.run {
			return nil, nil
		}
		return &edit{marks: iceberg.Properties{writerMark: l.run}}, nil
	})
	if err == nil {
		l.state, err = readState(ctx, l.files, l.log.Properties()[intentMark])
	}
	if err == nil {
		l.draft, err = l.readDraft(ctx)
	}
	if err != nil {
		return at, err
	}
	for _, c := range l.state.Changelogs {
		if _, err = l.openChangelog(ctx, c); errors.Is(err, errDropped) && l.cfg.Recopy {
			*c, err = Changelog{Name: c.Name, Schema: c.Schema, Table: c.Table, State: c.State, LastField: len(headFields)}, nil
			delete(l.state.Added, c.Name.String())
		}
		if err != nil {
			return at, err
		}
	}
	if err := l.findRemoved(ctx); err != nil {
		return at, err
	}
	l.writing = newWriting(ctx, l.state.NextPosition)
	if l.state.Cut > 0 {
		if err := l.finishCut(ctx); err != nil {
			return at, err
		}
		at.Position, at.Tables = positionOf(l.log.version), l.state.Tables
	}
	at.Draft, err = l.offerDraft(ctx)
	return at, err
}

// finishCut completes the last cut, and checks that each changelog has just what that says.
func (l *Sink) finishCut(ctx context.Context) error {
	if err := l.conclude(ctx, l.log.Properties()[intentMark]); err != nil {
		return err
	}
	for _, c := range l.state.Changelogs {
		if o := l.opened[c.Name]; o != nil && o.rows != c.Rows {
			if !l.cfg.Recopy {
				return dropped(c.Name)
			}
			c.Rows = o.rows
		}
	}
	return nil
}

func (v *version) rows() (n int64) {
	if s := v.CurrentSnapshot(); s != nil && s.Summary != nil {
		n, _ = strconv.ParseInt(s.Summary.Properties["total-records"], 10, 64)
	}
	return n
}

// Close waits for a file that is being made.
func (l *Sink) Close() {
	if l.encoder != nil {
		_ = l.encoder.Wait()
	}
}
