//go:build interop

package snowflake

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const (
	insertFilesStep  = "Snowpipe loads the files that insertFiles names"
	notificationStep = "The bucket notifies the pipe of new files"
	taskStep         = "The task applies the changes on its schedule"
	cleanupStep      = "Remove what the self-test made"
)

func startSelfTest(t *testing.T, m *rig.Mirror, flags ...string) *rig.Process {
	return rig.Start(t, slices.Concat([]string{
		"snowflake", "selftest", "--target", m.Target, "--stage", m.Stage, "--name", m.Source.Name, "--schema", "tailrace_selftest",
	}, flags)...)
}

func oneTable(t *testing.T) *rig.Source {
	return rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
}

var reportedStep = regexp.MustCompile(`(?m)^(passed|FAILED|warning|not run) +(?:[\d.]+s)?  (.*)\n((?: {19}.*\n)*)`)

// mustReport fails unless some steps have their outcomes, each written as the outcome and then, after bars, phrases of the
// detail. Every other step must have the outcome others, unless that is empty.
func mustReport(t *testing.T, r rig.Result, code int, others string, steps map[string]string) {
	t.Helper()
	named := 0
	for _, step := range reportedStep.FindAllStringSubmatch(r.Stdout, -1) {
		want, isNamed := steps[step[2]]
		if !isNamed {
			want = others
		} else {
			named++
		}
		parts := strings.Split(want, "|")
		if want != "" && (step[1] != parts[0] || slices.ContainsFunc(parts[1:], func(phrase string) bool { return !strings.Contains(step[3], phrase) })) {
			t.Errorf("step %q: want %s", step[2], want)
		}
	}
	if t.Failed() || r.Code != code || named != len(steps) {
		t.Fatalf("want exit code %d and the steps %q, got %d and:\n%s%s", code, steps, r.Code, r.Stdout, r.Stderr)
	}
}

// mustLeave fails unless the self-test's objects and files are gone, and its schema has only the given tables.
func mustLeave(t *testing.T, m *rig.Mirror, tables ...string) {
	t.Helper()
	m.MustHold("SELECT table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND table_schema = 'TAILRACE_SELFTEST'", tables...)
	if tables == nil {
		m.MustHold("SELECT schema_name FROM information_schema.schemata WHERE catalog_name = CURRENT_DATABASE() AND schema_name = 'TAILRACE_SELFTEST'")
	}
	for _, name := range slices.Concat(m.Steer("report", "").Objects, m.FilesHolding("")) {
		if strings.Contains(name, "TAILRACE_SELFTEST") || strings.Contains(name, "/selftest-") {
			t.Error(name, "is left")
		}
	}
}

func TestSelfTestPassesBesideARealMirror(t *testing.T) {
	t.Parallel()
	m := setups.Emulated.Mirror(t, oneTable(t))
	fixture.SetUp(t, m)
	m.Sync()
	// The source names the mirror's folder, and nothing listens at its address.
	file := filepath.Join(t.TempDir(), "mirror.properties")
	settings := "source = postgres://nobody@127.0.0.1:1/" + m.Source.Name + "\ntarget = " + m.Target + "\nstage = " + m.Stage + "\nexclude.columns = public.t.id\n"
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	r := rig.Run(t, "snowflake", "selftest", "--file", file, "--schema", "tailrace_selftest")
	mustReport(t, r, 0, "passed", map[string]string{insertFilesStep: "passed", notificationStep: "passed", taskStep: "passed", cleanupStep: "passed"})
	if !regexp.MustCompile(`(?s)Snowflake's version +9\.0\.0.*\nAUTOCOMMIT +false\n`).MatchString(r.Stdout) {
		t.Errorf("the report lacks the version or the parameters:\n%s", r.Stdout)
	}
	mustLeave(t, m)
	if !slices.ContainsFunc(m.Steer("report", "").Statements, func(s string) bool { return strings.Contains(s, "/"+m.Source.Name+"/batches/selftest-") }) {
		t.Error("the self-test's Snowflake stage is not within what the reader's policy covers")
	}
	// The mirror has applied one batch, so it would have kept the rows of the self-test's later batches.
	m.MustHold("SELECT batch FROM " + m.Own("staging") + " WHERE batch > 1")
	m.MustHold("SELECT id FROM public.t", "1")
}

