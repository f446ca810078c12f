package connect

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

const signalTable = "CREATE TABLE signals (id text PRIMARY KEY, type text, data text)"

func signalled(t *testing.T, source *rig.Source, properties ...string) *rig.Tailrace {
	return fixture.ConnectorOn(t, source, append([]string{
		"signal.data.collection=public.signals", "snapshot.mode=no_data", "notification.enabled.channels=log",
		"value.converter=Json", "value.converter.schemas.enable=false",
	}, properties...)...)
}

func signal(kind, data string) string {
	return fmt.Sprintf("INSERT INTO signals VALUES (gen_random_uuid(), '%s', '%s')", kind, data)
}

const (
	snapshotOfT           = `{"data-collections": ["public.t"]}`
	blockingSnapshotOfAll = `{"data-collections": ["public.[at]"], "type": "blocking"}`
)

func TestIncrementalSnapshotUnderWritesAndKills(t *testing.T) {
	t.Parallel()
	for _, readOnly := range []string{"false", "true"} {
		t.Run("read.only="+readOnly, func(t *testing.T) {
			t.Parallel()
			const rows = 3000
			source := rig.NewSource(t, signalTable, fmt.Sprintf("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, %d), 0", rows))
			c := signalled(t, source, "incremental.snapshot.chunk.size=20", "read.only="+readOnly).Start()
			source.Exec(signal("execute-snapshot", snapshotOfT))
			for round := range 4 {
				c.AwaitOutput("IN_PROGRESS")
				for range 30 {
					source.Exec(fmt.Sprintf("UPDATE t SET v = v + 1 WHERE id %% 17 = %d; DELETE FROM t WHERE id = %d", rand.N(8), rand.N(rows)))
				}
				if round == 3 || strings.Contains(c.AwaitOutput(""), "type=COMPLETED") {
					break
				}
				c.Kill()
				c.Start()
			}
			rig.Eventually(t, func() error { return c.Converged("t", "id", "v") })
			if reads := slices.DeleteFunc(c.Events("t"), func(e rig.Event) bool { return e.Op != "r" }); len(reads) > rows*3/2 {
				t.Errorf("%d rows were read, so the snapshot did not resume", len(reads))
			}
			if wrote := source.Value("SELECT count(*) > 1 FROM signals") == "t"; wrote == (readOnly == "true") {
				t.Errorf("watermarks written: %t", wrote)
			}
		})
	}
}

// A commit that waits for a standby is streamed before any query can see it.
func TestNoReadUndoesAChangeThatItCouldNotSee(t *testing.T) {
	t.Parallel()
	server := rig.OwnServer(t, rig.SharedServer(t).Installation, "synchronous_standby_names=nobody", "synchronous_commit=local")
	source := rig.NewSourceOn(t, server, "", signalTable, fixture.OneTable, "CREATE TABLE large (id int PRIMARY KEY, v text, n int); ALTER TABLE large ALTER v SET STORAGE EXTERNAL")
	c := signalled(t, source, "post.processors=r", "r.type=io.debezium.processors.reselect.ReselectColumnsPostProcessor").Start()

	whileHidden := func(sql string, meanwhile func()) {
		conn, err := pgx.Connect(t.Context(), source.URL+"&synchronous_commit=on")
		if err != nil {
			t.Fatal(err)
		}
		done := make(chan error)
		go func() { done <- errors.Join(conn.PgConn().Exec(t.Context(), sql).Close(), conn.Close(t.Context())) }()
		rig.Eventually(t, func() error {
			if source.Value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'") == "0" {
				return errors.New("the commit is not waiting")
			}
			return nil
		})
		meanwhile()
		time.Sleep(time.Second) // for a read that does not wait to happen
		source.Exec("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
		if err := <-done; err != nil {
			t.Fatal(err)
		}
	}
	whileHidden("UPDATE t SET v = 'new' WHERE id = 1", func() { source.Exec(signal("execute-snapshot", snapshotOfT)) })
	c.AwaitOutput("type=COMPLETED")
	whileHidden("INSERT INTO large VALUES (1, repeat('x', 3000), 0); UPDATE large SET n = 1", func() {})
	fixture.MustConverge(t, c, "t", "id", "v")
	fixture.MustConverge(t, c, "large", "id", "v", "n")

	whileHidden("CREATE TABLE fresh (a int, b int, PRIMARY KEY (b, a)); INSERT INTO fresh VALUES (1, 2)", func() {})
	c.CatchUp()
	if key := string(c.Records(".public.fresh")[0].Key); !strings.Contains(key, `{"b":2,"a":1}`) {
		t.Errorf("the key was read from a catalog without the table: %s", key)
	}
}

func TestIncrementalSnapshotByAKeyWithTiesAndNulls(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, signalTable, `CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext; CREATE TABLE t (id int PRIMARY KEY, word ext.citext);
		INSERT INTO t SELECT n, (ARRAY['a', 'B', 'c', 'it''s', 'A', NULL])[1 + n % 6] FROM generate_series(1, 40) n`)
	c := signalled(t, source, "incremental.snapshot.chunk.size=3", "incremental.snapshot.watermarking.strategy=insert_delete").Start()
	source.Exec(signal("execute-snapshot", `{"data-collections": ["\"public\".\"t\""], "surrogate-key": "word"}`))
	c.AwaitOutput("type=COMPLETED")
	fixture.MustConverge(t, c, "t", "id", "word")
	if events, left := len(c.Events("t")), source.Value("SELECT count(*) FROM signals"); events != 40 || left != "1" {
		t.Errorf("%d events, and %s rows of signals", events, left)
	}
}

