package connector

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

type publicationConfig struct {
	name, mode string
	viaRoot    bool
	// narrowed is set if the publication is to leave out the skipped operations.
	narrowed   bool
	identities []identityRule
}

// identityRule is an entry of replica.identity.autoset.values.
type identityRule struct {
	tables debezium.Patterns
	// kind is a value of pg_class.relreplident.
	kind, index string
}

var (
	identityEntry = regexp.MustCompile(`(?i)^([^\s:]+):(DEFAULT|FULL|NOTHING|INDEX +(\S+))$`)
	plainName     = regexp.MustCompile(`^[A-Za-z_][\w$]*$`)
)

func readPublicationConfig(v properties.Values) publicationConfig {
	p := publicationConfig{
		name: v.Text("publication.name"), mode: v.Text("publication.autocreate.mode"), viaRoot: v.Bool("publish.via.partition.root"),
		narrowed: v.Has("skipped.operations"),
	}
	p.name = identifier(p.name)
	if p.name == "" || len(p.name) > 63 {
		v.Fail("publication.name", "must have from 1 to 63 bytes")
	}
	for _, entry := range v.List("replica.identity.autoset.values") {
		parts := identityEntry.FindStringSubmatch(entry)
		if parts == nil {
			v.Fail("replica.identity.autoset.values", "has %.200q", entry).WithFix("write SCHEMA.TABLE: and then DEFAULT, FULL, NOTHING or INDEX NAME")
			continue
		}
		tables, err := debezium.CompilePatterns(parts[1])
		if err != nil {
			v.Fail("replica.identity.autoset.values", "%w", err)
		}
		p.identities = append(p.identities, identityRule{tables, strings.ToLower(parts[2][:1]), identifier(parts[3])})
	}
	return p
}

// identifier reads a name as SQL would, since Debezium puts the name into its statements unquoted.
func identifier(name string) string {
	if plainName.MatchString(name) {
		return strings.ToLower(name)
	}
	return strings.Trim(name, `"`)
}

// publish sets replica identities, creates the publications if there are none, and adds the captured tables to them. A
// run that only resumes streaming adds no table here, since the slot lacks such a table's earlier changes. watchTables
// adds it later, with a backfill.
func (t *task) publish(ctx context.Context, slot pg.Slot, snapshot bool) error {
	if err := t.setIdentities(ctx); err != nil {
		return err
	}
	relations, err := t.catalog.relations(ctx, t.conn)
	if err != nil {
		return err
	}
	found, err := t.readPublications(ctx)
	if err != nil {
		return err
	}
	p, err := t.createPublications(ctx, found, relations, slot)
	if err != nil {
		return err
	}
	resumes := !snapshot && t.Stored.exists() && found.main.exists() && slot.Plugin == "pgoutput"
	if !resumes && !t.server.Standby {
		moves, err := t.postponeShared(ctx, t.planMoves(p, relations))
		if err != nil {
			return err
		}
		t.warnOfRemovals(ctx, moves)
		for _, m := range moves {
			// Another connector may have been quicker, or the table dropped meanwhile.
			err := t.runDDL(ctx, m.statement())
			if err != nil && !pg.HasCode(err, pgerrcode.DuplicateObject) && !pg.HasCode(err, pgerrcode.UniqueViolation) &&
				!pg.HasCode(err, pgerrcode.UndefinedTable) {
				return err
			}
		}
	}

	listings, err := pg.ReadPublication(ctx, t.conn, t.publication.name)
	if err != nil {
		return err
	}
	for _, r := range relations {
		if _, listed := listings[r.OID]; !listed && r.captured && !r.Partition && !r.Partitioned && (!r.Logged || !t.managesTables(p) || t.server.Standby) {
			t.Logger.WarnContext(ctx, "table is not in the publication, so its changes are not sent", "table", r.TableName, "publication", t.publication.name)
		}
	}
	if err := t.reportFaults(ctx); err != nil {
		return err
	}
	return t.checkOperations(ctx)
}

