//go:build interop

package mysql

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const hashKey = "a key that only the tests use"

func keyFile(t *testing.T, key string) string { return fixture.WriteFile(t, "key", key) }

func hashOf(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// hashSQL returns the HMAC of a column in the source's SQL, which has only SHA2.
func hashSQL(key, column string) string {
	inner, outer := bytes.Repeat([]byte{0x36}, sha256.BlockSize), bytes.Repeat([]byte{0x5c}, sha256.BlockSize)
	subtle.XORBytes(inner, inner, []byte(key))
	subtle.XORBytes(outer, outer, []byte(key))
	return fmt.Sprintf("SHA2(CONCAT(X'%x', UNHEX(SHA2(CONCAT(X'%x', CAST(%s AS BINARY)), 256))), 256)", outer, inner, column)
}

// mustKeepSecrets runs a mirror once, and fails if its log or its files have the word secret.
func mustKeepSecrets(t *testing.T, m *rig.Mirror, flags ...string) {
	t.Helper()
	if log := m.Once(flags...).MustSucceed(t).Stderr; strings.Contains(log, "secret") {
		t.Errorf("the log has a clear value:\n%s", log)
	}
	must(t, m.Lacks("secret"))
}

func TestAHashedColumnIsNeverInTheClear(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMySQL(t), `CREATE TABLE t (mail VARCHAR(20) PRIMARY KEY, ssn VARCHAR(20) DEFAULT 'secret0', both_ssn TEXT, tail CHAR(6) AS (LEFT(ssn, 6)));
		INSERT INTO t (mail, ssn, both_ssn) VALUES ('secret1', 'secret2', 'secret3'), ('secret4', NULL, NULL)`)
	m := throughKafka.Mirror(t, db.Source())
	m.Flags = []string{"--hash-columns", "t.mail,t.*ssn", "--exclude-columns", "t.both_ssn", "--hash-key-file", keyFile(t, hashKey)}
	h := func(text string) string { return hashOf(hashKey, text) }
	mustKeepSecrets(t, m)
	mustHaveColumns(t, m, "t", "mail", "ssn")

	db.Exec(`UPDATE t SET mail = 'secret5' WHERE mail = 'secret1'; ALTER TABLE t ADD old_ssn VARCHAR(9) DEFAULT 'secret6', DROP tail;
		ALTER TABLE t RENAME COLUMN ssn TO tax; INSERT INTO t (mail) VALUES ('secret7'); DELETE FROM t WHERE mail = 'secret4'`)
	mustCopy(t, m)
	want := []string{h("secret5") + " " + h("secret2") + " " + h("secret6"), h("secret7") + " " + h("secret0") + " " + h("secret6")}
	slices.Sort(want)
	m.MustHold("SELECT mail, tax, old_ssn FROM "+db.Name+".t ORDER BY 1", want...)
	m.Verify().MustSucceed(t)

	db.Exec(`CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho RENAME COLUMN tax TO fiscal; INSERT INTO _t_gho SELECT * FROM t;
		RENAME TABLE t TO _t_del, _t_gho TO t; CREATE TABLE backup AS SELECT 1 AS id, fiscal FROM t`)
	for _, flags := range [][]string{nil, {"--recopy"}} {
		mustKeepSecrets(t, m, flags...)
		m.MustHold("SELECT mail, fiscal, old_ssn FROM "+db.Name+".t ORDER BY 1", want...)
		mustHaveColumns(t, m, "backup", "id")
	}
}

func TestHashingLaterOrWithAnotherKeyTakesASnapshot(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), customers, "CREATE TABLE other (id INT PRIMARY KEY, born DATE)")
	m := setups.Direct.Mirror(t, db.Source())
	m.Sync()
	for _, key := range []string{hashKey, hashKey + ", changed"} {
		m.Flags = []string{"--hash-columns", "t.ssn,other.born", "--hash-key-file", keyFile(t, key)}
		mustCopy(t, m, "other", "t")
		m.MustHold("SELECT ssn FROM "+db.Name+".t", hashOf(key, "secret"))
		must(t, m.Lacks("secret"))
	}
	db.Exec("ALTER TABLE t RENAME COLUMN ssn TO tax")
	mustCopy(t, m)
	must(t, os.RemoveAll(strings.TrimPrefix(m.Target, "duckdb://")+".stage"))
	mustKeepSecrets(t, m, "--recopy")
	m.MustHold("SELECT tax FROM "+db.Name+".t", hashOf(hashKey+", changed", "secret"))

	db.Exec("SET sql_mode = ALLOW_INVALID_DATES; INSERT INTO other VALUES (1, '1971-02-31')")
	if log := m.Once().Stderr; !strings.Contains(log, "column born holds") || strings.Contains(log, "1971-02") {
		t.Errorf("a bad value of a hashed column is logged as:\n%s", log)
	}
}
