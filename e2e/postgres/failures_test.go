package postgres

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// A stallingBroker answers no write while it is frozen or deaf.
type stallingBroker struct {
	address string
	// A frozen one stores the writes after thaw, and a deaf one never.
	frozen, deaf atomic.Bool
	thaw         func()
	stalled      atomic.Bool
}

func newStallingBroker(t *testing.T) *stallingBroker {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1), kfake.AllowAutoTopicCreation())
	if err != nil {
		t.Fatal(err)
	}
	thawed := make(chan struct{})
	b := &stallingBroker{address: cluster.ListenAddrs()[0]}
	b.thaw = sync.OnceFunc(func() {
		b.frozen.Store(false) // SleepControl races when a connection sleeps twice in a row.
		close(thawed)
	})
	t.Cleanup(cluster.Close)
	t.Cleanup(b.thaw)
	cluster.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		deaf, frozen := b.deaf.Load(), b.frozen.Load()
		if deaf || frozen {
			b.stalled.Store(true)
		}
		if frozen {
			cluster.SleepControl(func() { <-thawed })
		}
		return nil, nil, deaf
	})
	return b
}

func (b *stallingBroker) awaitStall(t *testing.T) {
	t.Helper()
	rig.Eventually(t, func() error {
		if !b.stalled.Load() {
			return fmt.Errorf("nothing was written to %s", b.address)
		}
		return nil
	})
}

func awaitTrue(t *testing.T, source *rig.Source, condition string) {
	t.Helper()
	rig.Eventually(t, func() error {
		if source.Value("SELECT coalesce(("+condition+"), false)") != "t" {
			return fmt.Errorf("it is not so: %s", condition)
		}
		return nil
	})
}

const ownSender = " FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid JOIN pg_stat_activity USING (pid) WHERE database = current_database()"

// awaitReplies waits until the server has had replies from its reader for so much longer.
func awaitReplies(t *testing.T, source *rig.Source, interval string) {
	t.Helper()
	awaitTrue(t, source, fmt.Sprintf("SELECT reply_time > '%s'", source.Value("SELECT now() + '"+interval+"'"))+ownSender)
}

// A follower is a connector or a mirror of a table t(id, v).
type follower struct {
	start      func() *rig.Process
	awaitEqual func()
}

func connectorAt(t *testing.T, source *rig.Source, broker string, properties ...string) *rig.Tailrace {
	return rig.NewCapture(t, source, broker, rig.UniqueName(), slices.Concat(fixture.PlainJSON, fixture.InOrder, properties)...).Tailrace()
}

// onBothFollowers gives a scenario the way to make each in turn.
func onBothFollowers(t *testing.T, scenario func(t *testing.T, follow func(source *rig.Source, broker string) follower)) {
	setups.OnNone(t)
	t.Run("connector", func(t *testing.T) {
		t.Parallel()
		scenario(t, func(source *rig.Source, broker string) follower {
			c := connectorAt(t, source, broker)
			return follower{c.Launch, func() { rig.Eventually(t, func() error { return c.Converged("t", "id", "v") }) }}
		})
	})
	t.Run("mirror", func(t *testing.T) {
		t.Parallel()
		scenario(t, func(source *rig.Source, broker string) follower {
			m := setups.Direct.Mirror(t, source)
			m.Broker, m.Stage = broker, rig.Folder(t)
			return follower{func() *rig.Process { return m.Start() }, m.AwaitEqual}
		})
	})
}

func (f follower) streaming() *rig.Process {
	process := f.start()
	process.AwaitOutput("msg=streaming")
	f.awaitEqual()
	return process
}

