package mirror

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const erasureKey = "the key of the erasure tests"

func erasureHash(text string) string {
	mac := hmac.New(sha256.New, []byte(erasureKey))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func TestAColumnHashedLaterLeavesNoClearValueInAnyFile(t *testing.T) {
	setups.On(t, setups.WithLocal([]rig.Setup{setups.ThroughKafka}, setups.Direct, setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, people, `CREATE TABLE logins (ssn text PRIMARY KEY, n int); INSERT INTO logins VALUES ('SECRET key', 1);
			CREATE TABLE gone (id int PRIMARY KEY, ssn text); INSERT INTO gone VALUES (1, 'SECRET gone')`)
		m := setup.Mirror(t, source)
		m.Sync()
		source.Exec(append(peopleChanges, "DROP TABLE gone")...)
		m.Sync()
		mustHaveSecrets(t, m)

		key := fixture.WriteFile(t, "key", erasureKey)
		said := m.Once("--hash-columns", "public.*.ssn,people.salary,people.pin", "--hash-key-file", key).MustSucceed(t).Stderr
		mustLackSecrets(t, m)
		if m.Broker != "" && !strings.Contains(said, "kafka-delete-records") {
			t.Errorf("nothing says what stays on the topics:\n%s", said)
		}

		// A run that forgets the flags goes on hashing, and one that shortens the list is refused.
		source.Exec("UPDATE people SET ssn = 'SECRET new' WHERE id = 1; UPDATE logins SET n = 2")
		m.Once("--hash-columns", "people.salary,people.pin", "--hash-key-file", key).MustFail(t, "hash.columns lacks public.*.ssn")
		m.Do("alter", "--reset", "exclude.columns", "--hash-columns", "people.pin", "--hash-key-file", key).MustFail(t, "hash.columns lacks")
		m.Once().MustSucceed(t)
		mustLackSecrets(t, m)
		m.MustHold("SELECT ssn, pin, name FROM public.people WHERE id = 1", erasureHash("SECRET new")+" "+erasureHash("SECRET fill")+" KEPT ann")
		m.MustHold("SELECT ssn, n FROM public.logins", erasureHash("SECRET key")+" 2")
		m.MustHold("SELECT ssn FROM public.bag ORDER BY n", erasureHash("SECRET b"), erasureHash("SECRET c"))
		history := map[bool]string{false: `public."people$changes"`, true: "public.people_changes"}[m.InLake()]
		m.MustHold("SELECT count(*) FROM "+history+" AS c WHERE c::VARCHAR LIKE '%SECRET%'", "0")

		m.Must("alter --reset hash.columns --hash-columns public.*.ssn,people.salary --hash-key-file "+key, "people.pin is no longer hashed")
		m.Once().MustSucceed(t)
		m.Once().MustSucceed(t)
		m.MustHold("SELECT pin FROM public.people WHERE id = 4", "SECRET pin")
	})
}

func TestAPatternErasesTheColumnsThatItExcludes(t *testing.T) {
	setups.On(t, setups.WithLocal(nil, setups.Direct, setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, old_ssn text, ssn text, name text); INSERT INTO t VALUES (1, 'SECRET', 'SECRET', 'KEPT');
			CREATE TABLE dropped (LIKE t INCLUDING ALL); INSERT INTO dropped TABLE t`)
		m := setup.Mirror(t, source)
		m.Sync()
		source.Exec("DROP TABLE dropped; ALTER TABLE t DROP old_ssn")
		m.Sync()
		mustHaveSecrets(t, m)
		m.Once("--exclude-columns", "*.*.*ssn").MustSucceed(t)
		mustLackSecrets(t, m)
		m.MustHold("SELECT * FROM public.t", "1 KEPT")
	})
}
