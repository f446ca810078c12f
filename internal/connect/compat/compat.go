// Package compat tells what of a Kafka Connect setup would run on Tailrace as
// it is, and checks all that its connectors reach. It only ever reads.
package compat

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Setup says what to check. Any of it may be left out.
type Setup struct {
	// WorkerFile has the Environment's CONNECT_* variables laid over it.
	WorkerFile  string
	Environment []string
	Files       []string
	Cluster     *Cluster
}

// A candidate is a connector that is to be carried over.
type candidate struct {
	name   string
	config properties.Set
	// The rest is known of one that is in a cluster.
	stopped bool
	// release is that of its class there.
	release string
	// offsets is nil unless the cluster tells.
	offsets []task.Offset
}

// Check takes one connector at a time, so that it costs a database no more connections than a run.
func Check(ctx context.Context, s Setup) []check.Finding {
	w, findings := readWorker(ctx, s.WorkerFile, s.Environment)
	var candidates []candidate
	if s.Cluster != nil {
		var clusterFindings []check.Finding
		candidates, clusterFindings = s.Cluster.read(ctx)
		findings = append(findings, clusterFindings...)
	}
	for _, path := range s.Files {
		config, err := properties.ReadFile(path)
		if err != nil {
			n := check.NewNotes("config", nil)
			n.Report(err)
			findings = append(findings, check.Under(path, n.Findings())...)
			continue
		}
		stopped := strings.EqualFold(strings.TrimSpace(config["initial_state"]), "STOPPED")
		delete(config, "initial_state")
		w.host.Trust(config)
		candidates = append(candidates, candidate{name: cmp.Or(strings.TrimSpace(config["name"]), path), config: config, stopped: stopped})
	}
	var others []task.Connector
	for _, c := range candidates {
		report := properties.Report{Uses: properties.Uses{}}
		parts := w.host.Inspect(c.config, &report)
		if parts != nil && report.Errors == nil && !c.stopped {
			for _, other := range others {
				parts.Connector.CheckConflicts(other, &report)
			}
			others = append(others, parts.Connector)
		}
		findings = append(findings, check.Under(c.name, connectorCheck{c, w, parts, &report}.run(ctx))...)
	}
	return findings
}

// offsetOf returns that of a Debezium connector's partition, or nil.
func (c candidate) offsetOf(prefix string) []byte {
	for _, o := range c.offsets {
		var partition struct{ Server string }
		if json.Unmarshal(o.Partition, &partition) == nil && partition.Server == prefix {
			return o.Offset
		}
	}
	return nil
}
