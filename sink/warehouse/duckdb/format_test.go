//go:build cgo

package duckdb

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// The staging area in testdata is never regenerated: every release has to read it.
func TestStageOfFormat1StillApplies(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	store, err := objectstore.Open(ctx, objectstore.Location{Path: filepath.Join(dir, "shop")})
	must(t, err)
	log, err := stage.OpenLog(ctx, store, "")
	must(t, err)
	latest, err := log.Latest(ctx)
	must(t, err)

	w, err := Open(ctx, Config{Path: filepath.Join(dir, "mirror.duckdb")}, driver.TargetOptions{Mirror: "shop", Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer func() { must(t, w.Close()) }()
	must(t, w.Attach(ctx, log, false))
	must(t, w.CatchUp(ctx, latest))

	var got string
	must(t, w.session.DB.QueryRowContext(ctx, `SELECT string_agg(concat_ws('|', id, length(body), price, "at", tags), ' ' ORDER BY id) FROM public.t`).Scan(&got))
	if want := `2|3|infinity|["new"] 10|3000|1.500|2020-01-02 03:04:05.6+00|["new"]`; got != want {
		t.Errorf("got %s, and the source had %s", got, want)
	}
}
