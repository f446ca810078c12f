package preflight

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// scenario is the input of checkSettings.
type scenario struct {
	Reader
	serverFacts
	own pg.Slot
}

func (s *scenario) set(name, value string) { s.settings[name] = setting{Name: name, Value: value} }

// onStandby makes the server a standby that has the reader's slot.
func (s *scenario) onStandby() {
	s.Standby, s.own.Exists = true, true
	s.set("primary_slot_name", "standby")
}

// healthy returns a scenario in which there is nothing to report.
func healthy() *scenario {
	s := &scenario{
		Reader:      Reader{Streams: true, Ceiling: "give a ceiling"},
		serverFacts: serverFacts{Server: pg.Server{Version: 17, Minor: 5, WALLevel: "logical"}, host: selfManaged, settings: map[string]setting{}},
	}
	for name, value := range map[string]string{
		"server_version": "17.5", "server_encoding": "UTF8", "application_name": "tailrace", "wal_level": "logical", "hot_standby_feedback": "on",
		"max_replication_slots": "10", "max_wal_senders": "10", "max_slot_wal_keep_size": "1024", "wal_sender_timeout": "60000",
	} {
		s.set(name, value)
	}
	return s
}

func TestSettings(t *testing.T) {
	const problem, warning = check.Problem, check.Warning
	for name, c := range map[string]struct {
		change func(*scenario)
		// level is that of the only finding that is not OK, or empty if there must be none.
		level        check.Level
		problem, fix string
	}{
		"healthy":   {change: func(*scenario) {}},
		"SQL_ASCII": {func(s *scenario) { s.set("server_encoding", "SQL_ASCII") }, warning, "SQL_ASCII", "UTF8"},
		"old minor": {func(s *scenario) { s.Minor = 4 }, warning, "Postgres 17.4", "17.5 or later"},

		"wal_level":              {func(s *scenario) { s.WALLevel = "replica" }, problem, "wal_level is replica", "SET wal_level = 'logical';\nthen restart"},
		"only a snapshot":        {change: func(s *scenario) { s.Streams, s.WALLevel, s.Standby, s.Slots = false, "replica", true, 10 }},
		"standby":                {change: (*scenario).onStandby},
		"new slot on a standby":  {func(s *scenario) { s.onStandby(); s.own.Exists = false }, warning, "waits for activity on the primary", "pg_log_standby_snapshot();"},
		"standby without a slot": {func(s *scenario) { s.onStandby(); s.set("primary_slot_name", "") }, warning, "primary_slot_name", "pg_create_physical_replication_slot"},
		"standby before 16":      {func(s *scenario) { s.Standby, s.Version, s.Minor = true, 15, 13 }, problem, "is a standby", "primary"},
		"no standby feedback":    {func(s *scenario) { s.onStandby(); s.set("hot_standby_feedback", "off") }, warning, "vacuum", "hot_standby_feedback = 'on'"},

		"no slot free":           {func(s *scenario) { s.Slots = 10 }, problem, "max_replication_slots is 10, and none", "max_replication_slots = '20'"},
		"one slot free":          {func(s *scenario) { s.Slots = 9 }, warning, "max_replication_slots is 10, which", "= '19'"},
		"two slots free":         {change: func(s *scenario) { s.Slots = 8 }},
		"the last slot is ours":  {func(s *scenario) { s.Slots, s.own.Exists = 10, true }, warning, "max_replication_slots is 10, which", "= '20'"},
		"one free beside ours":   {change: func(s *scenario) { s.Slots, s.own.Exists = 9, true }},
		"no sender free":         {func(s *scenario) { s.Senders = 10 }, problem, "max_wal_senders is 10, and none", "max_wal_senders = '20'"},
		"one sender beside ours": {change: func(s *scenario) { s.Senders, s.own.Active = 9, true }},

		"any synchronous standby":   {func(s *scenario) { s.set("synchronous_standby_names", "*") }, warning, "second WAL sender", "application_name"},
		"named synchronous standby": {change: func(s *scenario) { s.set("synchronous_standby_names", "replica") }},
		"unlimited WAL":             {func(s *scenario) { s.set("max_slot_wal_keep_size", "-1") }, warning, "fill the server's disk", "give a ceiling"},
		"unlimited WAL, a ceiling":  {change: func(s *scenario) { s.set("max_slot_wal_keep_size", "-1"); s.Ceiling = "" }},
		"short sender timeout":      {func(s *scenario) { s.set("wal_sender_timeout", "9999") }, warning, "9.999s", "= '60000';\nSELECT pg_reload_conf();"},
		"no sender timeout":         {change: func(s *scenario) { s.set("wal_sender_timeout", "0") }},
		"idle slot timeout":         {func(s *scenario) { s.set("idle_replication_slot_timeout", "3600") }, warning, "1h0m0s", "idle_replication_slot_timeout = '0'"},
	} {
		s, notes := healthy(), check.NewNotes("server", nil)
		c.change(s)
		s.checkSettings(notes, s.serverFacts, s.own)
		found := notes.Findings()
		if found[0].Level != check.OK || !strings.HasPrefix(found[0].Problem, "Postgres 17.5, ") {
			t.Errorf("%s: the first finding is %+v", name, found[0])
		}
		switch found = found[1:]; {
		case c.level == "" && len(found) == 0:
		case len(found) != 1 || found[0].Level != c.level || !strings.Contains(found[0].Problem, c.problem) || !strings.Contains(found[0].Fix, c.fix):
			t.Errorf("%s: got %+v", name, found)
		}
	}
}

