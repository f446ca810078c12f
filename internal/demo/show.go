package demo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// showRecord prints the record of the update to devices.
func (d *demo) showRecord(ctx context.Context) error {
	const topic = name + ".public.devices"
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	client, err := kafka.Dial(ctx, d.cfg.Brokers, kgo.ConsumeTopics(topic))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read topic %s: %w", topic, err)
		}
		for _, record := range fetches.Records() {
			var value bytes.Buffer
			if bytes.Contains(record.Value, []byte(`"op":"u"`)) && json.Indent(&value, record.Value, "   ", "  ") == nil {
				d.printLine("\n4. A record from topic %s, with key %s:\n   %s", topic, record.Key, &value)
				return nil
			}
		}
	}
}

// showStagedFile prints the start of the last data file, and its manifest.
func (d *demo) showStagedFile() error {
	const shown = 5
	batches := filepath.Join(d.stage, name, stage.Dir, "*")
	files, _ := filepath.Glob(filepath.Join(batches, "data", "*"))
	manifests, _ := filepath.Glob(filepath.Join(batches, "manifests", "*"))
	if len(files) == 0 || len(manifests) == 0 {
		return errors.New("the staging area holds no batch")
	}
	compressed, err := os.ReadFile(files[len(files)-1])
	if err != nil {
		return err
	}
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		return err
	}
	manifest, err := os.ReadFile(manifests[len(manifests)-1])
	if err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	d.printLine("\n5. Staged file %s, %d rows:", filepath.Base(files[len(files)-1]), len(lines))
	d.printLine("   %s", strings.Join(lines[:min(shown, len(lines))], "\n   "))
	d.printLine("   (n: sequence number, t and d: table and version, c, x and w: commit LSN, ID and time, l: LSN, o: operation, v: values)")
	d.printLine("   The manifest that commits it:\n   %s", bytes.TrimSpace(manifest))
	return nil
}

// showChanges prints what has happened to devices since the initial snapshot.
func (d *demo) showChanges(ctx context.Context) error {
	const query = `SELECT _commit_lsn, _change_type, _is_update, id, name, location, firmware FROM public.devices$changes
WHERE _change_type <> 'S' ORDER BY _commit_lsn, _lsn, _change_type`
	d.printLine("\n8. Every change, deletes too, is in devices$changes. An update is a D and an I.")
	var text strings.Builder
	table, err := resultset.NewPrinter("table", &text)
	if err != nil {
		return err
	}
	if err := cmp.Or(d.target.Query(ctx, query, table), table.End()); err != nil {
		return err
	}
	d.printLine("   %s", strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", "\n   "))
	return nil
}
