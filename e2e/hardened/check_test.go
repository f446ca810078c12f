//go:build interop

package hardened

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
)

// A mistake is one wrong piece of the set-up.
type mistake struct {
	variables []string
	// during, if set, breaks a server for the time of a call.
	during func(call func())
	// finding is what tailrace check must find, as fixture.MustFind takes it.
	finding string
}

func (c *company) mistakes() map[string]mistake {
	t := c.t
	_, otherKey := newKey(t)
	source := func(old, replacement string) []string {
		return []string{"TAILRACE_SOURCE=" + strings.Replace(c.sourceURL, old, replacement, 1)}
	}
	client := func(lines ...string) []string { return []string{c.clientWith(lines...)} }
	sql := func(do, undo string) func(func()) {
		return func(call func()) {
			c.source.Exec(do)
			defer c.source.Exec(undo)
			call()
		}
	}
	without := func(operations string) func(func()) {
		return func(call func()) { c.kafka.Without(peer.OnTopics(operations, c.source.Name+".*"), call) }
	}
	// The fronts of S3 and of the registry have another certificate than the servers that ca.pem vouches for.
	ca, otherCA := store(t, "ca.pem"), c.s3.CAFile
	return map[string]mistake{
		"the database's password":  {variables: []string{"PGPASSWORD=hunter2-wrong"}, finding: "problem server: password => password"},
		"the database without TLS": {variables: source("verify-full", "disable"), finding: "problem server: pg_hba.conf => sslmode"},
		"the database's authority": {variables: source(ca, otherCA), finding: "problem server: certificate => sslrootcert"},
		"no publication":           {variables: []string{"TAILRACE_PUBLICATION="}, finding: "problem tables: does not own => CREATE PUBLICATION"},
		"no REPLICATION":           {during: sql("ALTER ROLE reader NOREPLICATION", "ALTER ROLE reader REPLICATION"), finding: "problem role: replication => REPLICATION"},
		"no SELECT":                {during: sql("REVOKE SELECT ON orders FROM reader", "GRANT SELECT ON orders TO reader"), finding: "problem tables: orders => GRANT SELECT"},

		"no client properties": {variables: []string{"TAILRACE_KAFKA_CONFIG=", "TAILRACE_TOPIC_FORMAT=json"}, finding: "problem broker: listens with TLS => --kafka-config"},
		"Kafka without SASL":   {variables: client("security.protocol=SSL"), finding: "problem broker: does not authenticate => SASL_SSL"},
		"Kafka's authority":    {variables: client("ssl.truststore.location=" + otherCA), finding: "problem broker: is not trusted => ssl.truststore.location"},
		"Kafka's mechanism":    {variables: client("sasl.mechanism=PLAIN"), finding: "problem broker: does not offer PLAIN => sasl.mechanism"},
		"Kafka's password": {
			variables: client(`sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="u" password="hunter2";`),
			finding:   "problem broker: refuses authentication => sasl.jaas.config",
		},
		"no ACL to write": {during: without("Write"), finding: "problem ACLs: Write => Write"},
		"no ACL at all":   {during: without("Read Write Create DescribeConfigs"), finding: "problem ACLs: Create => Create"},
		"no ACL to read":  {during: without("Read"), finding: "problem ACLs: Read => Read"},

		"the registry's password":  {variables: client("basic.auth.user.info=u:hunter2"), finding: "problem registry: 401 => basic.auth.user.info"},
		"the registry's authority": {variables: client("schema.registry.ssl.truststore.location=" + ca), finding: "problem registry: certificate => ssl.truststore.location"},

		"S3's authority": {variables: []string{"AWS_CA_BUNDLE=" + ca}, finding: "problem stage: certificate => AWS_CA_BUNDLE"},
		"the AWS role":   {variables: []string{"AWS_ROLE_ARN=" + peer.RoleARN + "-other"}, finding: "problem stage: AccessDenied => role"},
		"the bucket":     {variables: []string{"TAILRACE_STAGE=s3://other/cdc"}, finding: "problem stage: bucket other does not exist => create it"},

		"Snowflake's key":       {variables: []string{"SNOWFLAKE_PRIVATE_KEY=" + otherKey}, finding: "problem snowflake: JWT token is invalid => RSA_PUBLIC_KEY"},
		"no key for Snowflake":  {variables: []string{"SNOWFLAKE_PRIVATE_KEY="}, finding: "problem snowflake: no credentials => SNOWFLAKE_PRIVATE_KEY"},
		"Snowflake's authority": {variables: []string{"SSL_CERT_FILE=" + otherCA}, finding: "problem snowflake: certificate => SSL_CERT_FILE"},
	}
}

var (
	advisedFlag = regexp.MustCompile(`--[a-z][a-z-]+`)
	// workersSetting matches the properties that only a worker or a connector takes.
	workersSetting = regexp.MustCompile(`\b(producer|consumer|admin|database|topic\.creation|(key|value)\.converter|s3)\.[a-z]+\b|publication\.(name|autocreate)|max\.request\.size`)
)

func TestEachMistakeIsNamed(t *testing.T) {
	t.Parallel()
	c := newCompany(t)
	help := c.run(nil, "mirror", "run", "--help").Stdout
	for name, m := range c.mistakes() {
		if m.during == nil {
			m.during = func(call func()) { call() }
		}
		t.Run(name, func(t *testing.T) {
			c := *c
			c.t = t
			m.during(func() {
				findings := c.check(m.variables...)
				fixture.MustFind(t, findings, m.finding)
				refusal := c.run(m.variables, "mirror", "run", "--once")
				if refusal.Code != 1 || c.source.Slots() != nil {
					t.Errorf("the run ends with %d, and leaves the slots %q", refusal.Code, c.source.Slots())
				}
				advice := refusal.Stderr
				for _, f := range findings {
					advice += "\n" + f.Fix
				}
				for _, flag := range advisedFlag.FindAllString(advice, -1) {
					if !strings.Contains(help, flag+" ") {
						t.Errorf("a mirror has no %s:\n%s", flag, advice)
					}
				}
				if setting := workersSetting.FindString(advice); setting != "" {
					t.Errorf("a mirror has no %s:\n%s", setting, advice)
				}
			})
		})
	}
}