// reportFaults logs each table on which the publication has newly come to make UPDATE and DELETE fail.
func (t *task) reportFaults(ctx context.Context) error {
	faults, err := pg.PublicationFaults(ctx, t.conn, t.server, t.publication.name)
	if err != nil {
		return err
	}
	before := t.faults
	t.faults = map[string]bool{}
	for _, fault := range faults {
		t.faults[fault.Err.Error()] = true
		if !before[fault.Err.Error()] {
			t.Logger.ErrorContext(ctx, "the publication makes the application's writes fail", "cause", fault.Err)
		}
	}
	return nil
}

// createPublications creates the publications if they are missing, and returns their state.
func (t *task) createPublications(ctx context.Context, p publications, relations []relation, slot pg.Slot) (publications, error) {
	statement, planned, err := t.planCreation(p, relations)
	if err == nil {
		err = t.rejectUnstreamedTables(ctx, relations, planned.main.ViaRoot)
	}
	if err == nil && t.isNew {
		err = errors.Join(t.insertsOnlyTables(relations)...)
	}
	if err == nil && statement == "" && !slot.Exists {
		err = t.awaitInserts(ctx, &p)
	}
	if err != nil || statement == "" {
		return p, err
	}
	// Another connector may have been quicker.
	if err := t.runDDL(ctx, statement); err != nil && !pg.HasCode(err, pgerrcode.DuplicateObject) && !pg.HasCode(err, pgerrcode.UniqueViolation) {
		return p, err
	}
	if p, err = t.readPublications(ctx); err == nil && !p.main.exists() {
		err = source.Interrupted(fmt.Errorf("publication %s was not made, since another connector was setting up its own", t.publication.name))
	}
	return p, err
}

func (t *task) mayCreate(ctx context.Context) (may bool, err error) {
	err = t.conn.QueryRow(ctx, `SELECT has_database_privilege(current_database(), 'CREATE')`).Scan(&may)
	return may, err
}

// runDDL changes a publication at the start of a run, and retries for as long as it meets a lock.
func (t *task) runDDL(ctx context.Context, statement string) error {
	err := pg.RetryDDL(ctx, t.conn, t.Logger, t.executor(ctx, statement))
	if pg.HasCode(err, pgerrcode.InsufficientPrivilege) || pg.HasCode(err, pgerrcode.ReadOnlySQLTransaction) {
		return check.Errorf("role %s cannot publish the tables here, which takes their owner, or for all tables a superuser", t.server.Role).
			WithFix("have one run on the primary: %s", statement)
	}
	return err
}

func (t *task) warnOfRemovals(ctx context.Context, moves []move) {
	var removed []string
	for _, m := range moves {
		if m.to == "" && !m.table.captured {
			removed = append(removed, m.table.String())
		}
	}
	if removed != nil && t.publication.mode == "filtered" {
		t.Logger.WarnContext(ctx, "tables are taken out of the filtered publication, and any other connector that reads it loses their changes",
			"publication", t.publication.name, "tables", removed, "fix", "give each its own publication.name")
	}
}

// publishable are the operations that a publication can send, in the order of its flags.
var publishable = [...]struct {
	op   envelope.Op
	name string
}{{envelope.Create, "insert"}, {envelope.Update, "update"}, {envelope.Delete, "delete"}, {envelope.Truncate, "truncate"}}

// checkOperations warns if the publication leaves out an operation that the connector does not skip. That happens if it
// was created under an earlier skipped.operations.
func (t *task) checkOperations(ctx context.Context) error {
	var sends [len(publishable)]bool
	err := t.conn.QueryRow(ctx, `SELECT ARRAY[pubinsert, pubupdate, pubdelete, pubtruncate] FROM pg_publication WHERE pubname = $1`, t.publication.name).Scan(&sends)
	for i, o := range publishable {
		if err == nil && !sends[i] && !t.skips(o.op) {
			t.Logger.WarnContext(ctx, "the publication leaves out an operation that is not in skipped.operations",
				"publication", t.publication.name, "operation", o.name, "fix", "add it with ALTER PUBLICATION ... SET (publish = ...)")
		}
	}
	return err
}

