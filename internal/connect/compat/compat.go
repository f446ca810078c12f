// Package compat implements tailrace check for an existing Kafka Connect setup. It reports which parts would run on
// Tailrace unchanged, and checks every service that the connectors use. It never writes.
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

// Setup says what to check. Every field is optional.
type Setup struct {
	// WorkerFile is the worker's properties file. The CONNECT_* variables in Environment override it.
	WorkerFile  string
	Environment []string
	Files       []string
	Cluster     *Cluster
}

// A candidate is a connector that is to be moved to Tailrace.
type candidate struct {
	name   string
	config properties.Set
	// stopped is set if the connector is stopped, or is to be created stopped.
	stopped bool
	// release is the version of the connector's class, if the connector comes from a cluster.
	release string
	// offsets is nil unless the cluster's API returned them.
	offsets []task.Offset
}

// Check returns the findings for the worker and each connector. It checks one connector at a time, so that it opens no
// more connections to a database than a run does.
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

// offsetOf returns the offset of the Debezium partition that has this topic prefix, or nil.
func (c candidate) offsetOf(prefix string) []byte {
	for _, o := range c.offsets {
		var partition struct{ Server string }
		if json.Unmarshal(o.Partition, &partition) == nil && partition.Server == prefix {
			return o.Offset
		}
	}
	return nil
}
