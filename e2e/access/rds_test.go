//go:build interop

package access

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/testserver/localssh"
)

// startRDS returns a stand-in before the database, its URL with IAM, and the parameter that trusts its certificate.
func (d database) startRDS(t *testing.T) (rds *peer.RDS, url, trust string) {
	t.Helper()
	var err error
	scheme, parameter := "postgres", "sslrootcert"
	if d.mysql == nil {
		rds, err = peer.StartPostgresRDS(t.Context(), d.source.URL)
	} else {
		scheme, parameter = "mysql", "ssl-ca"
		d.exec("CREATE USER IF NOT EXISTS " + peer.RDSUser + "; GRANT SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " + peer.RDSUser)
		rds, err = peer.StartMySQLRDS(t.Context(), d.mysql.Server.Address)
	}
	must(t, err)
	t.Cleanup(func() { must(t, rds.Stop()) })
	return rds, fmt.Sprintf("%s://%s@127.0.0.1:%s/%s?aws_iam=true", scheme, peer.RDSUser, rds.Port, d.source.Name), "&" + parameter + "=" + rds.CAFile
}

func TestMirrorSignsInWithIAM(t *testing.T) {
	onPostgresAndMySQL(t, func(t *testing.T, d database) {
		rds, url, trust := d.startRDS(t)
		m := setups.Direct.Mirror(t, d.source)
		m.SourceURL = url + trust + "&aws_region=" + peer.RDSRegion
		mirror := rig.StartWith(t, rds.Env(), slices.Concat([]string{"mirror", "run", "--refresh-interval", "100ms"}, m.Addresses())...)
		m.AwaitEqual()
		rds.Expire()
		d.insert()
		m.AwaitEqual()
		mirror.Stop()

		mustFind := func(url string, phrases ...string) {
			t.Helper()
			m.SourceURL = url
			result := rig.StartWith(t, rds.Env(), append([]string{"check", "--json"}, m.Addresses()...)...).Wait()
			said := result.Stdout + result.Stderr
			if result.Code == 0 || strings.Contains(said, "X-Amz") || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(said, p) }) {
				t.Errorf("want %q, got %+v", phrases, result)
			}
		}
		// A token for the wrong region would be refused, so the stand-in tells whether it has got one.
		refused, elsewhere := len(rds.Refusals()), "&aws_region=us-west-2"
		mustFind(url+elsewhere, "unknown authority", "global-bundle.pem")
		mustFind(strings.Replace(behind(startBastion(t), url), localssh.PrivateHost, localssh.PrivateAlias, 1)+trust+elsewhere, "not "+localssh.PrivateAlias)
		mustFind(url+trust, "set aws_region")
		if refusals := rds.Refusals(); len(refusals) != refused {
			t.Error("a server that is not verified has got a token:", refusals)
		}
		mustFind(url+trust+elsewhere, "refused the IAM token", "rds-db:connect")
	})
}

func TestConnectorSignsInWithIAMThroughABastion(t *testing.T) {
	onPostgresAndMySQL(t, func(t *testing.T, d database) {
		rds, _, _ := d.startRDS(t)
		bastion, broker := startBastion(t), rig.InProcessKafka(t)
		var c *rig.Capture
		if d.mysql == nil {
			c = rig.NewCapture(t, d.source, broker, rig.UniqueName(), "database.sslrootcert="+rds.CAFile,
				"database.connection.factory.class=io.debezium.connector.postgresql.connection.PostgresAwsIamConnectionFactory")
		} else {
			c = d.mysql.Capture(broker, rig.UniqueName(), "database.ssl.truststore="+rds.CAFile, "tailrace.aws.iam=true")
		}
		c.Set("database.hostname="+localssh.PrivateHost, "database.port="+rds.Port, "database.user="+peer.RDSUser, "database.password",
			"tailrace.aws.region="+peer.RDSRegion)
		for _, parameter := range sshParameters(bastion) {
			name, value, _ := strings.Cut(parameter, "=")
			c.Config["tailrace."+strings.ReplaceAll(name, "_", ".")] = value
		}
		worker := c.Tailrace()
		workerFile, connectorFile := worker.Files()
		worker.Process = rig.StartWith(t, rds.Env(), "connect", workerFile, connectorFile)
		worker.AwaitOutput("msg=streaming")
		for _, fault := range []func(){rds.Expire, bastion.Cut} {
			fault()
			d.insert()
			worker.CatchUp()
		}
		keys := map[string]bool{}
		for _, record := range c.Records("") {
			if strings.HasSuffix(record.Topic, ".t") {
				keys[string(record.Key)] = true
			}
		}
		if len(keys) != 3 {
			t.Errorf("the topic has %d of 3 rows", len(keys))
		}
	})
}

func TestCheckReadsTheBinlogRetentionOfRDS(t *testing.T) {
	t.Parallel()
	// RDS is known by the folder that it runs from. The table and the procedure stand in for its own.
	basedir := filepath.Join(t.TempDir(), "rdsdbbin", "mysql")
	must(t, os.MkdirAll(basedir, 0o755))
	db := rig.NewMySQL(t, rig.OwnMySQL(t, "8.4.2", "--basedir="+basedir, "--binlog-expire-logs-seconds=60"), table,
		"CREATE TABLE mysql.rds_configuration (name varchar(100) PRIMARY KEY, value varchar(100), description varchar(300))",
		"INSERT INTO mysql.rds_configuration VALUES ('binlog retention hours', NULL, ''), ('source delay', '0', '')",
		"CREATE PROCEDURE mysql.rds_show_configuration() SELECT name, value, description FROM mysql.rds_configuration")
	m := setups.Direct.Mirror(t, db.Source())
	checked := func(statements ...string) []check.Finding {
		db.Exec(statements...)
		return fixture.Check(t, m.Addresses()...)
	}
	const set = "UPDATE mysql.rds_configuration SET value = %d WHERE name LIKE 'binlog%%'"
	fixture.MustFind(t, checked(), "warning server: is not set => master user")
	fixture.MustFind(t, checked(fmt.Sprintf(set, 2)), `warning server: "binlog retention hours" is 2`)
	fixture.MustFind(t, checked("REVOKE SELECT ON *.* FROM "+db.Name, "GRANT SELECT ON "+db.Name+".* TO "+db.Name), "warning server: cannot be read")
	fixture.MustFind(t, checked("GRANT EXECUTE ON PROCEDURE mysql.rds_show_configuration TO "+db.Name), `warning server: "binlog retention hours" is 2`)
	for _, finding := range checked(fmt.Sprintf(set, 24)) {
		if finding.Level != check.OK && strings.Contains(finding.Problem, "binlog") {
			t.Error("a day's retention gives", finding)
		}
	}
}
