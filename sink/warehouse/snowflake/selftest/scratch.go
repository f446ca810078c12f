package selftest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

const (
	// markerName is a table that is made first and dropped last. It keeps a second self-test out of the schema, and
	// tells --clean what there is to remove.
	markerName = "SELFTEST_RUN"
	// A mirror gives its own schema, and its temporary objects, a name that begins with productPrefix.
	productPrefix = "_TAILRACE_"
	// tablePrefix begins the name of each made-up table.
	tablePrefix = "SELFTEST_"
)

// validID matches the ID of a self-test, which names its folder and its log. No real log's ID has a hyphen, so no real
// mirror's pipe loads the files.
var validID = regexp.MustCompile(`^selftest-[a-z0-9]{10}$`)

// objectKinds are the kinds of object that a mirror makes, in an order in which they can be dropped.
var objectKinds = []string{"TASK", "PIPE", "STREAM", "VIEW", "TABLE", "STAGE", "FILE FORMAT"}

// scratch is the schema and the folder of a self-test. The schema may hold other objects, but claim has made sure that
// none of those has a name that the self-test may use. So the name alone tells what is to be removed.
type scratch struct {
	plan warehouse.Plan
	// ownNames has the names of the mirror's own objects.
	ownNames map[string]bool
	folderOf func(id string) objectstore.Location

	id         string
	madeSchema bool
	// mayHaveFiles is false until the folder has proved writable.
	mayHaveFiles bool
}

type object struct{ kind, name string }

func (o object) String() string { return strings.ToLower(o.kind) + " " + o.name }

func newScratch(plan warehouse.Plan, statements []string, folderOf func(string) objectstore.Location) *scratch {
	s := &scratch{plan: plan, ownNames: map[string]bool{}, folderOf: folderOf}
	inSchema := regexp.MustCompile(regexp.QuoteMeta(plan.Schema()) + `\."?([\w$]+)`)
	for _, match := range inSchema.FindAllStringSubmatch(strings.Join(statements, "\n"), -1) {
		s.ownNames[strings.ToUpper(match[1])] = true
	}
	return s
}

func (s *scratch) folder() objectstore.Location { return s.folderOf(s.id) }

func (s *scratch) openFolder(ctx context.Context) (objectstore.Store, error) {
	store, err := objectstore.Open(ctx, s.folder())
	s.mayHaveFiles = err == nil
	return store, err
}

func (s *scratch) mayUse(o object) bool {
	return s.ownNames[o.name] || strings.HasPrefix(o.name, tablePrefix) || strings.HasPrefix(o.name, productPrefix) || warehouse.IsLoadTable(o.name)
}

// survey returns the objects of the schema, and whether it exists.
func (s *scratch) survey(ctx context.Context, session warehouse.Reader) (objects []object, exists bool, err error) {
	if name := s.plan.OwnSchema(); strings.HasPrefix(name, productPrefix) || name == "INFORMATION_SCHEMA" {
		return nil, false, check.Errorf("--schema has a name that is kept for a real mirror or for Snowflake").WithFix("name a new schema")
	}
	schemas, err := showNames(ctx, session, "SHOW SCHEMAS LIKE "+s.plan.Literal(s.plan.OwnSchema())+" IN DATABASE "+s.plan.Database)
	if !slices.Contains(schemas, s.plan.OwnSchema()) {
		return nil, false, err
	}
	for _, kind := range objectKinds {
		names, err := showNames(ctx, session, "SHOW "+kind+"S IN SCHEMA "+s.plan.Schema())
		if err != nil {
			return nil, false, err
		}
		for _, name := range names {
			objects = append(objects, object{kind, name})
		}
	}
	return objects, true, nil
}

// claim makes the schema the self-test's. If it fails, it has made nothing.
func (s *scratch) claim(ctx context.Context, session warehouse.Reader) error {
	objects, exists, err := s.survey(ctx, session)
	if err == nil {
		err = s.checkFree(objects)
	}
	if err != nil {
		return err
	}
	// An interruption must not leave it unknown whether these statements have run.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
	defer cancel()
	s.id, s.madeSchema = "selftest-"+strings.ToLower(rand.Text()[:10]), !exists
	if s.madeSchema {
		if err := execute(ctx, session, "CREATE SCHEMA "+s.plan.Schema()); err != nil {
			return check.WithFix(err, "have an administrator run what tailrace snowflake setup prints, which with provided=true includes its selftest-grants")
		}
	}
	err = execute(ctx, session, fmt.Sprintf("CREATE TABLE %s AS\nSELECT %s AS id, %s AS folder, '%t' AS made_schema",
		s.plan.Own(markerName), s.plan.Literal(s.id), s.plan.Literal(s.folder().String()), s.madeSchema))
	if err != nil && s.madeSchema {
		err = errors.Join(err, s.dropSchema(ctx, session))
	}
	return err
}

