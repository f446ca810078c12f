//go:build interop

package mysql

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func recoverBesideBadTables(t *testing.T, server *peer.MySQL) {
	db := rig.NewMySQL(t, server, oneTable)
	for _, table := range []string{"a_dropped", "b_unfit", "c_myisam", "d_revoked", "e_unfit_since"} {
		db.Exec(strings.ReplaceAll("CREATE TABLE @ (id INT PRIMARY KEY, day DATE, ssn TEXT); INSERT INTO @ VALUES (1, NULL, NULL)", "@", table))
	}
	var mirrors []*rig.Mirror
	for _, setup := range []rig.Setup{setups.Direct, lake} {
		m := setup.Mirror(t, db.Source())
		m.Flags = []string{"--on-gap", "recopy", "--tables", "t,a_dropped,b_unfit,c_myisam,d_revoked,e_unfit_since", "--exclude-columns", "a_dropped.ssn,c_myisam.ssn,d_revoked.ssn"}
		m.Once().MustSucceed(t)
		mirrors = append(mirrors, m)
	}
	db.Exec("INSERT INTO b_unfit VALUES (2, '2024-00-10', NULL)")
	for _, m := range mirrors {
		m.Once().MustFail(t, "no calendar has")
	}
	db.Exec("DROP TABLE a_dropped; ALTER TABLE c_myisam ENGINE = MyISAM; INSERT INTO e_unfit_since VALUES (2, '2024-00-10', NULL); INSERT INTO t VALUES (2, 2)",
		strings.ReplaceAll("REVOKE SELECT ON *.* FROM @; GRANT SELECT ON t TO @; GRANT SELECT ON b_unfit TO @; GRANT SELECT ON c_myisam TO @; GRANT SELECT ON e_unfit_since TO @", "@", db.Name))
	purgeAll(t, db)
	for _, m := range mirrors {
		log := m.Once().Stderr // It exits 1 for the quarantined tables, after it has caught up.
		for _, cause := range []string{"no calendar has", "ENGINE=InnoDB", "GRANT SELECT"} {
			if !strings.Contains(log, cause) {
				t.Errorf("the log lacks %q:\n%s", cause, log)
			}
		}
		must(t, m.Compare(db.Name+".t"))
		for _, table := range []string{"b_unfit", "c_myisam", "d_revoked", "e_unfit_since"} {
			m.MustHold("SELECT id FROM "+db.Name+"."+table, "1")
		}
	}
	db.Exec("DELETE FROM b_unfit WHERE id = 2; UPDATE e_unfit_since SET day = NULL; ALTER TABLE c_myisam ENGINE = InnoDB; GRANT SELECT ON *.* TO " + db.Name)
	for _, m := range mirrors {
		m.Once().MustSucceed(t)
		must(t, m.Compare(db.Name+".t", db.Name+".b_unfit", db.Name+".e_unfit_since"))
	}
}
