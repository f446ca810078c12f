package postgres

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fault"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/testserver/localpg"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

const (
	throughSQL  = "reading a backlog through SQL"
	backOnWAL   = "back on the replication stream"
	leftToWAL   = "the backlog is left to the replication stream"
	lastMessage = "last"

	backlogTables = `
		CREATE TYPE mood AS ENUM ('calm', 'é'); CREATE TABLE other (n int);
		CREATE TABLE t (id serial PRIMARY KEY, m mood DEFAULT 'é', r regclass DEFAULT 'other', at timestamptz DEFAULT now(), doc text);
		CREATE PUBLICATION "p'""" FOR TABLE t; CREATE ROLE reader LOGIN REPLICATION PASSWORD 'secret';
		ALTER ROLE reader SET TimeZone = 'Asia/Tokyo'; SELECT pg_replication_origin_create('upstream')`
)

// A backlog is the log of a server of its own, with every kind of message in it.
type backlog struct {
	t *testing.T
	// source is where the slot is.
	source *rig.Source

	mu     sync.Mutex
	logged strings.Builder
}

func newBacklog(t *testing.T, installation localpg.Installation, settings ...string) *backlog {
	source := rig.NewSourceOn(t, rig.OwnServer(t, installation, settings...), "", backlogTables, "SELECT pg_create_logical_replication_slot('slot', 'pgoutput')")
	fillBacklog(source)
	return &backlog{t: t, source: source}
}

// fillBacklog writes enough for two chunks. One transaction stays open across both.
func fillBacklog(source *rig.Source) {
	long, replicated := source.Session(), source.Session()
	long.Exec("BEGIN; INSERT INTO t (doc) VALUES ('early')")
	replicated.Exec("SELECT pg_replication_origin_session_setup('upstream')")
	for round := range 3 {
		for range 22 {
			source.Exec("INSERT INTO t SELECT FROM generate_series(1, 1000)")
		}
		source.Exec(
			"INSERT INTO t (doc) SELECT string_agg(md5(i::text), '') FROM generate_series(1, 20000) i",
			"UPDATE t SET id = -id WHERE length(doc) > 100", "DELETE FROM t WHERE id % 1000 = 0",
			"BEGIN; INSERT INTO t (doc) VALUES ('undone'); SELECT pg_logical_emit_message(false, 'at once', 'a'); ROLLBACK",
			"SELECT pg_logical_emit_message(true, 'at the commit', 'b')")
		replicated.Exec(fmt.Sprintf("SELECT pg_replication_origin_xact_setup('0/%d', '2020-01-01'); INSERT INTO t DEFAULT VALUES", round+1))
		if round > 0 {
			source.PadLog()
		}
	}
	source.PadLog()
	source.PadLog()
	long.Exec("INSERT INTO t (doc) VALUES ('late'); COMMIT")
	source.Exec("ALTER TABLE t ADD extra int DEFAULT 1; INSERT INTO t DEFAULT VALUES", "TRUNCATE t", "SELECT pg_logical_emit_message(true, '"+lastMessage+"', '')")
	time.Sleep(time.Second)
}

func (b *backlog) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.logged.Write(line)
}

func (b *backlog) said(text string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Contains(b.logged.String(), text)
}

func (b *backlog) mustHaveSaid(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		if !b.said(text) {
			b.t.Errorf("the log lacks %q:\n%s", text, b.logged.String())
		}
	}
}

func (b *backlog) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *backlog) connect() *pgconn.PgConn {
	address, err := pg.ParseURL(b.source.URLAs("reader", "secret"))
	b.must(err)
	repl, err := pg.ConnectForReplication(b.t.Context(), address)
	b.must(err)
	b.must(repl.Exec(b.t.Context(), "RESET search_path").Close())
	return repl
}

// A transcript has a line for each message but for the descriptions of tables, which any reconnect repeats. Each row has
// its table's latest description instead.
type transcript struct {
	lines     []string
	described string
	ended     bool
}

func (tr *transcript) add(m *pg.Message, p *pg.Parser) {
	switch m.Kind {
	case pg.Idle, pg.Other:
	case pg.Described:
		tr.described = fmt.Sprint(*m.Relation, p.Origin.LSN)
	default:
		tr.lines = append(tr.lines, fmt.Sprintf("%d %d %v %q %q %q %q %q %v %s", m.Kind, m.Reached, m.OIDs, m.Op, m.Before, m.After, m.Prefix, m.Content, p.Origin, tr.described))
		tr.ended = string(m.Prefix) == lastMessage
	}
}