func TestSlotStaysBehindACommitThatTheSinkHasNotTaken(t *testing.T) {
	onBothFollowers(t, func(t *testing.T, follow func(*rig.Source, string) follower) {
		source, broker := rig.NewSource(t, fixture.OneTable), newStallingBroker(t)
		f := follow(source, broker.address)
		process := f.streaming()
		broker.deaf.Store(true)
		source.Exec("INSERT INTO t VALUES (3, 'three')")
		committed := source.Value("SELECT pg_current_wal_flush_lsn()")
		broker.awaitStall(t)
		awaitReplies(t, source, "1 s")
		process.Kill()
		if source.Value("SELECT confirmed_flush_lsn < '"+committed+"' FROM pg_replication_slots WHERE database = current_database()") != "t" {
			t.Error("the slot has passed the commit")
		}
		broker.deaf.Store(false)
		f.start()
		f.awaitEqual()
	})
}

// pastEveryBuffer is more than a producer and the sockets hold.
const pastEveryBuffer = "INSERT INTO t SELECT n, repeat(md5(n::text), 3000) FROM generate_series(10, 510) n"

func TestSenderOutlastsItsTimeoutWhileTheSinkIsFrozen(t *testing.T) {
	onBothFollowers(t, func(t *testing.T, follow func(*rig.Source, string) follower) {
		source, broker := rig.NewSource(t, fixture.OneTable), newStallingBroker(t)
		source.Exec("ALTER DATABASE " + source.Name + " SET wal_sender_timeout = '5s'")
		f := follow(source, broker.address)
		f.streaming()
		sender := source.Value("SELECT pid" + ownSender)
		broker.frozen.Store(true)
		source.Exec(pastEveryBuffer)
		awaitTrue(t, source, "SELECT wait_event = 'WalSenderWriteData'"+ownSender)
		broker.awaitStall(t)
		awaitReplies(t, source, "7 s")
		broker.thaw()
		source.Exec("DELETE FROM t WHERE id > 20")
		f.awaitEqual()
		if now := source.Value("SELECT max(pid)" + ownSender); now != sender {
			t.Errorf("the sender was %s, and is %s", sender, now)
		}
	})
}

