package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

var converterKeys = []string{"key.converter", "value.converter", "header.converter"}

// addReport adds a report's errors and warnings to the findings.
func addReport(n check.Notes, report *properties.Report) {
	for _, p := range report.Errors {
		n.Report(p.Err())
	}
	for _, p := range report.Warnings {
		n.Report(check.Tolerate(p.Err()))
	}
}

// hasNoErrors reports whether every key that starts with one of the prefixes is free of errors.
func hasNoErrors(report *properties.Report, prefixes ...string) bool {
	return !slices.ContainsFunc(report.Errors, func(p properties.Problem) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(p.Key, prefix) })
	})
}

// describe reports on the connector's class, its transforms and converters, and each property that is not simply
// supported.
func (e connectorCheck) describe(n check.Notes) {
	config := e.parts.Config
	n.OK("class %s carries over", strings.TrimSpace(config["connector.class"]))
	addReport(n, e.report)
	ignored, unknown := e.report.Ignored(e.config)
	for _, p := range unknown {
		n.Report(check.Tolerate(p.Err()))
	}
	for _, p := range ignored {
		n.OK("%s", p)
	}
	for _, list := range []string{"transforms", "predicates"} {
		for alias := range strings.SplitSeq(config[list], ",") {
			if key := list + "." + strings.TrimSpace(alias); config[key+".type"] != "" && hasNoErrors(e.report, key+".") {
				n.OK("%s carries over: %s", key, strings.TrimSpace(config[key+".type"]))
			}
		}
	}
	for _, key := range converterKeys {
		switch own := strings.TrimSpace(e.config[key]) != ""; {
		case config[key] == "" || !hasNoErrors(e.report, key):
		case own || e.worker.given:
			n.OK("%s carries over: %s", key, strings.TrimSpace(config[key]))
		default:
			n.Add(check.Warning, key+" is the worker's, and was not checked", giveWorker)
		}
	}
}

// describeDebezium warns of settings that are valid, but that matter when switching between Debezium and Tailrace.
func (e connectorCheck) describeDebezium(n check.Notes) {
	text := func(key string) string { return strings.ToLower(strings.TrimSpace(e.parts.Config[key])) }
	if plugin := cmp.Or(text("plugin.name"), "decoderbufs"); plugin != "pgoutput" && e.defines("plugin.name") && hasNoErrors(e.report, "plugin.name") {
		n.Add(check.Warning, fmt.Sprintf("plugin.name is %s, and pgoutput takes its place, which needs a publication", plugin),
			"before rolling back to Debezium, set plugin.name=pgoutput")
	}
	if text("slot.drop.on.stop") == "true" {
		n.Add(check.Warning, "slot.drop.on.stop drops the slot when either product stops, and with it the changes", "turn it off before switching")
	}
	major, _, _ := strings.Cut(e.release, ".")
	if like := map[string]string{"1": "1.9", "2": "2.7"}[major]; like != "" && text("tailrace.debezium.version") == "" {
		n.Add(check.Warning, fmt.Sprintf("the cluster runs Debezium %s, and the records would have the format of the latest release", e.release),
			"add tailrace.debezium.version="+like+", which Debezium ignores")
	}
}

// defines reports whether the connector's class has a property.
func (e connectorCheck) defines(key string) bool {
	class := task.FindClass(strings.TrimSpace(e.parts.Config["connector.class"]))
	return slices.ContainsFunc(class.Definitions, func(d properties.Definition) bool { return d.Name == key })
}
