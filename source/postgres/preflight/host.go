package preflight

import (
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A host is a managed service, or a self-managed server. Each has its own way to change a setting.
type host struct {
	name string
	// markers are names of roles, functions and settings, any of which identifies the host.
	markers []string
	// logical, if it is set, takes the place of wal_level = logical.
	logical setting
	// replicationRole is the role that takes the place of the attribute REPLICATION, if one does.
	replicationRole string
	// set returns the lines of the fix that changes a setting.
	set func(name, value string, restart bool) []string
}

var selfManaged = host{name: "no managed service (such as RDS) detected", set: alterSystem}

// managedHosts has Aurora first, since Aurora has the markers of RDS too.
var managedHosts = []host{
	{
		name: "on Amazon Aurora", markers: []string{"aurora_version", "apg_plan_mgmt.use_plan_baselines", "apg_ccm_enabled"},
		logical: setting{Name: "rds.logical_replication", Value: "1"}, replicationRole: "rds_replication",
		set: parameterGroup("db-cluster-parameter-group", "the writer instance"),
	},
	{
		name: "on Amazon RDS", markers: []string{"rds_superuser", "rds.logical_replication"},
		logical: setting{Name: "rds.logical_replication", Value: "1"}, replicationRole: "rds_replication",
		set: parameterGroup("db-parameter-group", "the instance"),
	},
	{
		name: "on Google Cloud SQL", markers: []string{"cloudsqlsuperuser", "cloudsql.logical_decoding"},
		logical: setting{Name: "cloudsql.logical_decoding", Value: "on"}, set: databaseFlag,
	},
	{name: "on Azure Database for PostgreSQL", markers: []string{"azure_pg_admin", "azure.extensions"}, set: serverParameter},
}

// needRestart are the settings that Postgres reads only at its start.
var needRestart = []string{"wal_level", "max_replication_slots", "max_wal_senders"}

func allMarkers() (markers []string) {
	for _, h := range managedHosts {
		markers = append(markers, h.markers...)
	}
	return markers
}

func detectHost(names []string) host {
	for _, h := range managedHosts {
		if slices.ContainsFunc(h.markers, func(marker string) bool { return slices.Contains(names, marker) }) {
			return h
		}
	}
	return selfManaged
}

// fixFor returns the lines of the fix that gives a setting another value.
func (h host) fixFor(s setting, value string) (lines []string) {
	if s.OnCommandLine && h.markers == nil {
		return []string{fmt.Sprintf("start Postgres with -c %s=%s, since its command line has this setting, and overrides ALTER SYSTEM", s.Name, value)}
	}
	if s.PendingRestart {
		lines = []string{"a change of this setting already waits for a restart, and if it has another value:"}
	}
	restart := slices.Contains(needRestart, s.Name)
	if s.Name == "wal_level" && h.logical.Name != "" {
		s, value = h.logical, h.logical.Value
	}
	return append(lines, h.set(s.Name, value, restart)...)
}

func (h host) grantReplication(role string) string {
	role = pgx.Identifier{role}.Sanitize()
	if h.replicationRole != "" {
		return "GRANT " + h.replicationRole + " TO " + role
	}
	return "ALTER ROLE " + role + " REPLICATION"
}

func alterSystem(name, value string, restart bool) []string {
	statement := fmt.Sprintf("ALTER SYSTEM SET %s = %s;", name, pg.Literal(value))
	if restart {
		return []string{statement, "then restart Postgres"}
	}
	return []string{statement, "SELECT pg_reload_conf();"}
}

func parameterGroup(kind, instance string) func(string, string, bool) []string {
	return func(name, value string, restart bool) []string {
		method, after := "immediate", "the GROUP must be a custom one"
		if restart {
			method, after = "pending-reboot", after+"; then reboot "+instance
		}
		return []string{fmt.Sprintf("aws rds modify-%s --%[1]s-name GROUP --parameters ParameterName=%s,ParameterValue=%s,ApplyMethod=%s", kind, name, value, method), after}
	}
}

func databaseFlag(name, value string, restart bool) []string {
	after := "list the instance's other flags too, or they are cleared"
	if restart {
		after += "; this restarts it"
	}
	return []string{fmt.Sprintf("gcloud sql instances patch INSTANCE --database-flags=%s=%s", name, value), after}
}

func serverParameter(name, value string, restart bool) []string {
	lines := []string{fmt.Sprintf("az postgres flexible-server parameter set --resource-group GROUP --server-name SERVER --name %s --value %s", name, value)}
	if restart {
		lines = append(lines, "az postgres flexible-server restart --resource-group GROUP --name SERVER")
	}
	return lines
}