func TestSelfTestKeepsASchemaThatItWasGiven(t *testing.T) {
	t.Parallel()
	m := internalStage.Mirror(t, oneTable(t))
	m.Target += "&provided=true&serverless=true"
	fixture.SetUp(t, m)
	startSelfTest(t, m).Wait().MustFail(t, "selftest-grants")
	m.Steer("administer", fixture.PrintSetup(t, m, "--only", "selftest-grants"))
	m.Tamper("CREATE TABLE " + m.Database() + ".tailrace_selftest.loading_dock AS SELECT 7 AS n") // Its name begins like a loading table's.
	mustReport(t, startSelfTest(t, m).Wait(), 0, "passed", map[string]string{insertFilesStep: "passed", notificationStep: "not run|not a bucket"})
	mustLeave(t, m, "LOADING_DOCK")
	m.MustHold("SELECT n FROM tailrace_selftest.loading_dock", "7")
	statements := slices.DeleteFunc(m.Steer("report", "").Statements, func(s string) bool { return !selfTestsOwn.MatchString(s) })
	if err := rig.Emulator(t).Parse(t.Context(), slices.Compact(slices.Sorted(slices.Values(statements)))); err != nil {
		t.Error(err)
	}
	if left, err := os.ReadDir(strings.TrimPrefix(m.Stage, "file://")); len(left) > 0 || err != nil {
		t.Error("the staging area has", left, err)
	}
}

// selfTestsOwn matches the statements that the self-test writes itself, apart from the long queries of its tables.
var selfTestsOwn = regexp.MustCompile(`SELFTEST_(RUN|COLLATED|STREAM|HANDLED|UPGRADED)|\) AS probe$|^(SHOW|DROP|ALTER SESSION|SELECT CURRENT_)|query_history`)

// misbehaviours has, for each way to steer the emulator wrong, the steps that have to find it.
var misbehaviours = []struct {
	action, argument string
	steps            map[string]string
}{
	{"misbehave", "ignore-case", map[string]string{
		"Keys under a DEFAULT_DDL_COLLATION that ignores case": `FAILED|matches_in_a_new_column: expected "1", found "2"`,
	}},
	{"misbehave", "round-decimals", map[string]string{
		"Conversions to integers and decimals": "FAILED|column a_decimal",
		"Edge values in inserts":               `FAILED|selftest_types, id="300", column a_decimal: expected "12345678901234567890.123456789012345678", found "1234567890123456`,
		"The queries of verify":                "FAILED|a_decimal",
	}},
	{"misbehave", "shift-time-zone", map[string]string{
		"Edge values in updates": `FAILED|id="202", column a_timestamptz: expected "2024-11-03 08:30:00.000000000", found "2024-11-03 07:30:00.000000000"`,
	}},
	{"misbehave", "lose-deletes", map[string]string{
		"Deletes":      `FAILED|selftest_orders, id="2": expected 0 of this row, found 1`,
		"A key change": `FAILED|id="3"`,
	}},
	{"misbehave", "pipe-drops-rows", map[string]string{insertFilesStep: "FAILED|has not loaded every row"}},
	{"pause", "true", map[string]string{taskStep: "FAILED|has not applied"}},
	{"misbehave", "task-ignores-autocommit", map[string]string{taskStep: "FAILED|AUTOCOMMIT"}},
}

// runMisbehaving runs the self-test with some misbehaviours at once, none of which may hide the steps that follow.
func runMisbehaving(t *testing.T, from, to int) {
	m := setups.Emulated.Mirror(t, rig.NewSource(t))
	m.Target += "&stall_timeout=4s"
	steps := map[string]string{"An absent value": "passed", "A truncation": "passed", "A renamed column": "passed", cleanupStep: "passed"}
	for _, c := range misbehaviours[from:to] {
		m.Steer(c.action, c.argument)
		maps.Copy(steps, c.steps)
	}
	mustReport(t, startSelfTest(t, m).Wait(), 1, "", steps)
	m.Steer("forgive", "")
	mustLeave(t, m)
}

func TestSelfTestNamesEachMisbehaviour(t *testing.T) {
	t.Parallel()
	runMisbehaving(t, 0, len(misbehaviours)-1) // A task that never runs cannot also fail.
}

