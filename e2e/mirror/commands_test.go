package mirror

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestSQLWithTheFileOpenAndClosed(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable, `INSERT INTO t VALUES (3, NULL), (4, ''), (5, E'a,"b"\n')`)
	m := setups.Direct.Mirror(t, source)
	// The path is too long for a socket's address, and looks like a glob.
	m.Target = "duckdb://" + filepath.Join(t.TempDir(), strings.Repeat("deep ", 30), "[a]*'s", "public.duckdb")
	const query = "SELECT id, v, id = 1 AS first, 1.10 AS d FROM public.public.t ORDER BY id; -- all"

	check := func() {
		t.Helper()
		for format, want := range map[string]string{
			"csv": "id,v,first,d\n1,one,true,1.10\n2,two,false,1.10\n3,,false,1.10\n4,\"\",false,1.10\n5,\"a,\"\"b\"\"\n\",false,1.10\n",
			"json": `[
{"id":1,"v":"one","first":true,"d":1.10},
{"id":2,"v":"two","first":false,"d":1.10},
{"id":3,"v":null,"first":false,"d":1.10},
{"id":4,"v":"","first":false,"d":1.10},
{"id":5,"v":"a,\"b\"\n","first":false,"d":1.10}
]
`,
			"table": `id  v            first     d
--  -----------  -----  ----
 1  one          true   1.10
 2  two          false  1.10
 3  NULL         false  1.10
 4               false  1.10
 5  "a,\"b\"\n"  false  1.10
(5 rows)
`,
		} {
			if got := rig.Run(t, "sql", "--target", m.Target, "--format", format, query).MustSucceed(t).Stdout; got != want {
				t.Errorf("%s:\n got %s\nwant %s", format, got, want)
			}
		}
		for _, write := range []string{"DELETE FROM public.public.t", "SELECT 1; DROP TABLE public.public.t"} {
			rig.Run(t, "sql", "--target", m.Target, write).MustFail(t, "only reads")
		}
	}
	process := m.Start()
	rig.Eventually(t, func() error { _, err := m.Query(query); return err })
	check()
	process.Kill()
	check()
}

func TestSQLDoesNotCreateAMissingFile(t *testing.T) {
	setups.OnNone(t)
	path := filepath.Join(t.TempDir(), "typo.duckdb")
	rig.Run(t, "sql", "--target", "duckdb://"+path, "SELECT 1").MustFail(t, "does not exist")
	if _, err := os.Stat(path); err == nil {
		t.Error("the file was created")
	}
}

func TestPlanNeedsNoAccountAndChangesNothing(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable)
	plan := rig.Run(t, "snowflake", "plan", "--source", source.URL, "--stage", "s3://lake/cdc", "--database", "analytics", "--name", "shop").MustSucceed(t).Stdout
	for _, want := range []string{
		"CREATE FILE FORMAT", "URL = 's3://lake/cdc/shop/batches/'", "AUTO_INGEST = TRUE", "APPEND_ONLY = TRUE",
		"SCHEDULE = '60 SECONDS'", "WHEN SYSTEM$STREAM_HAS_DATA", `MERGE INTO "ANALYTICS"."PUBLIC"."T"`,
	} {
		if !strings.Contains(plan, want) {
			t.Errorf("the plan lacks %s", want)
		}
	}
	if len(source.Slots()) > 0 || source.Value("SELECT count(*) FROM pg_publication") != "0" {
		t.Error("the plan changed the source")
	}
}

func TestDemo(t *testing.T) {
	setups.OnNone(t)
	process := rig.Start(t, "demo", "--keep")
	output := process.AwaitOutput("SELECT * FROM public.devices")
	for _, want := range []string{
		"485 rows in Postgres, 485 in the mirror, 0 differ", `"op": "u"`, ".json.gz", "3, gauge-3b, NULL",
		"≠ 3, gauge-3, turbine", "id, name, location, firmware", "= 6, gauge-6, spillway, v2", "devices$changes",
	} {
		if !strings.Contains(output, want) {
			t.Errorf("the demo does not show %q:\n%s", want, output)
		}
	}
	target := regexp.MustCompile(`duckdb://(\S+)`).FindStringSubmatch(output)
	if got := rig.Run(t, "sql", "--target", target[0], "--format", "csv", "SELECT location FROM public.devices WHERE id = 6").Stdout; got != "location\nspillway\n" {
		t.Errorf("the mirror that the demo keeps answers %q", got)
	}
	process.Stop()
	if _, err := os.Stat(filepath.Dir(target[1])); err == nil {
		t.Error("the demo left its folder")
	}
}
