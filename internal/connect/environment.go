package connect

import (
	"maps"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// imageDefaults are the worker properties that Debezium's container image starts with.
var imageDefaults = properties.Set{
	"group.id": "1", "status.storage.topic": "connect-status",
	"key.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter": "org.apache.kafka.connect.json.JsonConverter",
	"config.storage.replication.factor": "1", "offset.storage.replication.factor": "1", "status.storage.replication.factor": "1",
}

// bareNames are the variables that Debezium's image reads without a prefix.
var bareNames = map[string]string{
	"BOOTSTRAP_SERVERS": "bootstrap.servers", "GROUP_ID": "group.id",
	"CONFIG_STORAGE_TOPIC": "config.storage.topic", "OFFSET_STORAGE_TOPIC": "offset.storage.topic", "STATUS_STORAGE_TOPIC": "status.storage.topic",
	"KEY_CONVERTER": "key.converter", "VALUE_CONVERTER": "value.converter",
	"REST_HOST_NAME": "rest.host.name", "REST_PORT": "rest.port",
	"ADVERTISED_HOST_NAME": "rest.advertised.host.name", "ADVERTISED_PORT": "rest.advertised.port",
	"OFFSET_FLUSH_INTERVAL_MS": "offset.flush.interval.ms",
}

// keySpelling turns a variable's name into a key, as Confluent's image does. Debezium's image has only the last rule.
var keySpelling = strings.NewReplacer("___", "-", "__", "_", "_", ".")

// prefixed returns the properties that CONNECT_* variables set.
func prefixed(environment []string) properties.Set {
	set := properties.Set{}
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		// Kubernetes sets CONNECT_SERVICE_* and CONNECT_PORT* for a service that is named connect.
		if name, found := strings.CutPrefix(name, "CONNECT_"); found && !strings.HasPrefix(name, "SERVICE_") && !strings.HasPrefix(name, "PORT") {
			set[keySpelling.Replace(strings.ToLower(name))] = value
		}
	}
	return set
}

// fromImage returns the properties that a container of Debezium's or Confluent's image would have. It returns nil if
// the environment names no broker, and so does not belong to such a container.
func fromImage(environment []string) properties.Set {
	bare := properties.Set{}
	for _, variable := range environment {
		if name, value, _ := strings.Cut(variable, "="); bareNames[name] != "" && value != "" {
			bare[bareNames[name]] = value
		}
	}
	set := prefixed(environment)
	if isDebeziums := bare["bootstrap.servers"]+bare["config.storage.topic"] != ""; isDebeziums {
		set = maps.Clone(imageDefaults)
		maps.Copy(set, prefixed(environment))
		maps.Copy(set, bare)
	}
	if set["bootstrap.servers"] == "" {
		return nil
	}
	return set
}