func TestSelfTestFindsEachMisbehaviourAlone(t *testing.T) {
	t.Parallel()
	for i, c := range misbehaviours {
		t.Run(c.action+"-"+c.argument, func(t *testing.T) { runMisbehaving(t, i, i+1) })
	}
}

func TestSelfTestWithoutKeyPairOrNotification(t *testing.T) {
	t.Parallel()
	m := setups.Emulated.Mirror(t, oneTable(t))
	m.UsePassword()
	m.Target += "&provided=true&stall_timeout=20s"
	fixture.SetUp(t, m)
	m.Steer("administer", fixture.PrintSetup(t, m, "--only", "selftest-grants"))
	m.Steer("lose", "notifications")
	mustReport(t, startSelfTest(t, m).Wait(), 0, "passed", map[string]string{insertFilesStep: "not run|key pair", notificationStep: "warning|Set up the notification"})
}

func TestSelfTestReportIsSafeToShare(t *testing.T) {
	t.Parallel()
	m := setups.Emulated.Mirror(t, rig.NewSource(t))
	m.Target += "&role=acme_role&storage_integration=acme_s3"
	target, err := url.Parse(m.Target)
	if err != nil {
		t.Fatal(err)
	}
	private := []string{
		m.Database(), target.User.Username(), target.Query().Get("warehouse"), target.Query().Get("private_key_file"), rig.Emulator(t).Address, rig.S3(t).Address,
		"ACME_ROLE", "ACME_S3", "XY12345", "ACME", "arn:aws:iam::210987654321:role/reader", "210987654321", "s3://other-bucket/folder", "acme.internal.example",
		"DBA_ADMINS", "CORP_VPN", "secretproj",
	}
	m.Steer("misbehave", "refuse ^CREATE STAGE|^DROP TABLE.*COLLATED => Refused for "+strings.Join(private, " and ")+", by policy 'PAYROLL_MASK'.")
	r := startSelfTest(t, m).Wait()
	mustReport(t, r, 1, "", map[string]string{
		"Conversions to floats": "passed", "Create the Snowflake stage, the pipe and the mirror's other objects": "FAILED|the target refused CREATE STAGE|Snowflake's error 0|SQLSTATE",
		taskStep: "not run", "Deletes": "not run", cleanupStep: "FAILED|the target refused DROP TABLE|--clean",
	})
	for _, value := range append(private, "PAYROLL", "other-bucket", "/cdc") {
		if strings.Contains(strings.ToLower(r.Stdout), strings.ToLower(value)) {
			t.Errorf("the report shows %s:\n%s", value, r.Stdout)
		}
	}
	if !regexp.MustCompile(`Not for sharing: table SELFTEST_COLLATED is left.*PAYROLL_MASK`).MatchString(r.Stderr) {
		t.Error("standard error lacks the whole message:", r.Stderr)
	}
	m.Steer("misbehave", "refuse")
	mustReport(t, startSelfTest(t, m, "--clean").Wait(), 0, "passed", map[string]string{cleanupStep: "passed"})
	mustLeave(t, m)
}

func TestSelfTestCleansUpAfterAnInterruptionOrAKill(t *testing.T) {
	t.Parallel()
	m := setups.Emulated.Mirror(t, rig.NewSource(t))
	m.Steer("misbehave", "pipe-drops-rows") // so that it waits
	p := startSelfTest(t, m)
	p.AwaitOutput(insertFilesStep)
	startSelfTest(t, m).Wait().MustFail(t, "another self-test", "--clean")
	p.Signal(syscall.SIGINT)
	mustReport(t, p.Wait(), 1, "", map[string]string{insertFilesStep: "FAILED|cut short", taskStep: "not run", cleanupStep: "passed"})
	mustLeave(t, m)

	if r := startSelfTest(t, m, "--timeout", "3s").Wait(); r.Code != 1 || !strings.Contains(r.Stderr, "--timeout has passed") || strings.Contains(r.Stdout+r.Stderr, "resync") {
		t.Errorf("after the timeout, got %+v", r)
	}
	mustLeave(t, m)

	p = startSelfTest(t, m)
	p.AwaitOutput(insertFilesStep)
	p.Kill()
	startSelfTest(t, m, "--clean", "--name", "other").Wait().MustFail(t, "another folder")
	startSelfTest(t, m, "--clean").Wait().MustSucceed(t)
	mustLeave(t, m)
	startSelfTest(t, m, "--clean").Wait().MustFail(t, "no self-test has left anything")
}