func (s *scratch) checkFree(objects []object) error {
	if slices.Contains(objects, object{"TABLE", markerName}) {
		return check.Errorf("another self-test is using the scratch schema, or was killed there").
			WithFix("wait for it, or remove what it left by running the same command with --clean")
	}
	if slices.ContainsFunc(objects, func(o object) bool { return o.kind == "VIEW" && strings.HasSuffix(o.name, "$LIVE") }) {
		return check.Errorf("the scratch schema has the tables of a real mirror").WithFix("name a new schema with --schema")
	}
	if at := slices.IndexFunc(objects, s.mayUse); at >= 0 {
		return check.Errorf("the scratch schema has a %s, and the self-test may need that name", objects[at]).WithFix("name a new schema with --schema")
	}
	return nil
}

// adopt takes over what a killed self-test has left.
func (s *scratch) adopt(ctx context.Context, session warehouse.Reader) error {
	objects, _, err := s.survey(ctx, session)
	if err != nil {
		return err
	}
	var rows []row
	if slices.Contains(objects, object{"TABLE", markerName}) {
		if rows, err = query(ctx, session, "SELECT id, folder, made_schema FROM "+s.plan.Own(markerName)); err != nil {
			return err
		}
	}
	if len(rows) != 1 || !validID.MatchString(rows[0][0]) {
		return check.Errorf("no self-test has left anything in that schema").WithFix("check --schema")
	}
	if s.id, s.madeSchema = rows[0][0], rows[0][2] == "true"; rows[0][1] != s.folder().String() {
		return check.Errorf("the self-test in that schema had another folder").WithFix("give the --stage and the --name that it had")
	}
	s.mayHaveFiles = true
	return nil
}

// remove removes as much as it can of what the self-test made. The marker stays for as long as anything else does.
func (s *scratch) remove(ctx context.Context, session warehouse.Reader) error {
	objects, _, err := s.survey(ctx, session)
	problems := []error{err}
	for _, o := range objects {
		if !s.mayUse(o) || o.name == markerName {
			continue
		}
		if err := execute(ctx, session, "DROP "+o.kind+" IF EXISTS "+s.plan.Own(snowsql.QuoteExact(o.name))); err != nil {
			problems = append(problems, fmt.Errorf("%s is left: %w", o, err))
		}
	}
	// The attempt is made in any case, since a failed test of a local folder may have made that folder.
	if err := s.removeFiles(ctx); err != nil && s.mayHaveFiles {
		problems = append(problems, fmt.Errorf("files may be left: %w", err))
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	if s.madeSchema && !slices.ContainsFunc(objects, func(o object) bool { return !s.mayUse(o) }) {
		return execute(ctx, session, "DROP SCHEMA IF EXISTS "+s.plan.Schema()+" CASCADE")
	}
	return execute(ctx, session, "DROP TABLE IF EXISTS "+s.plan.Own(markerName))
}

// dropSchema drops a schema that claim has made, unless another self-test has come to use it.
func (s *scratch) dropSchema(ctx context.Context, session warehouse.Reader) error {
	objects, _, err := s.survey(ctx, session)
	if err == nil && len(objects) == 0 {
		err = execute(ctx, session, "DROP SCHEMA IF EXISTS "+s.plan.Schema())
	}
	if err != nil {
		return fmt.Errorf("the empty scratch schema is left: %w", err)
	}
	return nil
}

func (s *scratch) removeFiles(ctx context.Context) error {
	if s.folder().Bucket == "" {
		return os.RemoveAll(s.folder().Path)
	}
	store, err := objectstore.Connect(ctx, s.folder())
	if err == nil {
		err = stage.LostLog(store, s.id).Erase(ctx)
	}
	if errors.Is(err, objectstore.ErrNoBucket) {
		return nil
	}
	return err
}
