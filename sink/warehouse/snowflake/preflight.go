package snowflake

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
)

const askAdministrator = "have an administrator run %s"

// Preflight returns, joined, every problem that would keep a mirror of the tables from starting, as far as reading can
// tell. It resumes no warehouse.
func Preflight(ctx context.Context, cfg Config, layout Layout, tables []*envelope.Table) error {
	_, earlier := Plan(layout, tables)
	w, err := Open(ctx, cfg, layout, slog.New(slog.DiscardHandler))
	if serverErr, ok := errors.AsType[*gosnowflake.SnowflakeError](err); ok && serverErr.Number == gosnowflake.ErrObjectNotExistOrAuthorized {
		// The login error does not say whether the database or the warehouse is at fault, and the other checks need
		// neither.
		earlier, cfg.Database, cfg.Warehouse = errors.Join(earlier, err), "", ""
		w, err = Open(ctx, cfg, layout, slog.New(slog.DiscardHandler))
	}
	if err != nil {
		return errors.Join(err, earlier)
	}
	defer w.Close()
	rows, err := queryRows(ctx, w.query, "SELECT CURRENT_ROLE() AS role, CURRENT_WAREHOUSE() AS warehouse")
	if len(rows) == 0 {
		return errors.Join(err, earlier)
	}
	problems := []error{earlier}
	if layout.Warehouse == "" && rows[0]["warehouse"] == "" {
		problems = append(problems, check.Errorf("user %s has no default warehouse", cfg.user).WithFix("add warehouse=NAME to the target's URL"))
	}
	problems = append(problems, w.checkObjects(ctx), w.checkGrants(ctx, snowsql.QuoteExact(rows[0]["role"]), tables))
	return errors.Join(problems...)
}

// unquoted returns the name that an identifier stands for, so that two spellings can be compared.
func unquoted(identifier string) string {
	pieces := strings.Split(identifier, `"`)
	for i := 0; i < len(pieces); i += 2 {
		pieces[i] = strings.ToUpper(pieces[i])
	}
	return strings.Join(pieces, "")
}

// showLists reports whether the result of a SHOW statement has a name.
func (w *Warehouse) showLists(ctx context.Context, statement, name string) (bool, error) {
	rows, err := queryRows(ctx, w.query, statement)
	return slices.ContainsFunc(rows, func(row map[string]string) bool { return strings.ReplaceAll(row["name"], `"`, "") == unquoted(name) }), err
}

// checkObjects checks the objects that the mirror needs and Tailrace never creates.
func (w *Warehouse) checkObjects(ctx context.Context) error {
	var problems []error
	l := w.script.layout
	for _, object := range []struct{ kind, name string }{{"DATABASE", l.Database}, {"WAREHOUSE", l.Warehouse}} {
		if object.name == "" {
			continue
		}
		name := snowsql.Identifier(object.name)
		found, err := w.showLists(ctx, "SHOW "+object.kind+"S", name)
		if err == nil && !found {
			err = check.Error{
				Problem: fmt.Sprintf("%s %s does not exist, or the role may not use it", strings.ToLower(object.kind), name),
				Fix:     "correct the target's URL, or " + askAdministrator, Statement: "CREATE " + object.kind + " IF NOT EXISTS " + name,
			}
		}
		problems = append(problems, err)
	}
	if l.Provided {
		problems = append(problems, w.checkProvided(ctx))
	} else if w.script.usesSnowpipe() {
		problems = append(problems, w.checkIntegration(ctx))
	}
	return errors.Join(problems...)
}

func (w *Warehouse) checkIntegration(ctx context.Context) (err error) {
	name := snowsql.Identifier(w.script.layout.Integration)
	if found, err := w.showLists(ctx, "SHOW INTEGRATIONS", name); err != nil {
		return err
	} else if !found {
		return check.Errorf("storage integration %s does not exist, or the role may not use it", name).
			WithFix("have an administrator run what tailrace snowflake setup prints")
	}
	rows, err := queryRows(ctx, w.query, "DESCRIBE INTEGRATION "+name)
	for _, row := range rows {
		switch value := row["property_value"]; row["property"] {
		case "ENABLED":
			if value != "true" {
				err = errors.Join(err, check.Error{
					Problem: "storage integration " + name + " is disabled", Fix: askAdministrator,
					Statement: "ALTER STORAGE INTEGRATION " + name + " SET ENABLED = TRUE",
				})
			}
		case "STORAGE_ALLOWED_LOCATIONS":
			covers := func(location string) bool { return location == "*" || strings.HasPrefix(w.script.folder(), location) }
			if !slices.ContainsFunc(strings.Split(value, ","), covers) {
				err = errors.Join(err, check.Errorf("storage integration %s allows %s, and the batches are in %s",
					name, value, w.script.folder()).
					WithFix("add that to its STORAGE_ALLOWED_LOCATIONS, or name another with storage_integration"))
			}
		}
	}
	return err
}

// checkGrants reports each grant of Setup that a role lacks.
func (w *Warehouse) checkGrants(ctx context.Context, role string, tables []*envelope.Table) error {
	granted, readErr := w.readGrants(ctx, role)
	_, needed := w.script.adminStatements(role, "", tables, driver.CloudIDs{})
	var problems []error
	for _, g := range needed {
		// The role creates a schema that is missing, and then owns it.
		if schema, isSchema := strings.CutPrefix(g.object, "SCHEMA "+w.script.Database+"."); isSchema && !w.script.layout.Provided {
			// An error here means that the database is missing, which checkObjects reports.
			if exists, _ := w.showLists(ctx, "SHOW SCHEMAS IN DATABASE "+w.script.Database, schema); !exists {
				continue
			}
		}
		g.privileges = strings.Join(slices.DeleteFunc(strings.Split(g.privileges, ", "), func(privilege string) bool {
			return granted[grant{privilege, unquoted(g.object)}] || granted[grant{"OWNERSHIP", unquoted(g.object)}]
		}), ", ")
		if g.privileges != "" {
			problems = append(problems, check.Error{
				Problem: fmt.Sprintf("role %s lacks %s on %s", role, g.privileges, g.object),
				Fix:     askAdministrator, Statement: g.to(role), Tolerable: readErr != nil,
			})
		}
	}
	if problems != nil && readErr != nil {
		problems = slices.Insert(problems, 0, check.Tolerate(fmt.Errorf("not all of the role's grants could be read: %w", readErr)))
	}
	return errors.Join(problems...)
}

// readGrants returns each privilege of a role and of the roles that it inherits from, as far as they can be read.
func (w *Warehouse) readGrants(ctx context.Context, role string) (granted map[grant]bool, readErr error) {
	granted = map[grant]bool{}
	for grantees, i := []string{"ROLE " + role, "ROLE PUBLIC"}, 0; i < len(grantees); i++ {
		rows, err := queryRows(ctx, w.query, "SHOW GRANTS TO "+grantees[i])
		if err != nil {
			readErr = err
		}
		for _, row := range rows {
			kind := strings.ReplaceAll(row["granted_on"], "_", " ")
			object := kind + " " + row["name"]
			if kind == "ACCOUNT" {
				object = kind
			}
			granted[grant{row["privilege"], unquoted(object)}] = true
			// PUBLIC has dozens of the roles of Snowflake's own database.
			inherited := strings.HasSuffix(kind, "ROLE") && row["privilege"] == "USAGE" && !strings.HasPrefix(row["name"], "SNOWFLAKE.")
			if inherited && !slices.Contains(grantees, object) {
				grantees = append(grantees, object)
			}
		}
	}
	return granted, readErr
}