// planCreation returns the statement that creates the publications, or "" if the main one exists. It also returns their
// state after that statement.
func (t *task) planCreation(p publications, relations []relation) (statement string, _ publications, err error) {
	config := &t.publication
	switch {
	case config.mode == "filtered" && p.main.ForAll:
		return "", p, check.Errorf("publication %s is for all tables, and cannot be filtered", config.name).
			WithFix("drop it, choose another publication.name, or set publication.autocreate.mode=all_tables")
	case p.main.exists():
		return "", p, nil
	}
	create := "CREATE PUBLICATION " + pgx.Identifier{config.name}.Sanitize()
	options := t.publicationOptions(t.publishedOperations(), config.viaRoot)
	p.main = publicationState{Name: config.name, ViaRoot: config.viaRoot, ForAll: config.mode == "all_tables"}
	switch config.mode {
	case "disabled":
		return "", p, check.Errorf("publication %s does not exist, and publication.autocreate.mode is disabled", config.name).
			WithFix("run %s FOR TABLE and their names", create)
	case "no_tables":
		return create + options, p, nil
	case "all_tables":
		return create + " FOR ALL TABLES" + options, p, t.checkIdentities(relations)
	}

	p.inserts = publicationState{Name: config.insertsName(), Active: true}
	tables := map[string][]string{}
	for _, m := range t.planMoves(p, relations) {
		tables[m.to] = append(tables[m.to], "ONLY "+m.table.sql())
	}
	if len(tables) == 0 {
		return "", p, check.Errorf("no table passes the filters, so a filtered publication cannot be made").
			WithFix("check table.include.list, whose patterns match all of schema.table")
	}
	forTables := func(publication string) string {
		if tables[publication] == nil {
			return ""
		}
		return " FOR TABLE " + strings.Join(tables[publication], ", ")
	}
	// An earlier main publication may have left its publication of inserts behind.
	dropStale := "DROP PUBLICATION IF EXISTS " + pgx.Identifier{p.inserts.Name}.Sanitize()
	return create + forTables(p.main.Name) + options + "; " + dropStale + "; " + t.createInserts(forTables(p.inserts.Name), insertOperations, config.viaRoot), p, nil
}

// checkIdentities rejects a publication FOR ALL TABLES that would make the application's writes fail.
func (t *task) checkIdentities(relations []relation) error {
	keyless := slices.DeleteFunc(slices.Clone(relations), func(r relation) bool { return !r.lacksIdentity() })
	if len(keyless) == 0 || (!t.publishes(envelope.Update) && !t.publishes(envelope.Delete)) {
		return nil
	}
	var names []string
	for _, r := range keyless[:min(len(keyless), maxNamedTables)] {
		names = append(names, r.String())
	}
	if more := len(keyless) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	err := pg.ErrorWithSQL("a publication FOR ALL TABLES would make Postgres refuse UPDATE and DELETE on the tables that have no replica identity: "+strings.Join(names, ", "),
		"set publication.autocreate.mode=filtered, which publishes only the inserts of such a table, or give each a primary key or an identity, as with %s",
		fullIdentitySQL(keyless[0]))
	if !t.retryAt.IsZero() { // setIdentities has met a lock, so another attempt may succeed.
		return source.Interrupted(err)
	}
	return err
}

// maxNamedTables keeps an error short enough to read.
const maxNamedTables = 50

// insertOperations are the operations that need no replica identity.
const insertOperations = "insert, truncate"

// createInserts returns the statement that makes the publication of inserts.
func (t *task) createInserts(tables, operations string, viaRoot bool) string {
	return "CREATE PUBLICATION " + pgx.Identifier{t.publication.insertsName()}.Sanitize() + tables + t.publicationOptions(operations, viaRoot)
}

// publishedOperations lists the operations that the config asks for.
func (t *task) publishedOperations() string {
	var published []string
	for _, o := range publishable {
		if t.publishes(o.op) {
			published = append(published, o.name)
		}
	}
	return strings.Join(published, ", ")
}

func (t *task) publishes(op envelope.Op) bool {
	return !t.publication.narrowed || !t.Settings().Records.Release.Since(3, 7) || !t.skips(op)
}

func (t *task) publicationOptions(operations string, viaRoot bool) string {
	options := fmt.Sprintf("publish = '%s', publish_via_partition_root = %t", operations, viaRoot)
	if t.server.SendsGenerated() {
		options += ", publish_generated_columns = stored"
	}
	return " WITH (" + options + ")"
}