func TestPostgresShutsDownWhileItIsFollowed(t *testing.T) {
	onBothFollowers(t, func(t *testing.T, follow func(*rig.Source, string) follower) {
		server := rig.OwnServer(t, rig.SharedServer(t).Installation)
		source, broker := rig.NewSourceOn(t, server, "", fixture.OneTable), newStallingBroker(t)
		shutDown := func() {
			t.Helper()
			source.Disconnect()
			err := server.Restart(t.Context(), func(data string) error {
				if _, err := os.Stat(filepath.Join(data, "postmaster.pid")); err == nil {
					return fmt.Errorf("the server in %s did not shut down, and was killed", data)
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		f := follow(source, broker.address)
		f.streaming()
		source.Exec("INSERT INTO t VALUES (3, 'three')", "CREATE DATABASE elsewhere")
		shutDown()
		source.Exec("DELETE FROM t WHERE id = 1")
		f.awaitEqual()

		broker.frozen.Store(true)
		source.Exec(pastEveryBuffer)
		broker.awaitStall(t)
		shutDown()
		broker.thaw()
		source.Exec("DELETE FROM t WHERE id > 20")
		f.awaitEqual()
	})
}

func TestSlotThatTheServerGaveUpStopsWithTheWayOut(t *testing.T) {
	setups.OnNone(t)
	server := rig.OwnServer(t, rig.SharedServer(t).Installation, "max_slot_wal_keep_size=16MB")
	source := rig.NewSourceOn(t, server, "", fixture.OneTable)
	m, c := setups.Direct.Mirror(t, source), connectorAt(t, source, rig.InProcessKafka(t))
	m.Sync()
	c.Start().Stop()
	for range 4 {
		source.Exec("UPDATE t SET v = v || '+'", "SELECT pg_switch_wal()", "CHECKPOINT")
	}
	m.Once().MustFail(t, "max_slot_wal_keep_size", "--recopy")
	c.Launch().Wait().MustFail(t, "max_slot_wal_keep_size", "snapshot.mode=when_needed")

	m.Sync("--recopy")
	c.Set("snapshot.mode=when_needed")
	fixture.MustConverge(t, c.Start(), "t", "id", "v")
}

func TestSnapshotThatWasNotAcknowledgedIsSentAgain(t *testing.T) {
	setups.OnNone(t)
	source, broker := rig.NewSource(t, fixture.OneTable), newStallingBroker(t)
	c := connectorAt(t, source, broker.address)
	broker.deaf.Store(true)
	c.Launch().AwaitOutput("table=public.t rows=")
	broker.awaitStall(t)
	c.Kill()
	broker.deaf.Store(false)
	fixture.MustConverge(t, c.Start(), "t", "id", "v")
}

func TestStreamFollowsASnapshotWhoseSenderWasEnded(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.ManyChunks)
	m, c := setups.Direct.Mirror(t, source), connectorAt(t, source, rig.InProcessKafka(t), "tailrace.snapshot.max.rows.per.second=1000")
	for id, start := range []func() *rig.Process{c.Launch, func() *rig.Process { return m.Start("--copy-rate", "1000") }} {
		start().AwaitOutput("table=public.a rows=")
		source.Exec(fmt.Sprintf("UPDATE t SET v = v + 1 WHERE id IN (1, 2000); DELETE FROM t WHERE id IN (2 + %d, 1990 + %[1]d)", id),
			"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'walsender' AND datname = current_database()")
	}
	source.Exec("INSERT INTO t VALUES (0, 0)")
	m.AwaitEqual()
	fixture.MustConverge(t, c, "t", "id", "v")
}

func TestSavepointIsRolledBackInATransactionThatSpills(t *testing.T) {
	onBothFollowers(t, func(t *testing.T, follow func(*rig.Source, string) follower) {
		source := rig.NewSource(t, fixture.OneTable)
		source.Exec("ALTER DATABASE " + source.Name + " SET logical_decoding_work_mem = '64kB'")
		f := follow(source, rig.InProcessKafka(t))
		f.streaming()
		source.Exec(`BEGIN; INSERT INTO t SELECT generate_series(10, 1000), 'kept';
			SAVEPOINT s; INSERT INTO t SELECT generate_series(2000, 4000), 'undone'; DELETE FROM t WHERE id < 500; ROLLBACK TO s;
			INSERT INTO t VALUES (2000, 'kept'); COMMIT`)
		f.awaitEqual()
		awaitTrue(t, source, "SELECT spill_txns > 0 FROM pg_stat_replication_slots JOIN pg_replication_slots USING (slot_name) WHERE database = current_database()")
	})
}

func TestRecordThatIsTooLargeIsSkippedOnlyOnRequest(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable)
	c := connectorAt(t, source, rig.InProcessKafka(t)).Start()
	source.Exec("INSERT INTO t VALUES (3, repeat('x', 2000000)), (4, 'small')")
	cause := regexp.MustCompile(`table public\.t, key id=3 makes a record of 2000\d{3} bytes.*max\.message\.bytes`)
	mustStop := func(result rig.Result) {
		t.Helper()
		result.MustFail(t)
		if !cause.MatchString(result.Stderr) {
			t.Errorf("the row is not named: %s", result.Stderr)
		}
	}
	mustStop(c.Wait())
	mustStop(c.Launch().Wait())
	c.MustHave("t", "id", "r 1", "r 2")

	c.Set("errors.tolerance=all")
	c.Start().CatchUp()
	c.MustHave("t", "id", "r 1", "r 2", "c 4")
	if output := c.AwaitOutput("a record is skipped"); !cause.MatchString(output) {
		t.Errorf("the skipped row is not named: %s", output)
	}
}

func TestUnchangedValueOfEveryLargeTypeSurvives(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, `CREATE DOMAIN prose AS text; CREATE TYPE pair AS (a text, b int);
		CREATE TABLE t (id int PRIMARY KEY, n int, j json, jb jsonb, free numeric, wide numeric(1000), ia int[], ta text[], bits varbit, c char(9000),
		  p pair, d prose, line path, r numrange);
		DO $$ DECLARE c name; BEGIN
		  FOR c IN SELECT attname FROM pg_attribute WHERE attrelid = 't'::regclass AND attlen = -1 LOOP
		    EXECUTE format('ALTER TABLE t ALTER %I SET STORAGE EXTERNAL', c);
		  END LOOP;
		END $$;
		CREATE TABLE whole (LIKE t INCLUDING ALL); ALTER TABLE whole REPLICA IDENTITY FULL`)
	insert := func(id int) {
		source.Exec(fmt.Sprintf(`INSERT INTO t SELECT %d, 0, to_json(x), to_jsonb(x), x::numeric, left(x, 1000)::numeric, array_fill(1, '{3000}'), ARRAY[x],
			repeat(x, 8)::varbit, x, (x, 1)::pair, x, ('[' || repeat('(1,2),', 600) || '(3,4)]')::path, numrange(0, x::numeric) FROM repeat('1', 9000) x;
			INSERT INTO whole SELECT * FROM t WHERE id = %[1]d`, id))
	}
	insert(1)
	m := setups.Direct.Mirror(t, source)
	m.Broker, m.Stage = rig.InProcessKafka(t), rig.Folder(t)
	m.Sync("--unbounded-numeric", "text")
	insert(2) // in the batch of its update
	source.Exec("UPDATE t SET n = 1; UPDATE whole SET n = 1", "UPDATE t SET id = -id; UPDATE whole SET id = -id")
	m.Sync()
}

func TestBytesOfNoEncodingAreNeverAltered(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSourceOn(t, rig.SharedServer(t), "ENCODING SQL_ASCII TEMPLATE template0", fixture.OneTable)
	const insert, cause = `INSERT INTO t VALUES (3, E'caf\xE9')`, `invalid byte sequence for encoding "UTF8": 0xe9`
	m, c := setups.Direct.Mirror(t, source), connectorAt(t, source, rig.InProcessKafka(t))
	source.Exec(insert)
	m.Once().MustFail(t, "public.t is quarantined", cause)
	c.Launch().Wait().MustFail(t, cause)

	source.Exec("DELETE FROM t WHERE id = 3")
	m.Sync()
	c.Start()
	source.Exec(insert)
	m.Once().MustFail(t, cause)
	c.Wait().MustFail(t, cause)
	if events := c.Events("t"); slices.ContainsFunc(events, func(e rig.Event) bool { return string(e.After["id"]) == "3" }) {
		t.Errorf("the row was sent: %s", events)
	}
}

func TestOwnTypeWithAShapesNameIsNoShape(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TYPE public.box AS RANGE (subtype = int); CREATE TABLE t (id public.box PRIMARY KEY); INSERT INTO t VALUES ('[1,2)')")
	connectorAt(t, source, rig.InProcessKafka(t)).Start().MustHave("t", "id", "r [1,2)")
}

func TestAMirrorSitsOutTheRotationOfItsPassword(t *testing.T) {
	setups.OnNone(t)
	source, role, file := rig.NewSource(t, fixture.OneTable), rig.UniqueName(), filepath.Join(t.TempDir(), "pgpass")
	save := func(password string) {
		if err := os.WriteFile(file, []byte("*:*:*:*:"+password+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	source.Exec("CREATE ROLE " + role + " SUPERUSER LOGIN PASSWORD 'first-secret'")
	save("first-secret")
	m := setups.Direct.Mirror(t, source)
	m.SourceURL = source.URLAs(role, "") + "&passfile=" + file
	process := m.Start()
	m.AwaitEqual()
	source.Exec("ALTER ROLE "+role+" PASSWORD 'second-secret'", "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '"+role+"'", "DELETE FROM t WHERE id = 1")
	process.AwaitOutput("password authentication failed")
	save("second-secret")
	m.AwaitEqual()
	process.Stop()
	if strings.Contains(process.Wait().Stderr, "-secret") {
		t.Error("the log has a password")
	}
}
