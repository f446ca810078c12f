//go:build cgo

package mirror

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source"
)

// scriptedDatabase is the fake database with another Read.
type scriptedDatabase struct {
	fakeDatabase
	read func(context.Context, driver.SourceOptions, source.Receiver) error
}

type scriptedConn struct {
	*fakeConn
	database scriptedDatabase
}

func (d scriptedDatabase) Open(_ context.Context, opts driver.SourceOptions) (driver.Conn, error) {
	return &scriptedConn{&fakeConn{f: d.f, opts: opts}, d}, nil
}

func (c *scriptedConn) Read(ctx context.Context, _ envelope.Checkpoint, to source.Receiver) error {
	return c.database.read(ctx, c.opts, to)
}

// lookUpBetweenCheckpoints inserts a row for each checkpoint, and looks the table up after the next row is delivered.
func lookUpBetweenCheckpoints(ctx context.Context, opts driver.SourceOptions, to source.Receiver) error {
	table := &envelope.Table{
		ID: "1", Database: "shop", Schema: "public", Name: "t", Key: []int{0}, Version: 1, Copy: 1,
		Columns: []envelope.Column{{ID: 1, Name: "id", Type: envelope.Type{Kind: envelope.Int32, Native: "int4"}}},
	}
	copying, next := *table, *table
	copying.Status, next.Copy = envelope.Copying, 2
	err := errors.Join(to.Copy(ctx), to.Change(ctx, &envelope.Change{Table: table, Op: envelope.Truncate}))
	var want []string
	for n, listed := range []*envelope.Table{table, table, table, &copying} {
		id := fmt.Sprint(n)
		err = errors.Join(err, to.Commit(ctx, envelope.Checkpoint{Position: envelope.Position{Source: "fake", Token: id}, Tables: []*envelope.Table{listed}}),
			to.Change(ctx, &envelope.Change{Table: table, Op: envelope.Create, Seq: uint64(n + 1), After: envelope.Row{{State: envelope.Present, Text: []byte(id)}}}))
		var got []string
		err = errors.Join(err, opts.Lookup(ctx, driver.Lookup{Table: table, Columns: []int{1}}, func(row envelope.Row) error {
			got = append(got, string(row[0].Text))
			return nil
		}))
		if slices.Sort(got); !slices.Equal(got, want) {
			err = errors.Join(err, fmt.Errorf("checkpoint %d has the rows %q, want %q", n, got, want))
		}
		want = append(want, id)
	}
	if got := opts.Lookup(ctx, driver.Lookup{Table: &next, Columns: []int{1}}, nil); !errors.Is(got, driver.ErrNoLookup) {
		err = errors.Join(err, got, errors.New("a lineage that the target lacks was looked up"))
	}
	return err
}

func TestLookupSeesTheLastCheckpointWhateverTheRefreshInterval(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.AllowAutoTopicCreation())
	f := &fixture{T: t}
	f.must(err)
	defer cluster.Close()
	registered := sources
	defer func() { sources = registered }()
	sources = []driver.SourceDriver{{Prefixes: []string{"fake://"}, Parse: func(string, driver.SourceSettings) (driver.Source, error) {
		return scriptedDatabase{fakeDatabase{f: f}, lookUpBetweenCheckpoints}, nil
	}}}
	for _, brokers := range [][]string{nil, cluster.ListenAddrs()} {
		cfg := Defaults()
		cfg.Source, cfg.Target = "fake://", "duckdb://"+filepath.Join(t.TempDir(), "mirror.duckdb")
		cfg.Once, cfg.RefreshInterval, cfg.Brokers = true, time.Hour, brokers
		m, err := New(cfg)
		f.must(err)
		f.must(m.Run(t.Context()))
	}
}
