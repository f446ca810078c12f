package warehousetest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// A StagingArea is a batch log with a fixed ID.
type StagingArea struct {
	Log    *stage.Log
	Writer *stage.Writer
	latest stage.Manifest
}

// NewStagingArea returns a staging area in a temporary folder. Its first batch is a snapshot.
func NewStagingArea(t *testing.T) *StagingArea {
	dir, s := t.TempDir(), new(StagingArea)
	must(t, os.WriteFile(filepath.Join(dir, "mirror.json"), []byte(`{"format":1,"id":"logid","slot":"slot"}`), 0o600))
	store, err := objectstore.Open(t.Context(), objectstore.Location{Path: dir})
	must(t, err)
	s.Log, err = stage.ReadLog(t.Context(), store)
	must(t, err)
	s.Writer = stage.NewWriter(s.Log, func(m stage.Manifest) { s.latest = m })
	t.Cleanup(s.Writer.Close)
	_, err = s.Writer.Resume(t.Context())
	must(t, errors.Join(err, s.Writer.Copy(t.Context())))
	return s
}

// Commit ends a batch, and returns its manifest.
func (s *StagingArea) Commit(t *testing.T, tables ...*envelope.Table) stage.Manifest {
	at := envelope.Position{Source: "source", Token: fmt.Sprint(s.latest.Batch + 1)}
	must(t, s.Writer.Cut(t.Context(), envelope.Checkpoint{Position: at, Tables: tables}))
	return s.latest
}