func TestSelfTestReportsAStagingAreaThatItCannotWrite(t *testing.T) {
	t.Parallel()
	const writeStep = "Write a snapshot to the staging area"
	m := setups.Emulated.Mirror(t, rig.NewSource(t))
	noBucket := regexp.MustCompile(`^s3://[^/]+`).ReplaceAllString(m.Stage, "s3://missing-bucket")
	for area, cause := range map[string]string{noBucket: "the bucket does not exist", "file://" + fixture.WriteFile(t, "file", ""): "standard error"} {
		mustReport(t, startSelfTest(t, m, "--stage", area).Wait(), 1, "", map[string]string{
			writeStep: "FAILED|" + cause, "Conversions to floats": "passed", taskStep: "not run", "A deleted row is marked": "not run", cleanupStep: "passed",
		})
		mustLeave(t, m)
	}

	r := rig.StartWith(t, []string{"AWS_SECRET_ACCESS_KEY=wrong"},
		"snowflake", "selftest", "--target", m.Target, "--stage", m.Stage, "--name", m.Source.Name, "--schema", "tailrace_selftest").Wait()
	mustReport(t, r, 1, "", map[string]string{writeStep: "FAILED|S3 rejects the credentials", cleanupStep: "passed"})
	mustLeave(t, m)

	m.Steer("misbehave", "refuse ^DROP TABLE.*COLLATED => Refused.")
	mustReport(t, startSelfTest(t, m, "--stage", noBucket).Wait(), 1, "", map[string]string{cleanupStep: "FAILED|--clean"})
	m.Steer("misbehave", "refuse")
	startSelfTest(t, m, "--stage", noBucket, "--clean").Wait().MustSucceed(t)
	mustLeave(t, m)
}

func TestSelfTestRefusesWhatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	m := setups.Emulated.Mirror(t, rig.NewSource(t))
	db := m.Database()
	m.Tamper("CREATE SCHEMA "+db+".tailrace_selftest", "CREATE TABLE "+db+".tailrace_selftest.state AS SELECT 7 AS n",
		"CREATE SCHEMA "+db+".sales", "CREATE VIEW "+db+".sales.t$live AS SELECT 1 AS n")
	before := len(m.Steer("report", "").Statements)
	startSelfTest(t, m).Wait().MustFail(t, "table STATE")
	startSelfTest(t, m, "--clean").Wait().MustFail(t, "no self-test has left anything")
	startSelfTest(t, m, "--schema", "sales").Wait().MustFail(t, "a real mirror")
	startSelfTest(t, m, "--schema", "_tailrace_shop").Wait().MustFail(t, "a real mirror")
	for _, flags := range [][]string{{"--schema", "db.scratch"}, {"--timeout", "0s"}, {"--stage", ""}, {"--target", "iceberg+file://" + t.TempDir(), "--stage", ""}} {
		if r := startSelfTest(t, m, flags...).Wait(); r.Code != 2 {
			t.Errorf("with %q, the exit code is %d: %s", flags, r.Code, r.Stderr)
		}
	}
	for _, statement := range m.Steer("report", "").Statements[before:] {
		if !strings.HasPrefix(statement, "SHOW ") && !strings.HasPrefix(statement, "SELECT ") {
			t.Error("a refusal has sent", statement)
		}
	}

	// The first release's pipe has no pattern.
	own := db + "._tailrace_" + m.Source.Name
	m.Tamper("CREATE SCHEMA "+own, "CREATE FILE FORMAT IF NOT EXISTS "+own+".json_lines TYPE = JSON COMPRESSION = AUTO", "CREATE STAGE IF NOT EXISTS "+own+".batches",
		"CREATE PIPE IF NOT EXISTS "+own+".loader AS COPY INTO "+own+".staging (record) FROM (SELECT $1 FROM @"+own+".batches) FILE_FORMAT = (FORMAT_NAME = '"+own+".json_lines')")
	startSelfTest(t, m, "--schema", "fresh").Wait().MustFail(t, "would load the self-test's files")
}
