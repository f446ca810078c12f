// Package demo runs the whole pipeline on one machine, and shows each pipeline stage.
package demo

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/testserver/localpg"
)

//go:embed seed.sql
var seed string

const (
	name = "demo"
	// catchUpTimeout is how long the mirror gets to match the source.
	catchUpTimeout = time.Minute
)

var (
	tables  = []string{"devices", "sensors", "readings"}
	changes = []string{
		"INSERT INTO devices VALUES (6, 'gauge-6', 'spillway')",
		"INSERT INTO sensors VALUES (11, 6, 'level', true)",
		"INSERT INTO readings (sensor_id, taken_at, value) VALUES (11, now(), 3.14)",
		"UPDATE devices SET name = 'gauge-3b', site = NULL WHERE id = 3",
		"UPDATE readings SET value = value + 100 WHERE sensor_id = 1",
		"DELETE FROM devices WHERE id = 5",
	}
	alterations = []string{
		"ALTER TABLE devices ADD COLUMN firmware text DEFAULT 'v1'",
		"ALTER TABLE devices RENAME COLUMN site TO location",
		"UPDATE devices SET firmware = 'v2' WHERE id = 6",
	}
)

type demo struct {
	out    io.Writer
	cfg    mirror.Config
	stage  string
	source *pgx.Conn
	target driver.Target
}

// Run runs the demo, and fails if the mirror differs from the source. With keep, it then stays up until ctx ends. It
// leaves nothing behind.
func Run(ctx context.Context, out io.Writer, keep bool) (err error) {
	d := &demo{out: out}
	installation, err := localpg.Find(ctx)
	if err != nil {
		return err
	}
	d.printLine("1. Starting Postgres and a Kafka broker. A folder stands in for S3, and DuckDB for Snowflake.")
	server, err := installation.Start(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(3), kfake.AllowAutoTopicCreation())
	if err != nil {
		return fmt.Errorf("start the broker: %w", err)
	}
	defer broker.Close()
	dir, err := os.MkdirTemp("", "tailrace-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	d.stage = filepath.Join(dir, "stage")
	d.cfg = mirror.Defaults()
	d.cfg.Name, d.cfg.Source, d.cfg.Brokers = name, server.URL("postgres"), broker.ListenAddrs()
	d.cfg.Stage, d.cfg.Target = "file://"+d.stage, "duckdb://"+filepath.Join(dir, "mirror.duckdb")
	d.cfg.RefreshInterval = time.Hour
	d.cfg.Logger = slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: slog.LevelWarn}))
	if d.source, err = pgx.Connect(ctx, d.cfg.Source+"&timezone=UTC&datestyle=ISO"); err != nil {
		return err
	}
	defer d.source.Close(context.WithoutCancel(ctx))
	if _, err := d.source.Exec(ctx, seed); err != nil {
		return fmt.Errorf("create the tables: %w", err)
	}
	if err := d.whileMirroring(ctx, d.showUnmerged); err != nil {
		return err
	}
	d.cfg.RefreshInterval = 500 * time.Millisecond
	return d.whileMirroring(ctx, func(ctx context.Context) error {
		if err := d.showMerged(ctx); err != nil || !keep {
			return err
		}
		d.showConnections(installation)
		<-ctx.Done()
		return nil
	})
}

// whileMirroring calls act while the mirror runs. The context of act ends if the mirror fails.
func (d *demo) whileMirroring(ctx context.Context, act func(context.Context) error) (err error) {
	if d.target, err = mirror.ParseTarget(d.cfg.Target); err != nil {
		return err
	}
	m, err := mirror.NewFor(d.cfg, d.target)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	mirrored := make(chan error, 1)
	go func() {
		defer stop()
		mirrored <- m.Run(ctx)
	}()
	err = act(ctx)
	stop()
	if mirrorErr := <-mirrored; mirrorErr != nil {
		return mirrorErr
	}
	return err
}

func (d *demo) showUnmerged(ctx context.Context) error {
	d.printLine("\n2. Mirroring three tables: Postgres -> Kafka -> staged files -> MERGE.")
	d.printLine("   The MERGE is set to run only once an hour, so that you can see changes before they are merged.")
	comparisons, err := d.awaitEqual(ctx, "")
	if err = cmp.Or(err, d.report(comparisons)); err != nil {
		return err
	}
	d.printLine("\n3. Changing the source. The DELETE cascades to sensors and readings.")
	if err := d.change(ctx, changes); err != nil {
		return err
	}
	if comparisons, err = d.awaitEqual(ctx, "$live"); err != nil {
		return err
	}
	if err := cmp.Or(d.showRecord(ctx), d.showStagedFile()); err != nil {
		return err
	}
	d.printLine("\n6. No MERGE has run since, so $live is ahead of the table.")
	behind, err := d.read(ctx, tables[0], "")
	if err != nil {
		return err
	}
	d.showRows(behind)
	d.showRows(comparisons[0])
	return d.report(comparisons)
}

func (d *demo) showMerged(ctx context.Context) error {
	d.printLine("\n7. Merging twice a second from now on. A column is added, and another renamed.")
	if err := d.change(ctx, alterations); err != nil {
		return err
	}
	comparisons, err := d.awaitEqual(ctx, "")
	if err != nil {
		return err
	}
	d.printLine("")
	d.showRows(comparisons[0])
	return cmp.Or(d.report(comparisons), d.showChanges(ctx))
}

func (d *demo) change(ctx context.Context, statements []string) error {
	for _, statement := range statements {
		d.printLine("   %s;", statement)
		if _, err := d.source.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) showConnections(installation localpg.Installation) {
	binary, err := os.Executable()
	if err != nil {
		binary = "tailrace"
	}
	d.printLine("\nEverything stays up until Ctrl-C. Change the source, and watch the rest follow:")
	d.printLine("   Postgres  %s '%s'", filepath.Join(installation.Bin, "psql"), d.cfg.Source)
	d.printLine("   Kafka     kcat -C -b %s -t %s.public.devices", d.cfg.Brokers[0], name)
	d.printLine("   Staging   ls -R %s", d.stage)
	d.printLine("   Mirror    %s sql --target %s 'SELECT * FROM public.devices'", binary, d.cfg.Target)
}

func (d *demo) printLine(format string, args ...any) { fmt.Fprintf(d.out, format+"\n", args...) }
