package connect

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// mustSendNoSecret fails the test if the word is in a key or a value of any table's topic.
func mustSendNoSecret(t *testing.T, c *rig.Tailrace) {
	t.Helper()
	for _, r := range c.Records(".") {
		if bytes.Contains(r.Key, []byte("secret")) || bytes.Contains(r.Value, []byte("secret")) {
			t.Fatalf("topic %s shows a hidden value: %s %.600s", r.Topic, r.Key, r.Value)
		}
	}
}

func TestConnectorHidesAColumnThroughRenames(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, signalTable, `CREATE TABLE t (id int PRIMARY KEY, gone int, ssn text, note text, card text, mail text, bio text);
		ALTER TABLE t DROP gone; INSERT INTO t VALUES (1, 'secret', 'n', 'secret', 'secret', 'a secret')`)
	c := signalled(t, source, "snapshot.mode=initial", "column.exclude.list=public.t.ssn", "column.mask.with.3.chars=public.t.card",
		"column.mask.hash.v2.MD5.with.salt.s=public.t.mail", "column.truncate.to.1.chars=public.t.bio").Start()
	const touch = "UPDATE t SET id = id"
	source.Exec("ALTER TABLE t RENAME ssn TO tax_id; ALTER TABLE t RENAME card TO c; ALTER TABLE t RENAME mail TO m; ALTER TABLE t RENAME bio TO b", touch)
	c.CatchUp()
	c.Stop()

	// The catalog never shows the connector the name in between, and then two columns trade names.
	source.Exec("ALTER TABLE t RENAME tax_id TO between_", touch, "ALTER TABLE t RENAME note TO tax_id; ALTER TABLE t RENAME between_ TO note", touch, "ALTER TABLE t RENAME TO u")
	c.Start()
	source.Exec("UPDATE u SET id = id", signal("execute-snapshot", `{"data-collections": ["public.u"]}`))
	c.AwaitOutput("type=COMPLETED")
	source.Exec(signal("execute-snapshot", `{"data-collections": ["public.u"], "type": "blocking"}`))
	c.AwaitOutput("table=public.u rows=1\n")
	c.CatchUp()
	c.Stop()
	source.Exec("SELECT pg_drop_replication_slot('" + c.Config["slot.name"] + "')")
	c.Set("snapshot.mode=when_needed")
	c.Start().CatchUp()
	mustSendNoSecret(t, c)
	masked := " *** " + source.Value("SELECT md5('ssecret')") + " a"
	c.MustHave("t", "note tax_id c m b", "r n    ", "u n "+masked, "u n "+masked, "u  n"+masked)
	c.MustHave("u", "tax_id c m b", "u n"+masked, "r n"+masked, "r n"+masked, "r n"+masked)

	// No mask fits the new type, and a key is never masked.
	source.Exec("ALTER TABLE u ALTER c TYPE jsonb USING to_jsonb(c), DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (note)", "UPDATE u SET id = 2")
	c.CatchUp()
	mustSendNoSecret(t, c)

	c.Stop()
	c.Set("tailrace.column.allow.list=public.u.note")
	c.Start()
	source.Exec("UPDATE u SET id = 3")
	c.CatchUp()
	if events := c.Events("u"); events[len(events)-1].Row("id", "note") != "3 secret" {
		t.Errorf("the allowed column is still hidden: %s", events[len(events)-1].After)
	}
}

func TestConnectorHidesAColumnThatCameAndWentWhileItWasStopped(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE dropped (id int PRIMARY KEY, pin text, v text)")
	c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "column.exclude.list=public.t.ssn,public.dropped.pin")...).Start()
	c.Stop()
	source.Exec("ALTER TABLE t ADD ssn text; INSERT INTO t VALUES (1, 'secret')", "ALTER TABLE t RENAME ssn TO tax_id; INSERT INTO t VALUES (2, 'secret')",
		"ALTER TABLE dropped RENAME pin TO code; INSERT INTO dropped VALUES (1, 'secret', 'v')", "DROP TABLE dropped",
		"CREATE TABLE dropped (id int PRIMARY KEY, code text, v text); INSERT INTO dropped VALUES (2, 'secret', 'w')")
	c.Start().CatchUp()
	mustSendNoSecret(t, c)
	c.MustHave("t", "id", "c 1", "c 2")
	c.MustHave("dropped", "id v", "c 1 v", "c 2 w")
}