// sent returns what a WAL sender alone gives.
func (b *backlog) sent() (tr transcript) {
	ctx, repl := b.t.Context(), b.connect()
	defer awaitTrue(b.t, b.source, "SELECT NOT active FROM pg_replication_slots WHERE slot_name = 'slot'")
	defer repl.Close(ctx)
	b.must(pglogrepl.StartReplication(ctx, repl, "slot", 0, pglogrepl.StartReplicationOptions{
		PluginArgs: []string{"proto_version '1'", `publication_names '"p''"""'`, "messages 'true'"},
	}))
	for parser := new(pg.Parser); !tr.ended; {
		received, err := repl.ReceiveMessage(context.WithoutCancel(ctx))
		b.must(err)
		if frame := received.(*pgproto3.CopyData).Data; frame[0] == pglogrepl.XLogDataByteID {
			data, err := pglogrepl.ParseXLogData(frame[1:])
			b.must(err)
			m, err := parser.Parse(uint64(data.WALStart), data.WALData)
			b.must(err)
			tr.add(m, parser)
		}
	}
	return tr
}

func (b *backlog) open(confirmed *atomic.Uint64) *pg.Stream {
	stream, err := pg.StartStream(b.t.Context(), b.connect(), pg.StreamOptions{
		Slot: "slot", Publication: `p'"`, PluginOptions: []pg.PluginOption{{Name: "messages", Value: "true"}},
		Confirmed: confirmed, Logger: slog.New(slog.NewTextHandler(b, nil)),
	})
	b.must(err)
	return stream
}

// mustEqual reads the log through a Stream, and compares it with a WAL sender's. each sees every message.
func (b *backlog) mustEqual(want transcript, each func(*pg.Message, *atomic.Uint64)) {
	var got transcript
	var confirmed atomic.Uint64
	before := b.source.Value("SELECT confirmed_flush_lsn - '0/0' FROM pg_replication_slots WHERE slot_name = 'slot'")
	stream := b.open(&confirmed)
	for deadline := time.Now().Add(rig.Patience); !got.ended || (b.said(throughSQL) && !b.said(backOnWAL) && !b.said(leftToWAL)); {
		m, err := stream.Next(b.t.Context())
		b.must(err)
		if !got.ended {
			got.add(m, &stream.Parser)
		}
		if each != nil {
			each(m, &confirmed)
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%d of %d messages have come", len(got.lines), len(want.lines))
		}
	}
	stream.Close()
	for i := range want.lines {
		if got.lines[i] != want.lines[i] {
			b.t.Fatalf("message %d is\n%.600s\nand not\n%.600s", i, got.lines[i], want.lines[i])
		}
	}
	awaitTrue(b.t, b.source, "SELECT NOT bool_or(temporary) FROM pg_replication_slots")
	awaitTrue(b.t, b.source, fmt.Sprintf("SELECT confirmed_flush_lsn - '0/0' = greatest(%s, %d) FROM pg_replication_slots WHERE slot_name = 'slot'", before, confirmed.Load()))
}

func (b *backlog) mustEqualThroughSQL() {
	b.mustEqual(b.sent(), nil)
	b.mustHaveSaid(throughSQL, backOnWAL)
}

func confirmAll(m *pg.Message, confirmed *atomic.Uint64) {
	confirmed.Store(max(confirmed.Load(), uint64(m.Reached)))
}

func TestBacklogOfAFrozenReaderLetsGoOfTheSource(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation), "", backlogTables, "SELECT pg_create_logical_replication_slot('slot', 'pgoutput')")
	for range 40 { // A chunk is then more than the sockets' buffers take.
		source.Exec("INSERT INTO t (doc) SELECT repeat('x', 500) FROM generate_series(1, 2000)")
	}
	source.Exec("SELECT pg_logical_emit_message(true, '" + lastMessage + "', '')")
	time.Sleep(time.Second)
	b := &backlog{t: t, source: source}
	want := b.sent()

	address, err := url.Parse(source.URL)
	b.must(err)
	traps, observer, outcome := new(fault.Traps), source.Session(), make(chan error, 1)
	observer.Exec("SELECT")
	address.Host = fault.Postgres(t, traps, address.Host).Address
	b.source.URL = address.String()
	traps.Arm(fault.Trap{Point: fault.FetchBacklog, Moment: fault.After, Spring: func([]byte) fault.Outcome {
		outcome <- observer.Try(`SET statement_timeout = '2min';
	DO $$BEGIN WHILE EXISTS (SELECT FROM pg_replication_slots WHERE temporary) LOOP PERFORM pg_sleep(0.1); END LOOP; END$$`)
		return fault.Outcome{}
	}})
	b.mustEqual(want, nil)
	b.must(<-outcome)
	b.mustHaveSaid(leftToWAL)
}

