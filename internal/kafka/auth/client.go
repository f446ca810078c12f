package auth

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/provider"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const registryKey = "schema.registry.url"

// clientDefinitions are the properties of a client's file. Like a Java client, it ignores the keys that it does not know.
var clientDefinitions = slices.Concat(properties.Definitions{{Name: "bootstrap.servers", Kind: properties.List}}, Definitions)

// Settings says where a command or a mirror gets its client settings from.
type Settings struct {
	// File is the path of a Java client's properties. It takes precedence over the Worker's settings.
	File string
	// Worker has the settings of the worker that the mirror runs on. It is nil outside a worker.
	Worker *Client
}

// Client is the settings of a command's or a mirror's connections to Kafka, and to its schema registry.
type Client struct {
	Cluster kafka.Cluster
	// Registry has the schema registry's settings, named as the Avro converter's are. It may have other keys too.
	Registry properties.Set

	// file is empty unless the settings are from a file.
	file     string
	warnings []properties.Problem
	// confined is set if the Registry's settings may be used only with their own URL.
	confined bool
}

// For returns the client of some brokers. Without brokers, it uses the file's bootstrap.servers.
//
// A worker's settings are used only for the worker's own brokers. Otherwise whoever reaches the API could have the
// worker's password sent to any address.
func (s Settings) For(brokers []string) (Client, error) {
	switch {
	case strings.Contains(strings.Join(brokers, ","), "@"):
		return Client{}, check.Errorf("a broker's address has credentials").WithFix("write HOST:PORT, and put the credentials in the file of --kafka-config")
	case s.File != "":
		return s.read(brokers)
	case s.Worker == nil:
		return Client{Cluster: kafka.Cluster{Seeds: brokers, SettingsIn: "a file that you give with --kafka-config"}}, nil
	case containsAll(s.Worker.Cluster.Seeds, brokers):
		c := Client{Cluster: s.Worker.Cluster.At(brokers), Registry: s.Worker.Registry, confined: true}
		c.Cluster.SettingsIn = "the worker's properties"
		return c, nil
	default:
		const where = "a file that the mirror's kafka.config names, because the worker's settings are only for its own bootstrap.servers"
		return Client{Cluster: kafka.Cluster{Seeds: brokers, SettingsIn: where}}, nil
	}
}

func containsAll(addresses, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(address string) bool {
		return !slices.ContainsFunc(addresses, func(other string) bool { return strings.EqualFold(address, other) })
	})
}

// read reads the File. On a worker, the addresses that the file names are the only ones to get its credentials.
func (s Settings) read(brokers []string) (Client, error) {
	path, onWorker := s.File, s.Worker != nil
	given, err := properties.ReadFile(path)
	if err != nil {
		return Client{}, fmt.Errorf("read the Kafka client's properties: %w", err)
	}
	var report properties.Report
	config := provider.ForClient(given.Section(&report)).ResolveAll(given, &report)
	v := config.Section(&report).Read(clientDefinitions)
	if own := v.Brokers("bootstrap.servers"); len(brokers) == 0 {
		brokers = own
	} else if onWorker && own != nil && !containsAll(own, brokers) {
		v.Fail("bootstrap.servers", "lacks one of the mirror's brokers, and a worker sends the file's credentials to no others").
			WithFix("list the same brokers in both")
	}
	c := Client{Cluster: Read(v.Section, brokers), Registry: config.Set, file: path, confined: onWorker && config.Set[registryKey] != ""}
	config.RedactReport(&report)
	if err := report.Err(); err != nil {
		return Client{}, fmt.Errorf("%s: %w", path, err)
	}
	c.Cluster.SettingsIn, c.warnings = path, report.Warnings
	return c, nil
}

// WithRegistry returns the client with a schema registry's URL in place of its own. An empty URL changes nothing. As
// with brokers, a worker's settings are dropped unless the registry is the one that they name.
func (c Client) WithRegistry(url string) Client {
	if url == "" || url == strings.TrimSpace(c.Registry[registryKey]) {
		return c
	}
	settings := properties.Set{}
	if !c.confined {
		maps.Copy(settings, c.Registry)
	}
	settings[registryKey] = url
	c.Registry = settings
	return c
}

// LogWarnings logs what is doubtful in the client's file, such as a key that looks misspelt.
func (c Client) LogWarnings(log *slog.Logger) {
	for _, p := range c.warnings {
		log.Warn(p.Key+" "+p.Cause, "file", c.file, "fix", p.Fix)
	}
}