func TestConnectorHidesCopiesOfAHiddenColumn(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, `CREATE TABLE customers (id int PRIMARY KEY, ssn text); INSERT INTO customers VALUES (1, 'secret');
		CREATE TABLE staff (id int PRIMARY KEY, ssn text) PARTITION BY LIST (id);
		CREATE TABLE visits (id int PRIMARY KEY, pin text) PARTITION BY LIST (id); CREATE TABLE visits_1 PARTITION OF visits FOR VALUES IN (1);
		INSERT INTO visits VALUES (1, 'secret')`)
	c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "column.exclude.list=public.customers.ssn,public.visits.pin", "include.unknown.datatypes=true", "binary.handling.mode=hex",
		"table.include.list=public.named,.*", "tailrace.column.allow.list=public.allowed.ssn")...).Start()
	source.Exec("CREATE TABLE backup AS SELECT * FROM customers",
		"CREATE TABLE audit (id int PRIMARY KEY, old customers[]); INSERT INTO audit SELECT 1, ARRAY[c] FROM customers c",
		"CREATE TABLE by_ssn (ssn text PRIMARY KEY, id int); INSERT INTO by_ssn VALUES ('secret', 1)",
		"CREATE SCHEMA repack; CREATE TABLE repack.log_1 (id int PRIMARY KEY, line text); INSERT INTO repack.log_1 VALUES (1, 'secret')",
		"CREATE TABLE staff_1 PARTITION OF staff FOR VALUES IN (1); INSERT INTO staff VALUES (1, 'open')",
		"CREATE TABLE named (id int PRIMARY KEY, ssn text); INSERT INTO named VALUES (1, 'open')",
		"CREATE TABLE allowed (id int PRIMARY KEY, ssn text); INSERT INTO allowed VALUES (1, 'open')")
	c.CatchUp()
	c.Stop()
	c.Start()
	source.Exec("INSERT INTO backup VALUES (2, 'secret')")
	c.CatchUp()
	mustSendNoSecret(t, c)
	c.MustHave("backup", "id", "c 1", "c 2")
	c.MustHave("audit", "id old", "c 1 ")
	c.MustHave("by_ssn", "id", "c 1")
	c.MustHave("visits_1", "id", "r 1")
	for _, table := range []string{"staff_1", "named", "allowed"} {
		c.MustHave(table, "id ssn", "c 1 open")
	}
}

func TestConnectorReadsNoHiddenValueUnderAnOldName(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, note text, ssn text)")
	c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "column.exclude.list=public.t.ssn",
		"post.processors=again", "post.processors.again.type=io.debezium.processors.reselect.ReselectColumnsPostProcessor")...).Start()
	c.Stop()
	source.Exec("INSERT INTO t VALUES (1, NULL, 'secret')", "ALTER TABLE t RENAME note TO remark; ALTER TABLE t RENAME ssn TO note")
	c.Start().CatchUp()
	mustSendNoSecret(t, c)
	c.MustHave("t", "id note", "c 1 null")
}

func TestConnectorStopsForAHiddenKey(t *testing.T) {
	t.Parallel()
	for name, properties := range map[string][]string{
		"excluded":   {"column.exclude.list=public.t.ssn"},
		"unlisted":   {"column.include.list=public.t.(id|note)"},
		"masked":     {"column.mask.with.3.chars=public.t.ssn"},
		"truncated":  {"column.truncate.to.1.chars=public.t.ssn"},
		"chosen key": {"column.exclude.list=public.t.ssn", "message.key.columns=public.t:ssn"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, "CREATE TABLE t (ssn text PRIMARY KEY, id int); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES ('secret', 1)")
			c := fixture.ConnectorOn(t, source, append(properties, fixture.PlainJSON...)...)
			c.Launch().AwaitOutput("add public.t.ssn to tailrace.column.allow.list")
			c.Wait().MustFail(t, "message.key.columns")

			if name != "excluded" {
				c.Set("message.key.columns=public.t:id")
				c.Start().MustHave("t", "id", "r 1")
				mustSendNoSecret(t, c)
				return
			}
			c.Set("tailrace.column.allow.list=public.t.ssn")
			if r := c.Start().Records(".public.t"); len(r) != 1 || !bytes.Contains(r[0].Key, []byte("secret")) || bytes.Contains(r[0].Value, []byte("secret")) {
				t.Errorf("want one record with the column in its key alone, and got %v", r)
			}
		})
	}
}

