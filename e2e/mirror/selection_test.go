package mirror

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestExcludedColumnReachesNoFileOrTopic(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, pin text DEFAULT '"+secret+"', n int); ALTER TABLE t REPLICA IDENTITY FULL",
		"CREATE TABLE skipped AS SELECT '"+secret+"' AS v; INSERT INTO t (id) VALUES (1)",
		`CREATE TABLE p (LIKE t INCLUDING ALL) PARTITION BY LIST (id); CREATE TABLE leaf (n int, id int PRIMARY KEY, pin text);
		ALTER TABLE p ATTACH PARTITION leaf DEFAULT; INSERT INTO p (id) VALUES (7)`)
	m := setups.ThroughKafka.Mirror(t, source)
	m.Stage = rig.Folder(t)
	for _, change := range []string{
		"", "INSERT INTO t (id) VALUES (2); UPDATE t SET n = 1",
		"ALTER TABLE t RENAME pin TO code; ALTER TABLE t RENAME TO u; UPDATE u SET n = 2",
		"ALTER TABLE u ALTER n TYPE bigint; ALTER TABLE u RENAME code TO brief; UPDATE u SET n = 3; ALTER TABLE u RENAME brief TO code",
		"UPDATE u SET n = 4; CREATE TABLE child (PRIMARY KEY (id)) INHERITS (u); INSERT INTO child (id) VALUES (8); ALTER TABLE child NO INHERIT u",
		"ALTER TABLE p DETACH PARTITION leaf; ALTER TABLE leaf RENAME pin TO code; DROP TABLE p", "ALTER TABLE u DROP code",
	} {
		source.Exec(change)
		m.Once("--exclude-columns", "public.t.pin,p.pin", "--exclude-tables", "skipped").MustSucceed(t)
	}
	m.MustHold("SELECT * FROM public.u ORDER BY id", "1 4", "2 4")
	m.MustHold("SELECT * FROM public.leaf", "<NULL> 7")
	m.MustHold("SELECT * FROM public.child", "8 <NULL>")

	if text := deliveredText(t, m); strings.Contains(text, secret) || !strings.Contains(text, `"n":3`) || !strings.Contains(text, `["1",null,"4"]`) {
		t.Error(text)
	}
}

// deliveredText returns all that a mirror has written to its stage, which is a folder, and to its topics.
func deliveredText(t *testing.T, m *rig.Mirror) string {
	t.Helper()
	var seen bytes.Buffer
	if m.Broker != "" {
		for _, record := range rig.ReadTopics(t, m.Broker, rig.Topics(t, m.Broker, m.Source.Name)...) {
			seen.Write(record.Key)
			seen.Write(record.Value)
			for _, header := range record.Headers {
				seen.Write(header.Value)
			}
		}
	}
	err := filepath.WalkDir(strings.TrimPrefix(m.Stage, "file://"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if unzipped, notGzip := gzip.NewReader(bytes.NewReader(content)); notGzip == nil {
			content, err = io.ReadAll(unzipped)
		}
		seen.Write(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return seen.String()
}

func TestNamedTableIsFollowedThroughARenameAndASwap(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE other (id int PRIMARY KEY)")
		m := setup.Mirror(t, source)
		sync := func(change, tables string, compared ...string) {
			t.Helper()
			source.Exec(change)
			m.Once("--tables", tables).MustSucceed(t)
			if err := m.Compare(compared...); err != nil {
				t.Fatal(err)
			}
		}
		sync("", "t", "public.t")
		sync("CREATE TABLE fresh (k text PRIMARY KEY); INSERT INTO fresh VALUES ('k'); ALTER TABLE t RENAME TO old; ALTER TABLE fresh RENAME TO t", "t", "public.t")
		m.MustHold(statuses(m)+", status", "public.t following", "public.t retired")
		m.MustHold("SELECT id FROM "+retiredName(t, m, "public.t", "")+" ORDER BY id", "1", "2")
		m.MustHold("SELECT reason FROM "+m.Own("tables")+" WHERE status = 'retired'", "another table has taken its name in the source")
		sync("ALTER TABLE t RENAME TO u; INSERT INTO u VALUES ('l')", "t", "public.u")
		sync("INSERT INTO u VALUES ('m'); INSERT INTO other VALUES (1)", "t,other", "public.u", "public.other")
		sync("INSERT INTO u VALUES ('n')", "other", "public.other")
		m.MustHold(statuses(m), "public.other following", "public.t retired", "public.u left")
		sync("", "other,u", "public.u", "public.other")
		sync("", "other", "public.other")
		sync("ALTER TABLE u RENAME TO retired; ALTER TABLE other RENAME TO u", "u", "public.u")
	})
}

func TestOnceTakesUpANewSelectionOnAQuietServer(t *testing.T) {
	setups.OnNone(t)
	server := rig.OwnServer(t, rig.SharedServer(t).Installation, "autovacuum=off")
	source := rig.NewSourceOn(t, server, "", fixture.OneTable, "CREATE TABLE other (id int PRIMARY KEY); INSERT INTO other VALUES (1)")
	m := setups.Direct.Mirror(t, source)
	running := m.Start("--tables", "t")
	running.AwaitOutput("can be queried")
	source.Exec("SELECT pg_logical_emit_message(true, 'flush', '')")
	source.AwaitConfirmed() // so that the next run starts at the very end of the log
	running.Stop()
	m.Sync("--tables", "t,other")
}
