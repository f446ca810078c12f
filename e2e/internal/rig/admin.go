package rig

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	_ "github.com/duckdb/duckdb-go/v2" // for Tamper

	"github.com/tailrace-cdc/tailrace/internal/mirror"
)

// Addresses returns the flags that say where the mirror's parts are.
func (m *Mirror) Addresses() []string {
	flags := []string{"--source", m.SourceURL, "--target", m.Target}
	if m.Stage != "" {
		flags = append(flags, "--stage", m.Stage)
	}
	return flags
}

// Do runs one of the mirror commands, through the Worker if there is one.
func (m *Mirror) Do(command string, flags ...string) Result {
	m.t.Helper()
	where, declares := m.Addresses(), command == "create" || command == "apply"
	if through := []string{"--worker", "http://" + m.Worker, "--name", m.Source.Name}; m.Worker != "" && declares {
		where = append(where, through...)
	} else if m.Worker != "" {
		where = through
	}
	if declares {
		where = append(where, m.settings()...)
	}
	return Run(m.t, slices.Concat([]string{"mirror", command}, where, flags)...)
}

// Must is Do, which must succeed, and print each of the given lines.
func (m *Mirror) Must(command string, lines ...string) {
	m.t.Helper()
	words := strings.Fields(command)
	output := m.Do(words[0], words[1:]...).MustSucceed(m.t).Stdout
	for _, line := range lines {
		if !strings.Contains(output, line) {
			m.t.Errorf("%s lacks %q:\n%s", command, line, output)
		}
	}
}

// Describe runs tailrace mirror describe.
func (m *Mirror) Describe() (d mirror.Description) {
	m.t.Helper()
	must(m.t, json.Unmarshal([]byte(m.Do("describe", "--json").MustSucceed(m.t).Stdout), &d))
	return d
}

// AwaitDescribed waits for tailrace mirror describe to print each phrase, whatever the spaces in it.
func (m *Mirror) AwaitDescribed(phrases ...string) {
	m.t.Helper()
	Eventually(m.t, func() error {
		result := m.Do("describe")
		for _, phrase := range phrases {
			if !strings.Contains(strings.Join(strings.Fields(result.Stdout), " "), phrase) {
				return fmt.Errorf("the description lacks %q:\n%s%s", phrase, result.Stdout, result.Stderr)
			}
		}
		return nil
	})
}

// Verify runs tailrace verify.
func (m *Mirror) Verify(flags ...string) Result {
	m.t.Helper()
	return Run(m.t, slices.Concat([]string{"verify"}, m.Addresses(), flags)...)
}

// Tamper runs statements in the target, as someone else would. No process may have a DuckDB file open.
func (m *Mirror) Tamper(statements ...string) {
	m.t.Helper()
	if m.InSnowflake() {
		for _, statement := range statements {
			Run(m.t, "sql", "--target", m.Target, statement).MustSucceed(m.t)
		}
		return
	}
	path, _ := strings.CutPrefix(m.Target, "duckdb://")
	if m.InLake() {
		path = ""
	}
	db, err := sql.Open("duckdb", path+"?autoinstall_known_extensions=false")
	must(m.t, err)
	defer func() { must(m.t, db.Close()) }()
	_, err = db.ExecContext(m.t.Context(), strings.Join(statements, ";"))
	must(m.t, err)
}