func TestConnectorLeavesOutWhatNoMaskFits(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, ssn bigint, doc jsonb, allowed int, n int); INSERT INTO t VALUES (1, 78051120, '"secret"', 7, 12345)`)
	c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "column.mask.with.3.chars=public.t.(ssn|allowed)", "column.mask.hash.v2.MD5.with.salt.s=public.t.doc",
		"column.truncate.to.2.chars=public.t.(id|n)", "tailrace.column.allow.list=public.t.allowed")...).Start()
	source.Exec("UPDATE t SET id = id", "CREATE TABLE backup AS TABLE t")
	c.CatchUp()
	c.MustHave("t", "id ssn doc allowed n", "r 1   7 12345", "u 1   7 12345")
	c.MustHave("backup", "id ssn doc allowed n", "c 1   7 12345")
}

func TestConnectorHidesRowsThatAnExistingTableHolds(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, `CREATE TABLE customers (id int PRIMARY KEY, ssn text); INSERT INTO customers VALUES (1, 'secret');
		CREATE TYPE span AS RANGE (subtype = customers, multirange_type_name = spans); CREATE TYPE pair AS (a int, b int);
		CREATE TABLE audit (id int PRIMARY KEY, old customers, one span, many spans, other pair);
		INSERT INTO audit SELECT 1, c, span(c, NULL), spans(span(c, NULL)), (1, 2)::pair FROM customers c`)
	c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "column.exclude.list=public.customers.ssn", "table.include.list=public.audit",
		"include.unknown.datatypes=true", "binary.handling.mode=hex")...).Start()
	source.Exec("UPDATE audit SET id = id")
	c.CatchUp()
	row := "1    " + source.Value("SELECT encode(other::text::bytea, 'hex') FROM audit")
	c.MustHave("audit", "id old one many other", "r "+row, "u "+row)
}

// The statements are those with which pgroll alters a column.
func TestConnectorHidesPgrollsCopyOfAColumn(t *testing.T) {
	t.Parallel()
	for _, property := range []string{"column.exclude.list=public.t.ssn", "column.include.list=public.t.(id|note)"} {
		t.Run(property, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, ssn text, note text); INSERT INTO t VALUES (1, 'secret', 'n')")
			c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, property)...).Start()
			source.Exec("ALTER TABLE t RENAME ssn TO tax_id", "ALTER TABLE t ADD _pgroll_new_tax_id text, ADD _pgroll_new_note text",
				"UPDATE t SET _pgroll_new_tax_id = tax_id, _pgroll_new_note = note")
			c.CatchUp()
			source.Exec("ALTER TABLE t DROP tax_id, DROP note; ALTER TABLE t RENAME _pgroll_new_tax_id TO tin; ALTER TABLE t RENAME _pgroll_new_note TO note", "UPDATE t SET id = id")
			c.CatchUp()
			mustSendNoSecret(t, c)
			c.MustHave("t", "id note", "r 1 n", "u 1 n", "u 1 n")
		})
	}
}

// The statements are those of pg-osc, which alters a copy of the table and then swaps the two.
func TestConnectorHidesAColumnThatIsRenamedInAShadowTable(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, ssn text, note text, tail text GENERATED ALWAYS AS (right(ssn, 4)) STORED); INSERT INTO t VALUES (1, 'secret', 'n')")
	c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "column.exclude.list=public.t.ssn")...).Start()
	swap := func(change, suffix string) {
		source.Exec(strings.ReplaceAll(`CREATE TABLE pgosc_st_t_X (LIKE t INCLUDING ALL); ALTER TABLE pgosc_st_t_X `+change+`; INSERT INTO pgosc_st_t_X VALUES (1, 'secret', 'n')`, "X", suffix),
			strings.ReplaceAll(`ALTER TABLE t RENAME TO pgosc_op_table_t_X; ALTER TABLE pgosc_st_t_X RENAME TO t`, "X", suffix), "UPDATE t SET id = id")
		c.CatchUp()
	}
	swap("RENAME ssn TO tax_id", "a1b2c3")
	swap("ADD n int DEFAULT 7", "d4e5f6")
	mustSendNoSecret(t, c)
	c.MustHave("t", "id note n", "r 1 n ", "u 1 n ", "u 1 n 7")
}

func TestConnectorComparesAShadowTableOnlyWithTheOneThatItReplaces(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, ssn text)")
	c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "column.exclude.list=public.t.ssn", "table.include.list=public.t")...).Start()
	for i, columns := range []string{"", ", note text DEFAULT 'n'"} {
		source.Exec(fmt.Sprintf("ALTER TABLE t RENAME TO old_%d; CREATE TABLE t (id int PRIMARY KEY%s); INSERT INTO t VALUES (%[1]d)", i, columns))
		c.CatchUp()
	}
	c.MustHave("t", "id note", "c 0 ", "c 1 n")
}

func TestOffsetsAreNotResetWhileOnlyTheyHideAColumn(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, ssn text, card text) PARTITION BY LIST (id); CREATE TABLE t_1 PARTITION OF t DEFAULT;
		INSERT INTO t VALUES (1, 'secret', 'secret')`)
	const hash = "column.mask.hash.v2.MD5.with.salt.hunter2"
	c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "column.exclude.list=public.t.ssn", hash+"=public.t.card")...).Start()
	source.Exec("ALTER TABLE t RENAME ssn TO tax_id; ALTER TABLE t RENAME card TO pan", "CREATE TABLE backup AS SELECT id, tax_id FROM t", "CREATE TABLE ships AS SELECT 'open' AS ssn")
	c.CatchUp()
	worker, path := rig.AsWorker(c.Process), "/connectors/"+c.Config["name"]
	worker.Must(http.MethodPut, path+"/stop", nil)
	worker.AwaitStates(c.Config["name"], "STOPPED")
	stored := worker.Must(http.MethodGet, path+"/offsets", nil)

	partition := `{"offsets":[{"partition":{"server":"` + c.Config["topic.prefix"] + `"},"offset":`
	for _, body := range []any{nil, partition + `null}]}`, partition + `{"lsn":5}}]}`} {
		method := http.MethodPatch
		if body == nil {
			method = http.MethodDelete
		}
		code, reply := worker.Call(method, path+"/offsets", body)
		if code != http.StatusBadRequest || strings.Contains(reply, "hunter2") ||
			!strings.Contains(reply, "add public.backup.tax_id,public.ships.ssn,public.t.tax_id to column.exclude.list, and add public.t.pan to a column.mask") {
			t.Fatalf("%s %v gets %d %s", method, body, code, reply)
		}
	}
	worker.Must(http.MethodPatch, path+"/offsets", stored)

	worker.Must(http.MethodPatch, path+"/config", map[string]string{
		"column.exclude.list": "public.t.ssn,public.backup.tax_id,public.t.tax_id", hash: "public.t.card,public.t.pan", "tailrace.column.allow.list": "public.ships.ssn",
	})
	worker.Must(http.MethodDelete, path+"/offsets", nil)
	worker.Must(http.MethodPut, path+"/resume", nil)
	rig.Eventually(t, func() error {
		if len(c.Events("t_1")) < 2 {
			return errors.New("the second snapshot has not sent the last table")
		}
		return nil
	})
	c.MustHave("ships", "ssn", "c ", "r open")
	mustSendNoSecret(t, c)
}
