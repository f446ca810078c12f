package connect

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func readIDs(c *rig.Tailrace, table string) (ids []string) {
	for _, e := range c.Events(table) {
		if e.Op == "r" {
			ids = append(ids, e.Row("id"))
		}
	}
	return ids
}

func TestParallelSnapshotKeepsTheTablesOrder(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, fixture.ManyChunks)
	c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "snapshot.max.threads=3")...).Start()
	events := c.Events("t")
	if got := readIDs(c, "t"); !slices.Equal(got, slices.Concat(source.Query("SELECT id FROM t")...)) || events[1999].Source.Snapshot != "last" {
		t.Errorf("%d rows, or out of order", len(got))
	}
}

func awaitStoredPage(t *testing.T, c *rig.Tailrace) {
	t.Helper()
	rig.Eventually(t, func() error {
		if offsets, _ := os.ReadFile(c.Worker["offset.storage.file.filename"]); !strings.Contains(string(offsets), `\"page\"`) {
			return fmt.Errorf("there is no page in %q", offsets)
		}
		return nil
	})
}

func TestCleanStopInASnapshotRepeatsNoRow(t *testing.T) {
	t.Parallel()
	c := fixture.ConnectorOn(t, rig.NewSource(t, fixture.ManyChunks), append(fixture.PlainJSON, "tailrace.snapshot.max.rows.per.second=200")...)
	c.Launch()
	awaitStoredPage(t, c)
	c.Stop()
	c.Set("tailrace.snapshot.max.rows.per.second")
	c.Launch().AwaitOutput("resuming the snapshot")
	c.AwaitOutput("table=public.t rows=")
	fixture.MustConverge(t, c, "t", "id", "v")
	if sent := len(readIDs(c, "t")); sent != 2000 {
		t.Errorf("the table's 2000 rows are %d records", sent)
	}
}

func TestBlockingSnapshotResumesAfterACrash(t *testing.T) {
	t.Parallel()
	crashed := func(t *testing.T) *rig.Tailrace {
		c := signalled(t, rig.NewSource(t, signalTable, fixture.ManyChunks), "tailrace.snapshot.max.rows.per.second=150").Start()
		c.Source.Exec(signal("execute-snapshot", blockingSnapshotOfAll))
		awaitStoredPage(t, c)
		c.Kill()
		c.Set("tailrace.snapshot.max.rows.per.second")
		return c
	}
	mustHaveRead := func(t *testing.T, c *rig.Tailrace, times int) {
		t.Helper()
		fixture.MustConverge(t, c, "t", "id", "v")
		if first := slices.DeleteFunc(readIDs(c, "t"), func(id string) bool { return id != "1" }); len(first) != times || len(readIDs(c, "a")) != times {
			t.Errorf("the first row was sent %d times and table a %d times, not %d", len(first), len(readIDs(c, "a")), times)
		}
	}
	t.Run("and leaves no progress to the next", func(t *testing.T) {
		t.Parallel()
		c := crashed(t)
		// Rows that are unread move to the pages that deleted ones leave.
		c.Source.Exec("DELETE FROM t WHERE id BETWEEN 10 AND 99", "VACUUM t", "UPDATE t SET id = -id, pad = repeat(md5(id::text), 15) WHERE id BETWEEN 1900 AND 1999")
		c.Start().AwaitOutput("type=COMPLETED")
		mustHaveRead(t, c, 1)
		c.Stop()
		c.Source.Exec(signal("execute-snapshot", blockingSnapshotOfAll))
		c.Start().AwaitOutput("type=COMPLETED")
		mustHaveRead(t, c, 2)
	})
	t.Run("unless an initial snapshot comes first", func(t *testing.T) {
		t.Parallel()
		c := crashed(t)
		c.Set("snapshot.mode=always")
		c.Start()
		rig.Eventually(t, func() error {
			if log := c.AwaitOutput("type=COMPLETED"); strings.Count(log, "type=COMPLETED") < 2 {
				return errors.New("the blocking snapshot has not ended")
			}
			return nil
		})
		mustHaveRead(t, c, 3)
	})
}

func TestSnapshotGoesOnAfterACrash(t *testing.T) {
	t.Parallel()
	for meanwhile, says := range map[string]string{"VACUUM t": "resuming the snapshot", "VACUUM FULL t": "was rewritten since"} {
		t.Run(meanwhile, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, fixture.ManyChunks)
			c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "snapshot.max.threads=2", "tailrace.snapshot.max.rows.per.second=150")...)
			stop := fixture.KeepWriting(t, source, "UPDATE t SET v = v + 1 WHERE id = 1 + %d * 37 %% 2000")
			c.Launch()
			awaitStoredPage(t, c)
			c.Kill()
			stop()
			// Rows that are unread move to the pages that deleted ones leave.
			source.Exec("DELETE FROM t WHERE id BETWEEN 10 AND 99", meanwhile, "UPDATE t SET id = -id, pad = repeat(md5(id::text), 15) WHERE id BETWEEN 1900 AND 1999")
			c.Set("tailrace.snapshot.max.rows.per.second")
			c.Launch().AwaitOutput(says)
			c.AwaitOutput("table=public.t rows=")
			fixture.MustConverge(t, c, "t", "id", "v")

			ids := readIDs(c, "t")
			for _, row := range source.Query("SELECT id FROM t") {
				if !slices.Contains(ids, row[0]) {
					t.Fatalf("row %s was never sent whole", row[0])
				}
			}
			unwritten := source.Value("SELECT min(id) FROM t WHERE id > 0 AND v = 0")
			if times := len(slices.DeleteFunc(ids, func(id string) bool { return id != unwritten })); len(c.Events("a")) != 1 || (times == 1) != (meanwhile == "VACUUM t") {
				t.Errorf("row %s was sent %d times, and table a %d", unwritten, times, len(c.Events("a")))
			}
		})
	}
}
