package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// settingsFrom returns the settings that differ from their defaults, given variables, a file's text and flags.
func settingsFrom(t *testing.T, variables map[string]string, file string, args ...string) (properties.Set, error) {
	t.Helper()
	for name, value := range variables {
		t.Setenv(name, value)
	}
	if file != "" {
		args = append(args, "--file", fileWith(t, file))
	}
	cmd := new(cobra.Command)
	cmd.Flags().String("worker", "", "")
	flags := addMirrorFlags(cmd, mirror.Keys(mirror.Roles...)...)
	if err := cmd.ParseFlags(args); err != nil {
		t.Fatal(err)
	}
	cfg, err := flags.config()
	return cfg.Properties(mirror.Roles...), err
}

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEverySettingHasAVariable(t *testing.T) {
	for _, s := range mirror.Settings {
		t.Run(s.Key, func(t *testing.T) {
			variable := "TAILRACE_" + strings.ToUpper(strings.ReplaceAll(s.Flag(), "-", "_"))
			_, err := settingsFrom(t, map[string]string{variable: "${env:NOT_SET_ANYWHERE}"}, "")
			if err == nil || !strings.HasPrefix(err.Error(), variable+": ") {
				t.Errorf("%s is not read: %v", variable, err)
			}
		})
	}
}

func TestSettingsFromVariablesFilesAndFlags(t *testing.T) {
	secret, secrets := fileWith(t, "\uFEFFpostgres://app:hunter2@db/shop\r\n"), fileWith(t, "password = hunter2\n")
	const source = "postgres://app:hunter2@db/shop"
	for name, c := range map[string]struct {
		variables map[string]string
		file      string
		args      []string
		want      properties.Set
	}{
		"variables alone": {
			variables: map[string]string{"TAILRACE_SOURCE": source, "TAILRACE_EXCLUDE_COLUMNS": "a.b.c, a.b.d", "TAILRACE_STAGE": ""},
			want:      properties.Set{"source": source, "exclude.columns": "a.b.c,a.b.d"},
		},
		"all three": {
			variables: map[string]string{"TAILRACE_SOURCE": source, "TAILRACE_REFRESH_INTERVAL": "120s", "TAILRACE_COPY_RATE": "wrong"},
			file:      "Refresh-Interval = 2m\nname = a\n", args: []string{"--name", "b", "--copy-rate", "5"},
			want: properties.Set{"source": source, "refresh.interval": "2m0s", "name": "b", "copy.rate": "5"},
		},
		"the variables of others": {
			variables: map[string]string{"TAILRACE_PORT": "tcp://10.0.0.1:8083", "TAILRACE_SERVICE_HOST": "10.0.0.1", "TAILRACE_CACHE": "/c", "TAILRACE_PASSWORD": "p"},
			want:      properties.Set{},
		},
		"a variable in the file": {
			variables: map[string]string{"PASSWORD": "hunter2", "RATE": "7"}, file: "source=postgres://app:${env:PASSWORD}@db/shop\ncopy.rate=${env:RATE}",
			want: properties.Set{"source": source, "copy.rate": "7"},
		},
		"a password with punctuation": {
			variables: map[string]string{"PASSWORD": "h@u/n#t?e:r 2%41", "HOST": "db:5432"}, file: "source=postgres://app:${env:PASSWORD}@${env:HOST}/shop",
			want: properties.Set{"source": "postgres://app:h%40u%2Fn%23t%3Fe%3Ar%202%2541@db:5432/shop"},
		},
		"a key of a file":      {file: "source=postgres://app:${file:" + secrets + ":password}@db/shop", want: properties.Set{"source": source}},
		"a file in a variable": {variables: map[string]string{"TAILRACE_SOURCE": "${file:" + secret + "}"}, want: properties.Set{"source": source}},
		"a worker resolves its own": {
			variables: map[string]string{"URL": source}, file: "source=${env:URL}\ntarget=${secrets:/s:target}", args: []string{"--worker", "http://w"},
			want: properties.Set{"source": "${env:URL}", "target": "${secrets:/s:target}"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := settingsFrom(t, c.variables, c.file, c.args...)
			if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
				t.Errorf("%v\n%s", err, diff)
			}
		})
	}
}