func TestIncrementalSnapshotPausesResumesAndStops(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, signalTable, fixture.OneTable)
	c := signalled(t, source).Start()
	both := signal("execute-snapshot", snapshotOfT) + ";" + signal("pause-snapshot", "")
	source.Exec(both)
	c.CatchUp()
	c.Stop()
	c.Start().CatchUp()
	c.MustHave("t", "id")

	source.Exec(signal("resume-snapshot", ""))
	c.AwaitOutput("type=COMPLETED")
	source.Exec(both, signal("stop-snapshot", `{"type": "incremental"}`), signal("resume-snapshot", ""))
	c.AwaitOutput("type=ABORTED")
	c.CatchUp()
	c.MustHave("t", "id", "r 1", "r 2")
}

func TestBadSignalsDoNotStopTheStream(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, signalTable, fixture.OneTable)
	c := signalled(t, source).Start()
	for data, complaint := range map[string]string{
		`{"data-collections": [`:           "unexpected end of JSON",
		`{}`:                               "no data-collections",
		`{"data-collections": "public.t"}`: "data-collections has a JSON string where an array belongs",
		`{"data-collections": ["t"], "type": "blocking"}`:                                                                                        "the snapshot reads nothing",
		`{"data-collections": ["public.nothing"]}`:                                                                                               "no such table is captured",
		`{"data-collections": ["public.t"], "additional-conditions": [{"data-collection": ".*", "filter": "nonsense"}]}`:                         `column \"nonsense\" does not exist`,
		`{"data-collections": ["public.t"], "type": "blocking", "additional-conditions": [{"data-collection": "public.t", "filter": "id > 1"}]}`: "the blocking snapshot is abandoned",
	} {
		source.Exec(signal("execute-snapshot", data))
		c.AwaitOutput(complaint)
	}
	source.Exec("INSERT INTO t VALUES (3)")
	c.CatchUp()
	c.MustHave("t", "id", "c 3")
}

const takeEverySlot = `SELECT pg_create_physical_replication_slot('taken_' || n) FROM generate_series(2, current_setting('max_replication_slots')::int) n`

func TestBlockingSnapshotWithoutAFreeSlotDoesNotStopTheStream(t *testing.T) {
	t.Parallel()
	source := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation), "", signalTable, fixture.OneTable)
	c := signalled(t, source).Start()
	source.Exec(takeEverySlot, signal("execute-snapshot", `{"data-collections": ["public.t"], "type": "blocking"}`), "INSERT INTO t VALUES (3)")
	c.AwaitOutput("no free replication slot")
	c.AwaitOutput("type=ABORTED")
	c.CatchUp()
	c.MustHave("t", "id", "c 3")
}

func TestHalfSentBlockingSnapshotWaitsForAFreeSlot(t *testing.T) {
	t.Parallel()
	source := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation), "", signalTable, fixture.ManyChunks)
	c := signalled(t, source, "tailrace.snapshot.max.rows.per.second=150").Start()
	source.Exec(signal("execute-snapshot", blockingSnapshotOfAll))
	awaitStoredPage(t, c)
	c.Kill()
	source.Exec(takeEverySlot, "INSERT INTO a VALUES (2)")
	c.Set("tailrace.snapshot.max.rows.per.second")
	c.Start().AwaitOutput("cannot resume yet")
	c.CatchUp()
	c.MustHave("a", "id", "r 1", "c 2")
	source.Exec("SELECT pg_drop_replication_slot('taken_2')")
	c.AwaitOutput("type=COMPLETED")
	fixture.MustConverge(t, c, "t", "id", "v")
}

func TestBlockingSnapshotSurvivesAKill(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, signalTable, fixture.OneTable)
	c := signalled(t, source).Start()
	source.Exec(signal("execute-snapshot", `{"data-collections": ["public.t"], "type": "blocking", "additional-conditions": [
		{"data-collection": "public.t", "filter": "SELECT t.* FROM t, pg_sleep(1)"}]}`))
	c.AwaitOutput("IN_PROGRESS")
	c.Kill()
	source.Exec("UPDATE t SET v = 'later' WHERE id = 1")
	c.Start().AwaitOutput("type=COMPLETED")
	fixture.MustConverge(t, c, "t", "id", "v")
}

func TestSignalsByFileAndByKafkaAreActedOnOnce(t *testing.T) {
	t.Parallel()
	const request = `{"id": "1", "type": "execute-snapshot", "data": ` + snapshotOfT + `}`
	file := filepath.Join(t.TempDir(), "signals.txt")
	c := signalled(t, rig.NewSource(t, fixture.OneTable), "signal.data.collection", "signal.enabled.channels=file,kafka", "signal.file="+file,
		"signal.poll.interval.ms=10", "signal.kafka.bootstrap.servers=PLAINTEXT://${broker}", "signal.kafka.groupId=${prefix}")
	for _, send := range []func(){
		func() { c.SendSignal(request) },
		func() { _ = os.WriteFile(file, []byte("\uFEFF"+request+"\r\n"), 0o600) },
	} {
		send()
		c.Start().AwaitOutput("type=COMPLETED")
		c.Stop()
	}
	c.Start()
	time.Sleep(time.Second) // for a repeat to arrive
	c.CatchUp()
	c.MustHave("t", "id", "r 1", "r 2", "r 1", "r 2")
}
