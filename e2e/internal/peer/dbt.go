package peer

import (
	"context"
	_ "embed" // for the requirements
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed dbt-requirements.txt
var dbtRequirements string

const (
	dbtProject = `{name: analytics, profile: analytics, flags: {send_anonymous_usage_stats: false}}`
	dbtProfile = `
analytics:
  target: test
  outputs:
    test:
      type: duckdb
      path: %q
      config_options: {autoinstall_known_extensions: false, autoload_known_extensions: false}`
)

// DBT is a dbt project on a DuckDB file. It sends no usage report, and downloads no extension.
type DBT struct {
	// Dir holds the project, and has dbt's results in its folder target.
	Dir    string
	python string
}

// NewDBT creates a project in an empty folder, with the given files in its folder models.
func NewDBT(ctx context.Context, dir, database string, models map[string]string) (*DBT, error) {
	python, err := pythonWith(ctx, "dbt", dbtRequirements)
	files := map[string]string{"dbt_project.yml": dbtProject, "profiles.yml": fmt.Sprintf(dbtProfile, database)}
	for name, content := range models {
		files[filepath.Join("models", name)] = content
	}
	err = errors.Join(err, os.Mkdir(filepath.Join(dir, "models"), 0o750))
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return &DBT{Dir: dir, python: python}, err
}

// Run runs a command of dbt, and returns what it has printed.
func (d *DBT) Run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, d.python, append([]string{"-c", "from dbt.cli.main import cli; cli()"}, args...)...)
	cmd.Dir = d.Dir
	cmd.Env = append(os.Environ(), "DO_NOT_TRACK=1", "DBT_SEND_ANONYMOUS_USAGE_STATS=false", "DBT_USE_COLORS=false", "DBT_PROFILES_DIR="+d.Dir)
	output, err := cmd.CombinedOutput()
	return string(output), err
}
