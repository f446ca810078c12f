package preflight

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

const (
	// headroom is how many slots or senders a fix adds to those in use.
	headroom = 10
	// keptWALMegabytes is the value that a fix suggests for max_slot_wal_keep_size.
	keptWALMegabytes = 50 << 10
	// Below shortestSenderTimeout, a pause of the network or of the process ends the stream.
	shortestSenderTimeout = 10 * time.Second
)

// serverFacts are all that a server's settings are judged by.
type serverFacts struct {
	pg.Server
	host     host
	settings map[string]setting
	// Slots and Senders count the replication slots and the WAL senders in use.
	Slots, Senders int
	// Replicates is set if the catalog gives the role permission to open a replication connection.
	Replicates bool
}

type setting struct {
	Name, Value string
	// OnCommandLine is set if the server's command line has the setting.
	OnCommandLine, PendingRestart bool
}

// readFacts reads a server's settings, and detects its host.
func readFacts(ctx context.Context, conn *pgx.Conn, server pg.Server) (serverFacts, error) {
	f := serverFacts{Server: server, settings: map[string]setting{}}
	settings, err := pg.Collect[setting](ctx, conn, `SELECT name, coalesce(setting, ''), source = 'command line', pending_restart FROM pg_settings`)
	var markers []string
	for _, s := range settings {
		f.settings[s.Name], markers = s, append(markers, s.Name)
	}
	var named []string
	if err == nil {
		err = conn.QueryRow(ctx, `
			SELECT (SELECT count(*) FROM pg_replication_slots), (SELECT count(*) FROM pg_stat_replication),
			       EXISTS (SELECT FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolreplication) OR rolname = 'rds_replication' AND pg_has_role(oid, 'MEMBER')),
			       ARRAY(SELECT rolname::text FROM pg_roles WHERE rolname = ANY($1) UNION SELECT proname::text FROM pg_proc WHERE proname = ANY($1))`,
			allMarkers()).Scan(&f.Slots, &f.Senders, &f.Replicates, &named)
	}
	if err != nil {
		return f, fmt.Errorf("read the server's settings: %w", err)
	}
	f.host = detectHost(append(markers, named...))
	return f, nil
}

// number returns a setting in its own unit, or 0 for one that the server lacks.
func (f serverFacts) number(name string) int {
	n, _ := strconv.Atoi(f.settings[name].Value)
	return n
}

func (f serverFacts) fixFor(name string, value any) []string {
	return f.host.fixFor(f.settings[name], fmt.Sprint(value))
}

// checkSettings reports the settings that would stop or endanger the reader, whose slot is own. It does no I/O. It
// ignores the timeouts of statements, locks, sessions and transactions, which every connection turns off.
func (p Reader) checkSettings(n check.Notes, f serverFacts, own pg.Slot) {
	n.OK("Postgres %s, %s", f.settings["server_version"].Value, f.host.name)
	if f.settings["server_encoding"].Value == "SQL_ASCII" {
		n.Add(check.Warning, "the database's encoding is SQL_ASCII, so it may hold bytes that are not UTF-8, which stop their table or the stream",
			"repair such values, or move the data to a database in UTF8")
	}
	if !p.Streams {
		return
	}
	if f.Standby {
		f.checkStandby(n, own)
	}
	if err := f.CheckMinor(); err != nil {
		n.Report(check.Tolerate(err))
	}
	if f.WALLevel != "logical" {
		n.Add(check.Problem, fmt.Sprintf("wal_level is %s, and change capture needs logical", f.WALLevel), f.fixFor("wal_level", "logical")...)
	}
	f.checkCapacity(n, "max_replication_slots", f.Slots, !own.Exists)
	senders := f.Senders
	if names := f.settings["synchronous_standby_names"].Value; pg.MayMatchStandbyNames(names, f.settings["application_name"].Value) {
		n.Add(check.Warning, fmt.Sprintf("synchronous_standby_names is %s, which matches Tailrace too, so the stream takes a second WAL sender and reconnects every few seconds to stay out of it", pg.Literal(names)),
			"list just the standbys, each by its application_name")
		if !own.Active {
			senders++
		}
	}
	f.checkCapacity(n, "max_wal_senders", senders, !own.Active)
	if f.number("max_slot_wal_keep_size") < 0 && p.Ceiling != "" {
		n.Add(check.Warning, "max_slot_wal_keep_size is not set, so a slot that nothing reads can fill the server's disk",
			append([]string{p.Ceiling + ", or set Postgres's own limit, in megabytes that the disk can spare:"}, f.fixFor("max_slot_wal_keep_size", keptWALMegabytes)...)...)
	}
	if timeout := time.Duration(f.number("wal_sender_timeout")) * time.Millisecond; timeout > 0 && timeout < shortestSenderTimeout {
		n.Add(check.Warning, fmt.Sprintf("wal_sender_timeout is %v, so a short pause of the network ends the stream", timeout),
			f.fixFor("wal_sender_timeout", time.Minute.Milliseconds())...)
	}
	if timeout := time.Duration(f.number("idle_replication_slot_timeout")) * time.Second; timeout > 0 {
		n.Add(check.Warning, fmt.Sprintf("idle_replication_slot_timeout is %v, so a longer stop loses the slot and needs a new snapshot", timeout),
			f.fixFor("idle_replication_slot_timeout", 0)...)
	}
}

// checkCapacity checks that there is one free slot or sender for the stream, if it needs one, and one more for a
// re-snapshot.
func (f serverFacts) checkCapacity(n check.Notes, name string, used int, needed bool) {
	limit := f.number(name)
	free, raise := limit-used, f.fixFor(name, used+headroom)
	switch {
	case needed && free <= 0:
		n.Add(check.Problem, fmt.Sprintf("%s is %d, and none is free", name, limit), raise...)
	case free <= 0 || (needed && free == 1):
		n.Add(check.Warning, fmt.Sprintf("%s is %d, which leaves none for a re-snapshot of a table while the others stream", name, limit), raise...)
	}
}