func TestDoubtfulSettingsAreRefused(t *testing.T) {
	for name, c := range map[string]struct{ variable, value, file, want string }{
		"a typo":              {"TAILRACE_EXCLUDE_COLUMN", "a.b.c", "", "rename it to TAILRACE_EXCLUDE_COLUMNS"},
		"another order":       {"TAILRACE_COLUMNS_EXCLUDED", "a.b.c", "", "rename it to TAILRACE_EXCLUDE_COLUMNS or"},
		"another case":        {"tailrace_tables", "a.b", "", "rename it to TAILRACE_TABLES"},
		"an empty list":       {"TAILRACE_EXCLUDE_COLUMNS", "", "", "TAILRACE_EXCLUDE_COLUMNS: exclude.columns: the list is empty"},
		"two lists":           {"TAILRACE_EXCLUDE_COLUMNS", "a.b.c", "exclude.columns=a.b.d", "TAILRACE_EXCLUDE_COLUMNS and the exclude.columns of"},
		"two sources":         {"TAILRACE_SOURCE", "postgres://u:hunter2@a/d", "source=postgres://u:hunter2@b/d", "differ"},
		"a default in a file": {"TAILRACE_ON_GAP", "recopy", "on.gap=stop", "differ"},
		"an unset variable":   {"OTHER", "hunter2", "exclude.columns=${env:NOT_SET_ANYWHERE}", "the variable is not set"},
		"an empty variable":   {"HIDDEN", "", "exclude.columns=${env:HIDDEN}", "the list is empty"},
		"a missing file":      {"OTHER", "hunter2", "source=${file:/no/such/file}", "no such file"},
		"a default":           {"OTHER", "", "source=postgres://u:${env:NOPE:-hunter2}@h/d", "has a default"},
		"no provider":         {"OTHER", "", "source=postgres://u:${OTHER}@h/d", "lacks its provider"},
		"no closing brace":    {"OTHER", "", "source=postgres://u:${env:OTHER@h/d", "is not closed"},
		"a password's file":   {"OTHER", "", "hunter2", "has no setting of a mirror"},
		"another provider":    {"OTHER", "hunter2", "source=${vault:a:b}", "write ${env:NAME}"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := settingsFrom(t, map[string]string{c.variable: c.value}, c.file)
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want %s", err, c.want)
			}
		})
	}
}

func TestAURLThatIsGivenAsAPathKeepsItsPassword(t *testing.T) {
	t.Setenv("TAILRACE_KAFKA_CONFIG", "postgres://u:hunter2@h/d")
	var stdout, stderr strings.Builder
	run(t.Context(), strings.Fields("check --source postgres://127.0.0.1:1/d"), &stdout, &stderr)
	if !strings.Contains(stderr.String(), "postgres://u:***@h/d") {
		t.Error(&stderr)
	}
}

func TestACommandRefusesAVariableThatMayNotBeMeantForIt(t *testing.T) {
	t.Setenv("TAILRACE_NAME", "other")
	t.Setenv("TAILRACE_EXCLUDE_COLUMNS", "a.b.c")
	target := "duckdb://" + t.TempDir() + "/m.duckdb"
	for args, want := range map[string]string{
		"mirror drop --delete-data --file " + fileWith(t, "target="+target):            "TAILRACE_NAME names the mirror",
		"mirror resync --target " + target:                                             "TAILRACE_NAME names the mirror",
		"snowflake plan --source kafka://127.0.0.1:1 --database D --s3-sink sink.json": "the environment selects or excludes",
	} {
		var stdout, stderr strings.Builder
		if code := run(t.Context(), strings.Fields(args), &stdout, &stderr); code != exitUsage || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit code %d, and %s", args, code, &stderr)
		}
	}
}
