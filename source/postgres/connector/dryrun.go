package connector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
	"github.com/tailrace-cdc/tailrace/source/postgres/preflight"
)

// dryRun goes through the start of a run, and leaves out all that writes, including database.initial.statements.
type dryRun struct{ task *task }

// newDryRun takes the stored offset or nil. The run's warnings go to the logger. Even if the offset is damaged, the dry
// run that is returned can check the tables.
func (c *config) newDryRun(ctx context.Context, s preflight.Session, offset []byte, logger *slog.Logger) (_ *dryRun, err error) {
	given := plugin.Task{Meter: metrics.New(metrics.Source, "", 0, 0), Logger: logger}
	t := new(*c).newTask(ctx, given, s.Server.Database) // The config is copied, since describeStart changes it.
	t.conn, t.server = s.Conn, s.Server
	t.Stored, _, err = parseOffset(offset)
	t.reached, t.midSnapshot, t.isNew = t.Stored.start(), t.Stored.midSnapshot(), !t.Stored.exists()
	return &dryRun{t}, err
}

// describeStart says where the run would start, or why it could not.
func (r *dryRun) describeStart(ctx context.Context, slot pg.Slot) (string, error) {
	t := r.task
	if t.Settings().Snapshot.Stream {
		// Whoever reads the slot has moved it since the offset was read.
		t.trustSlot = t.trustSlot || slot.Active
		t.readHistory(ctx)
		switch gap, err := t.findGap(ctx, slot); {
		case err != nil:
			return "", err
		case gap == "":
		case !t.wantsSnapshot() && !t.Settings().Snapshot.OnGap:
			return "", errGap(gap)
		default:
			return "", check.Error{Problem: gap + ", so it starts over with a snapshot, which has no record for the rows deleted meanwhile", Tolerable: true}
		}
	}
	switch {
	case t.wantsSnapshot():
		return "it starts with a snapshot", nil
	case t.Stored.exists():
		return fmt.Sprintf("the stored offset carries over: it goes on from %s, with no snapshot", max(t.reached, slot.Confirmed)), nil
	default:
		return "it has no offset, and starts where its slot does, with no snapshot", nil
	}
}

// readHistory reads the server's identity and timeline history. If the role cannot, the offset is not compared with
// them. The missing permission is a finding of its own.
func (t *task) readHistory(ctx context.Context) {
	repl, err := pg.ConnectForReplication(ctx, t.address)
	if err == nil {
		defer disconnect(repl)
		t.identity, err = t.server.Identity(ctx, repl)
	}
	if err == nil && !t.server.Standby {
		t.history, err = pg.ReadHistory(ctx, repl)
	}
	if err != nil {
		t.Stored.Source, t.Stored.Timeline = "", 0
	}
}

// CheckTables implements debezium.TableChecker. It checks the publications too.
func (r *dryRun) CheckTables(ctx context.Context) (int, error) {
	t := r.task
	_, invalid := openCatalog(ctx, t)
	relations, err := (&catalog{settings: t.Settings()}).relations(ctx, t.conn)
	if err != nil {
		return 0, err
	}
	var captured []uint32
	for _, r := range relations {
		if r.captured {
			captured = append(captured, r.OID)
		}
	}
	problems := []error{invalid, t.checkAccess(ctx, captured)}
	if t.Settings().Snapshot.Stream {
		problems = append(problems, t.checkPublication(ctx, relations))
	}
	return len(captured), errors.Join(problems...)
}

// checkAccess reports the tables that the role cannot read. That is only a warning if no snapshot of the table is due.
func (t *task) checkAccess(ctx context.Context, tables []uint32) error {
	access, err := pg.ReadAccess(ctx, t.conn, tables)
	problems, plan := []error{err}, &t.Settings().Snapshot
	for _, a := range access {
		var m debezium.Matcher
		name := debezium.TableName{Schema: a.Schema, Name: a.Name}
		due := t.wantsSnapshot() && plan.Queries[name] == "" && m.Admits(debezium.Filter{Include: plan.Tables}, name.String())
		for _, problem := range a.Problems(t.server.Role) {
			if !due {
				problem = check.Tolerate(problem)
			}
			problems = append(problems, problem)
		}
	}
	return errors.Join(problems...)
}

// checkPublication checks the publication in the state in which the run would leave it.
func (t *task) checkPublication(ctx context.Context, relations []relation) error {
	listings, err := pg.ReadPublication(ctx, t.conn, t.publication.name)
	if err != nil {
		return err
	}
	current, err := t.readPublications(ctx)
	if err != nil {
		return err
	}
	for i, r := range relations {
		relations[i].Identified = r.Identified || t.setsIdentity(r)
	}
	creation, planned, invalid := t.planCreation(current, relations)
	if invalid != nil {
		return invalid
	}
	p := pg.Publishing{Publication: t.publication.name, Statement: creation, All: creation != "" && planned.main.ForAll}
	var statements []string
	moved := map[uint32]string{}
	for _, m := range t.planMoves(planned, relations) {
		p.Tables, statements, moved[m.table.OID] = append(p.Tables, m.table.OID), append(statements, m.statement()), m.to
	}
	if creation == "" {
		p.Statement = strings.Join(statements, "; ")
	}

	faults, err := pg.PublicationFaults(ctx, t.conn, t.server, t.publication.name)
	if err != nil {
		return err
	}
	var problems []error
	for _, fault := range faults {
		if !fault.NoIdentity { // The run may still give the table a replica identity.
			problems = append(problems, fault.Err)
		}
	}
	unstreamed, err := t.unstreamedTables(ctx, relations, planned.main.ViaRoot)
	problems = append(append(problems, unstreamed...), err)
	for _, problem := range t.insertsOnlyTables(relations) {
		if !t.isNew {
			problem = check.Tolerate(problem)
		}
		problems = append(problems, problem)
	}
	for _, r := range relations {
		_, listed := listings[r.OID]
		if to, moves := moved[r.OID]; moves {
			listed = to == p.Publication
		}
		switch {
		case r.lacksIdentity() && listed:
			problems = append(problems, check.Tolerate(pg.ErrorWithSQL(
				fmt.Sprintf("table %s has no replica identity, so Postgres refuses its UPDATEs and DELETEs while it is published", r.TableName),
				"give it a primary key, or run %s", fullIdentitySQL(r))))
		case !listed && !planned.main.ForAll && !t.managesTables(planned) && r.captured && r.Logged && !r.Partition && !r.Partitioned:
			problems = append(problems, check.Tolerate(pg.ErrorWithSQL(
				fmt.Sprintf("table %s is not in publication %s, so its changes are not sent", r.TableName, p.Publication),
				"have its owner run %s", "ALTER PUBLICATION "+pgx.Identifier{p.Publication}.Sanitize()+" ADD TABLE "+r.sql())))
		}
	}
	if p.Statement != "" {
		invalid = p.Check(ctx, t.conn, t.server)
	}
	if invalid == nil && creation == "" {
		invalid = t.checkOperations(ctx)
	}
	return errors.Join(append(problems, invalid)...)
}

// Definitions implements debezium.TableChecker.
func (r *dryRun) Definitions(ctx context.Context) ([]envelope.Table, error) {
	c, err := openCatalog(ctx, r.task)
	if err != nil {
		return nil, err
	}
	tables, err := c.tables(ctx, r.task.conn)
	definitions := make([]envelope.Table, len(tables))
	for i, table := range tables {
		definitions[i] = *table.Table.Table
	}
	return definitions, err
}
