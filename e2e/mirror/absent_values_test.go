package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// documents have a key with an equality of its own, and a body that is always stored outside its row.
const documents = `CREATE EXTENSION citext; CREATE TABLE docs (name citext, part int, shown bool, body text NOT NULL, n int, PRIMARY KEY (name, part));
	ALTER TABLE docs ALTER body SET STORAGE EXTERNAL;
	INSERT INTO docs SELECT 'Doc', i, false, repeat(md5(i::text), CASE WHEN i > 90 THEN 40000 ELSE 100 END), 0 FROM generate_series(1, 100) i`

func TestRowEntersAFilterWithTheValuesThatTheLogLacks(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, documents, "DELETE FROM docs WHERE part > 90")
		m := setup.Mirror(t, source)
		m.Shape.Where = "shown"
		m.Sync("--row-filter", "docs: shown = true")
		source.Exec("UPDATE docs SET shown = true WHERE part <= 60",
			"UPDATE docs SET part = 101 WHERE part = 1", "UPDATE docs SET part = 102 WHERE part = 101", "DELETE FROM docs WHERE part = 2",
			"UPDATE docs SET body = repeat('later', 900) WHERE part = 3", "UPDATE docs SET shown = false, body = repeat('"+hiddenSSN+"', 900) WHERE part = 4",
			"DELETE FROM docs WHERE part = 5; INSERT INTO docs VALUES ('doc', 5, false, '"+hiddenSSN+"', 0)", "ALTER TABLE docs RENAME body TO content")
		mustTakeNoSnapshot(t, m)
		m.MustHold("SELECT count(*) FROM public.docs$changes WHERE content LIKE '"+hiddenSSN+"%'", "0")

		// The first update's row is gone by the time that it is read, but its old key has to go too.
		source.Exec("UPDATE docs SET part = 106 WHERE part = 6", "DELETE FROM docs WHERE part = 106")
		mustTakeNoSnapshot(t, m)
	})
}

func TestLargeAbsentValuesAreReadInSeveralBatches(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, documents)
	m := setups.Direct.Mirror(t, source)
	m.Shape.Where = "shown"
	m.Sync("--row-filter", "docs: shown = true")
	source.Exec("UPDATE docs SET shown = true")
	mustTakeNoSnapshot(t, m)
}

func TestAbsentValuesConvergeUnderWritesAndRenames(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, documents, "DELETE FROM docs WHERE part > 20; ALTER TABLE docs ADD size int GENERATED ALWAYS AS (length(body) + n) STORED")
	m := setups.Direct.Mirror(t, source)
	m.Shape.Where = "shown"
	m.Sync("--row-filter", "docs: shown = true")
	process := m.Start()
	for _, rename := range []string{"body TO content", "content TO body", "n TO count", "count TO n"} {
		source.Exec(`DO $$ BEGIN FOR i IN 1..100 LOOP
			UPDATE docs SET shown = random() < 0.7 WHERE part % 20 = i % 20; UPDATE docs SET part = part + 20 WHERE part % 20 = i % 7; COMMIT; END LOOP; END $$`,
			"ALTER TABLE docs RENAME "+rename)
	}
	source.Exec("UPDATE docs SET n = 1 WHERE part % 2 = 0")
	m.AwaitEqual()
	process.Stop()
}

func TestLockedTableWhoseValuesAreAbsentDoesNotStopTheOthers(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, documents, "DELETE FROM docs WHERE part > 2; CREATE TABLE other (id int PRIMARY KEY, shown bool)")
	m := setups.Direct.Mirror(t, source)
	m.Shape.Where = "shown"
	m.Sync("--row-filter", "docs: shown = true")
	source.Exec("UPDATE docs SET shown = true", "INSERT INTO other VALUES (1, true)")
	locker := source.Session()
	locker.Exec("BEGIN; LOCK docs")
	process := m.Start()
	m.AwaitRows("SELECT id FROM public.other", "1")
	m.MustHold(statuses(m), "public.docs copying", "public.other following")
	locker.Exec("COMMIT")
	m.AwaitEqual()
	process.Stop()
}