func TestBacklogGivesTheMessagesOfAWALSender(t *testing.T) {
	setups.OnNone(t)
	b := newBacklog(t, rig.SharedServer(t).Installation, "max_replication_slots=3", "max_wal_senders=3", "synchronous_commit=local")
	want := b.sent()
	for _, c := range []struct {
		name, do, undo string
		says           []string
	}{
		{"through SQL", "", "", []string{throughSQL, backOnWAL}},
		{
			"under the role's limit on temporary files",
			"ALTER ROLE reader SET temp_file_limit = 1024; ALTER ROLE reader SET work_mem = 1024", "ALTER ROLE reader RESET ALL",
			[]string{leftToWAL, "temp_file_limit"},
		},
		{
			"with one free slot",
			"SELECT pg_create_physical_replication_slot('taken')", "SELECT pg_drop_replication_slot('taken')",
			[]string{leftToWAL, "no free replication slot"},
		},

		{
			"without the privilege",
			"REVOKE ALL ON FUNCTION pg_copy_logical_replication_slot(name, name, boolean) FROM PUBLIC",
			"GRANT ALL ON FUNCTION pg_copy_logical_replication_slot(name, name, boolean) TO PUBLIC",
			[]string{leftToWAL, "permission denied"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := &backlog{t: t, source: b.source}
			b.source.Exec(c.do)
			defer b.source.Exec(c.undo)
			b.mustEqual(want, nil)
			b.mustHaveSaid(c.says...)
		})
	}

	t.Run("with one free WAL sender", func(t *testing.T) {
		b := &backlog{t: t, source: b.source}
		defer awaitTrue(t, b.source, "SELECT count(*) = 0 FROM pg_stat_replication")
		defer b.connect().Close(t.Context())
		b.mustEqual(want, nil)
		b.mustHaveSaid(leftToWAL, "no free WAL sender")
	})

	t.Run("beside CREATE INDEX CONCURRENTLY", func(t *testing.T) {
		b := &backlog{t: t, source: b.source}
		// The lock stalls the SQL function, but not the WAL sender, which has described the table.
		locker, indexer, indexed := b.source.Session(), b.source.Session(), make(chan error, 1)
		var once sync.Once
		b.mustEqual(want, func(m *pg.Message, _ *atomic.Uint64) {
			if m.Kind != pg.Changed {
				return
			}
			once.Do(func() {
				locker.Exec("BEGIN; LOCK pg_enum")
				go func() {
					err := indexer.Try(`DO $$BEGIN WHILE NOT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%COPY (%')
						LOOP PERFORM pg_sleep(0.02), pg_stat_clear_snapshot(); END LOOP; END$$`)
					if err == nil {
						err = indexer.Try("CREATE INDEX CONCURRENTLY ON other (n)")
					}
					_ = locker.Try("ROLLBACK")
					indexed <- err
				}()
			})
		})
		b.must(<-indexed)
		b.mustHaveSaid(leftToWAL, "CREATE INDEX CONCURRENTLY")
	})

	t.Run("after the WAL sender has been terminated", func(t *testing.T) {
		b := &backlog{t: t, source: b.source}
		stream := b.open(new(atomic.Uint64))
		defer stream.Close()
		for !b.said(throughSQL) {
			_, err := stream.Next(t.Context())
			b.must(err)
		}
		awaitTrue(t, b.source, "SELECT count(pg_terminate_backend(active_pid)) = 0 FROM pg_replication_slots WHERE slot_name = 'slot'")
		for range 2 * len(want.lines) {
			if m, err := stream.Next(t.Context()); err != nil {
				return
			} else if string(m.Prefix) == lastMessage {
				break
			}
		}
		t.Error("the stream has gone on without its slot")
	})

	t.Run("with confirmations that need a reconnect", func(t *testing.T) {
		b := &backlog{t: t, source: b.source}
		nameStandbys(t, b.source, "*")
		b.mustEqual(want, confirmAll)
		b.mustHaveSaid(throughSQL, backOnWAL)
	})
}
