package task

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// readClient returns the settings of a producer, consumer or admin client: the worker's KIND.* keys, overridden by the
// connector's KIND.override.* keys. A client that names neither brokers nor a protocol connects as the worker does, and
// given is false for it.
func (h *Host) readClient(connector properties.Section, kind string, defs properties.Definitions) (_ properties.Values, _ kafka.Cluster, given bool) {
	overrides, merged := connector.Under(kind+".override"), properties.Set{}
	for _, section := range []properties.Section{h.config.Under(kind), overrides} {
		for _, name := range section.Names() {
			merged[name], _ = section.Raw(name)
		}
	}
	for _, name := range overrides.Names() {
		if !h.mayOverride(name) {
			overrides.Fail(name, "is not allowed by the worker's connector.client.config.override.policy")
		}
		if name == "sasl.oauthbearer.token.endpoint.url" && strings.HasPrefix(strings.ToLower(strings.TrimSpace(merged[name])), "file:") {
			overrides.Fail(name, "would send a file of the worker's to a broker").WithFix("set it in the worker's properties")
		}
	}

	report := properties.Report{Uses: properties.Uses{}}
	v, cluster := merged.Section(&report).Read(defs), h.Cluster
	if seeds := v.Brokers("bootstrap.servers"); v.Has("security.protocol") || (seeds != nil && !slices.Equal(seeds, h.Cluster.Seeds)) {
		if seeds == nil {
			seeds = h.Cluster.Seeds
		}
		cluster = auth.Read(v.Section, seeds)
	}
	overrides.AdoptUses(report.Uses)
	for _, p := range report.Errors {
		overrides.Fail(p.Key, "%s", p.Cause).WithFix("%s", p.Fix)
	}
	for _, p := range report.Warnings {
		if _, own := overrides.Raw(p.Key); own { // The worker has already logged the warnings about its own keys.
			overrides.Warn(p.Key, "%s", p.Cause).WithFix("%s", p.Fix)
		}
	}
	return v, cluster, v.Has("security.protocol") || v.Has("bootstrap.servers")
}

// readAdmin returns the client that creates topics for a connector's producer, or nil if the producer does that itself.
func (h *Host) readAdmin(connector properties.Section, producer kafka.Cluster) *kafka.Cluster {
	if _, cluster, given := h.readClient(connector, "admin", adminDefinitions); given && slices.Equal(cluster.Seeds, producer.Seeds) {
		return &cluster
	}
	return nil
}

// mirrorClient returns the settings that a mirror inherits: those of a connector's producer or consumer, and for a
// schema registry those of the worker's value converter.
func (h *Host) mirrorClient(kind string, defs properties.Definitions) *auth.Client {
	_, cluster, _ := h.readClient(properties.Set{}.Section(new(properties.Report)), kind, defs) // NewHost has reported any errors.
	client, converter := &auth.Client{Cluster: cluster, Registry: properties.Set{}}, h.config.Under("value.converter")
	for _, name := range converter.Names() {
		client.Registry[name], _ = converter.Raw(name)
	}
	return client
}

// mayOverride reports whether the worker's policy lets a connector override a client setting.
func (h *Host) mayOverride(name string) bool {
	switch h.config.Text("connector.client.config.override.policy") {
	case "Principal":
		return name == "security.protocol" || name == "sasl.mechanism" || name == "sasl.jaas.config"
	case "Allowlist":
		return slices.Contains(h.config.List("connector.client.config.override.allowlist"), name)
	case "None":
		return false
	default:
		return true
	}
}
