package console

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

func TestTheFooterStaysBelowTheLog(t *testing.T) {
	var screen strings.Builder
	c := New(&screen, false)
	c.show("a\nb\n")
	_, _ = c.Write([]byte("log\n"))
	c.show("")
	if want := "a\nb\n" + "\x1b[2F\x1b[Jlog\na\nb\n" + "\x1b[2F\x1b[J"; screen.String() != want {
		t.Errorf("got %q, want %q", screen.String(), want)
	}
}

func TestAFooterHasABarAndNothingThatSteers(t *testing.T) {
	got := footer([]metrics.PipelineStatus{{Name: "a\x1b[2J", State: metrics.Copying, Rate: 1500, Snapshot: &metrics.SnapshotProgress{Rows: 2500, Estimate: 10_000, SecondsLeft: 5}}}, 120)
	if want := `"a\x1b[2J"  copying  █████░░░░░░░░░░░░░░░ 25%  2.5k of about 10k rows, 5s left, 1.5k/s`; !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestElsewhereThereIsOnlyTheLog(t *testing.T) {
	var out strings.Builder
	var registry metrics.Registry
	registry.Add(metrics.New(metrics.Mirror, "shop", 0, metrics.DefaultStallTimeout))
	c := New(&out, true)
	c.Follow(t.Context(), &registry)
	c.Logger(slog.LevelInfo).Info("copied", "rows", 3)
	if got := out.String(); !strings.HasPrefix(got, `{"time":`) || !strings.HasSuffix(got, `"level":"INFO","msg":"copied","rows":3}`+"\n") {
		t.Error(got)
	}
}
