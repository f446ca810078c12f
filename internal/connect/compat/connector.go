package compat

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// A connectorCheck checks one connector. It skips each service whose own settings have errors, so that no password is
// sent to the wrong place or without TLS.
type connectorCheck struct {
	candidate
	worker worker
	parts  *task.Components // nil if the class is unsupported
	report *properties.Report
}

func (e connectorCheck) run(ctx context.Context) []check.Finding {
	if e.parts == nil {
		n := check.NewNotes("config", nil)
		addReport(n, e.report)
		return n.Findings()
	}
	n := check.NewNotes("config", e.parts.Redact)
	e.describe(n)
	var reached []check.Finding
	switch {
	case e.parts.Source != nil:
		e.describeDebezium(n)
		reached = e.checkSource(ctx)
	case e.parts.Sink != nil:
		reached = e.checkSink(ctx)
	case hasNoErrors(e.report, "connector.class", "source", "target", "stage", "snowflake", "kafka", "kafka.config"):
		reached = mirror.Check(ctx, *e.parts.Mirror)
	}
	return slices.Concat(n.Findings(), reached)
}

const fixSettingsFirst = "fix the errors in its settings"

// unchecked returns a check that only warns that an area was skipped.
func unchecked(area, fix string) check.Check {
	return check.Check{Area: area, Run: func(_ context.Context, n check.Notes) error {
		n.Add(check.Warning, "the "+area+" was not checked", fix)
		return nil
	}}
}

// kafkaChecks returns the checks of the brokers and the schema registries. If the brokers answer, more is run against
// them.
func (e connectorCheck) kafkaChecks(more func(context.Context, check.Notes, *kgo.Client, int) error) (checks []check.Check) {
	switch {
	case e.reachesBroker():
		checks = append(checks, kafka.CheckCluster(e.parts.Cluster, more))
	case e.worker.given || e.worker.canDial(e.parts.Cluster):
		checks = append(checks, unchecked("broker", fixSettingsFirst))
	default:
		checks = append(checks, unchecked("broker", giveWorker))
	}
	for _, key := range converterKeys {
		switch probe := converter.Probe(e.parts.Converters[key]); {
		case probe == nil:
		case !hasNoErrors(e.report, key):
			checks = append(checks, unchecked("registry", fixSettingsFirst))
		default:
			checks = append(checks, check.Check{Area: "registry", Run: func(ctx context.Context, n check.Notes) error {
				if err := probe(ctx); err != nil {
					n.Add(check.Problem, fmt.Sprintf("%s: %v", key, err), "check "+key+".schema.registry.url, its credentials, and that the registry is up")
				} else {
					n.OK("the registry of %s answers; registering a schema, and its compatibility, were not checked", key)
				}
				return nil
			}})
		}
	}
	return checks
}

func (e connectorCheck) reachesBroker() bool {
	return e.worker.canDial(e.parts.Cluster) && hasNoErrors(e.report, clientKeys...)
}

// checkSink checks a sink connector.
func (e connectorCheck) checkSink(ctx context.Context) []check.Finding {
	var topics atomic.Pointer[[]string] // It is nil unless the brokers have answered.
	findings := check.Run(ctx, e.parts.Redact, append(e.kafkaChecks(func(ctx context.Context, n check.Notes, client *kgo.Client, _ int) error {
		found, err := e.parts.Topics.Find(ctx, client)
		topics.Store(new(e.parts.Topics.Names(found)))
		switch {
		case kafka.IsRefusal(err): // The check of the ACLs reports it.
			return nil
		case err != nil:
			return err
		default:
			return e.checkSubscription(ctx, n, client, found)
		}
	}), e.bucketCheck())...)
	if names := topics.Load(); names != nil && e.worker.given && hasNoErrors(e.report, "admin.") {
		findings = append(findings, kafka.CheckACLs(ctx, e.parts.Redact, findings, e.parts.SinkNeeds(*names)...)...)
	}
	return findings
}

// checkSubscription checks a sink's topics and consumer group. It lists the groups, because asking for a group's
// offsets may make the brokers create their offsets topic.
func (e connectorCheck) checkSubscription(ctx context.Context, n check.Notes, client *kgo.Client, topics kadm.TopicDetails) error {
	if missing := e.parts.Topics.Missing(topics); missing != nil {
		n.Add(check.Warning, "there is no topic yet for "+strings.Join(missing, ", "), "check topics or topics.regex; a pattern finds only the topics on which this client has the ACL Read")
	}
	groups, err := kadm.NewClient(client).ListGroups(ctx)
	if err != nil {
		return fmt.Errorf("list the consumer groups: %w", err)
	}
	if _, exists := groups[e.parts.Group]; exists {
		n.In("offsets").OK("consumer group %s exists, and its offsets carry over", e.parts.Group)
	} else {
		n.In("offsets").OK("no consumer group %s is listed, so it starts as auto.offset.reset says", e.parts.Group)
	}
	return nil
}

func (e connectorCheck) bucketCheck() check.Check {
	if !hasNoErrors(e.report, "s3.", "aws.", "store.") {
		return unchecked("bucket", fixSettingsFirst)
	}
	return check.Check{Area: "bucket", Run: func(ctx context.Context, n check.Notes) error {
		var report properties.Report
		e.parts.Connector.Probe(ctx, &report)
		addReport(n, &report)
		if report.Errors == nil {
			n.OK("bucket %s answers; writing to it was not checked", e.parts.Config["s3.bucket.name"])
		}
		return nil
	}}
}
