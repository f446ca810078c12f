//go:build cgo

package duckdb

import (
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

func TestAnInterruptedBackupLeavesThePreviousDefinition(t *testing.T) {
	cfg := Config{Path: filepath.Join(t.TempDir(), "m.duckdb")}
	w, err := Open(t.Context(), cfg, driver.TargetOptions{Mirror: "m", ChangesRetention: time.Hour, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	must(t, w.session.Run(t.Context(), append([]string{w.session.CreateSchema()}, w.session.Setup()...)...))
	long := strings.Repeat(`é'\"{x}`, 100_000)
	must(t, w.BackUpDefinition(t.Context(), "earlier"))
	must(t, w.BackUpDefinition(t.Context(), long))
	must(t, w.session.Run(t.Context(), "INSERT INTO "+w.session.Own("definition")+" VALUES (3, 0, 2, 'half')"))
	must(t, w.Close())

	reader, err := OpenReader(t.Context(), cfg)
	must(t, err)
	reader.Mirror = "m"
	if binding, err := reader.Binding(t.Context()); err != nil || binding.Definition != long {
		t.Errorf("got %.40q of %d bytes, %v", binding.Definition, len(binding.Definition), err)
	}
}
