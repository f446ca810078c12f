package rest

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

type object = map[string]any

// Of these members only the type can be equal.
var unequal = []string{"version", "commit", "kafka_cluster_id", "trace", "generation", "last_modified", "discoverTimestamp"}

// The wording of these parts of an error is Java's, or tells of the plugins that are installed.
var (
	validationErrors = regexp.MustCompile(`(?s)(error\(s\):\n).+(\nYou can also find)`)
	installedPlugins = regexp.MustCompile(`(?s)(, available connectors are: ).+`)
)

// Each product has plugins and properties of its own. These stand for those that both have.
var (
	plugins = []any{
		"io.debezium.connector.postgresql.PostgresConnector", "org.apache.kafka.connect.json.JsonConverter",
		"org.apache.kafka.connect.transforms.RegexRouter", "org.apache.kafka.connect.transforms.predicates.TopicNameMatches",
	}
	properties = []any{"database.port", "database.password", "snapshot.mode", "tombstones.on.delete", "regex", "schemas.enable"}
)

// The script's own positions are below this, and all of Postgres's above.
const firstLSN = 1 << 24

// normalize returns the answer to a question with its members in order, and
// without what two workers cannot have in common.
func normalize(question, body string) string {
	var value any
	if body == "" {
		return ""
	} else if json.Unmarshal([]byte(body), &value) != nil {
		return "(not JSON)"
	}
	switch whole := value.(type) {
	case []any:
		value = normalizeList(question, whole)
	case object:
		normalizeObject(question, whole)
	}
	blank(value)
	return encode(value)
}

func normalizeList(question string, list []any) any {
	switch {
	case strings.Contains(question, " /connector-plugins") && strings.HasSuffix(question, "/config"):
		return sampleDefinitions(list)
	case strings.Contains(question, " /connector-plugins"):
		list = slices.DeleteFunc(list, func(plugin any) bool { return !slices.Contains(plugins, member(plugin, "class")) })
	}
	slices.SortFunc(list, func(a, b any) int { return strings.Compare(encode(a), encode(b)) })
	return list
}

func normalizeObject(question string, whole object) {
	message, _ := whole["message"].(string)
	configs, _ := whole["configs"].([]any)
	switch {
	case whole["error_code"] == 500.0: // the text of a Java exception
		whole["message"] = kind(whole["message"])
	case whole["error_code"] != nil:
		whole["message"] = installedPlugins.ReplaceAllString(validationErrors.ReplaceAllString(message, "$1…$2"), "$1…")
	case configs != nil:
		whole["groups"], whole["configs"] = kind(whole["groups"]), sampleValidation(configs)
	case strings.HasSuffix(strings.TrimSuffix(question, "/"), " /admin/loggers"):
		maps.DeleteFunc(whole, func(logger string, _ any) bool { return !strings.HasPrefix(logger, "com.example") })
	}
}

// sampleDefinitions returns the members that definitions have, and the type and default of some.
func sampleDefinitions(definitions []any) object {
	sample := object{"(members)": members(definitions)}
	for _, d := range definitions {
		if name := member(d, "name"); slices.Contains(properties, name) {
			sample[name.(string)] = []any{member(d, "type"), member(d, "default_value")}
		}
	}
	return sample
}

// sampleValidation returns as much of the definitions, the members that values have, and which have errors.
func sampleValidation(configs []any) object {
	var definitions, values []any
	invalid := object{}
	for _, config := range configs {
		value := member(config, "value")
		definitions, values = append(definitions, member(config, "definition")), append(values, value)
		if errors, _ := member(value, "errors").([]any); len(errors) > 0 {
			invalid[fmt.Sprint(member(value, "name"))] = len(errors)
		}
	}
	return object{"definitions": sampleDefinitions(definitions), "values": members(values), "invalid": invalid}
}

// members returns each set of members that the given objects have.
func members(objects []any) []string {
	sets := map[string]bool{}
	for _, o := range objects {
		if o, ok := o.(object); ok {
			sets[strings.Join(slices.Sorted(maps.Keys(o)), " ")] = true
		}
	}
	return slices.Sorted(maps.Keys(sets))
}

func blank(value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			blank(element)
		}
	case object:
		for key, inner := range value {
			switch lsn, _ := member(inner, "lsn").(float64); {
			case slices.Contains(unequal, key):
				value[key] = kind(inner)
			case key == "offset" && lsn >= firstLSN:
				value[key] = "(a position)"
			default:
				blank(inner)
			}
		}
	}
}

func member(value any, key string) any {
	o, _ := value.(object)
	return o[key]
}

func kind(value any) any {
	switch value.(type) {
	case string:
		return "(a string)"
	case float64:
		return "(a number)"
	case []any:
		return "(a list)"
	default:
		return value
	}
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // it was decoded from JSON
	}
	return string(text)
}