func TestAMatchingStandbyNameNeedsASecondSender(t *testing.T) {
	s, notes := healthy(), check.NewNotes("server", nil)
	s.Senders = 9
	s.set("synchronous_standby_names", "*")
	s.checkSettings(notes, s.serverFacts, s.own)
	if found := notes.Findings(); check.Count(found, check.Problem) != 1 {
		t.Errorf("got %+v", found)
	}
}

func TestEachHostGetsItsOwnFix(t *testing.T) {
	const alterRole, grantRole = `ALTER ROLE "a b" REPLICATION`, `GRANT rds_replication TO "a b"`
	for markers, want := range map[string]struct{ host, fix, restart, grant string }{
		"wal_level":                    {"no managed service", "ALTER SYSTEM SET wal_level = 'logical';", "restart", alterRole},
		"rds_superuser":                {"Amazon RDS", "--db-parameter-group-name GROUP --parameters ParameterName=rds.logical_replication,ParameterValue=1", "reboot", grantRole},
		"rds_superuser aurora_version": {"Amazon Aurora", "modify-db-cluster-parameter-group", "reboot", grantRole},
		"cloudsqlsuperuser":            {"Cloud SQL", "--database-flags=cloudsql.logical_decoding=on", "restart", alterRole},
		"azure.extensions":             {"Azure", "--name wal_level --value logical", "restart", alterRole},
	} {
		h := detectHost(strings.Fields(markers))
		atStart := strings.Join(h.fixFor(setting{Name: "wal_level"}, "logical"), "\n")
		if !strings.Contains(h.name, want.host) || !strings.Contains(atStart, want.fix) || !strings.Contains(atStart, want.restart) {
			t.Errorf("%s: %s: %s", markers, h.name, atStart)
		}
		if atOnce := fmt.Sprint(h.fixFor(setting{Name: "wal_sender_timeout"}, "1")); strings.Contains(atOnce, want.restart) {
			t.Errorf("%s: a setting that needs no restart gets %s", markers, atOnce)
		}
		if got := h.grantReplication("a b"); got != want.grant {
			t.Errorf("%s: %s", markers, got)
		}
	}
}

func TestTheFixDependsOnWhereASettingComesFrom(t *testing.T) {
	onCommandLine := setting{Name: "wal_level", OnCommandLine: true}
	for want, got := range map[string][]string{
		"start Postgres with -c wal_level=logical": selfManaged.fixFor(onCommandLine, "logical"),
		"aws rds":             detectHost([]string{"rds_superuser"}).fixFor(onCommandLine, "logical"),
		"waits for a restart": selfManaged.fixFor(setting{Name: "wal_level", PendingRestart: true}, "logical"),
	} {
		if !strings.Contains(got[0], want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheMissingLineOfHBAIsGiven(t *testing.T) {
	r := Reader{Address: new(pgx.ConnConfig)}
	r.Address.User, r.Address.Database = "cdc", "shop"
	for message, want := range map[string]string{
		`no pg_hba.conf entry for host "192.0.2.7", user "cdc"`: `host "shop" "cdc" 192.0.2.7/32 scram-sha-256`,
		`pg_hba.conf rejects connection for host "2001:db8::1"`: `host "shop" "cdc" 2001:db8::1/128 scram-sha-256`,
		`no pg_hba.conf entry for host "[local]"`:               "",
		`password authentication failed`:                        "",
	} {
		got := check.Split(r.explainHBA(errors.New(message)))
		if got.Problem != message || !strings.HasSuffix(got.Fix, want) || (got.Fix == "") != (want == "") {
			t.Errorf("%s: got %+v", message, got)
		}
	}
}
