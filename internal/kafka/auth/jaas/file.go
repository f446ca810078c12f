package jaas

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// FromFile returns the first module of an entry in the JAAS file that a JVM would read in this environment. found is
// false if no file is named, or the file has no such entry.
func FromFile(entry string) (m Module, found bool, err error) {
	path, _ := SystemProperty("java.security.auth.login.config")
	// A second equals sign tells Java to read no other file. The path may be a file: URL.
	path = strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(path, "="), "file:"), "//")
	if path == "" {
		return Module{}, false, nil
	}
	text, err := properties.ReadText(path)
	if err != nil {
		return Module{}, false, fmt.Errorf("the JAAS file of -Djava.security.auth.login.config cannot be read: %w", err)
	}
	entries, err := parseEntries(string(text))
	if err != nil {
		return Module{}, false, fmt.Errorf("the JAAS file %s: %w", path, err)
	}
	m, found = entries[entry]
	for name, value := range m.Options {
		m.Options[name] = reference.ReplaceAllStringFunc(value, expand)
	}
	return m, found, nil
}

var (
	reference = regexp.MustCompile(`\$\{[^}]+\}`)
	argument  = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
	quotes    = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
)

// expand replaces ${name} with a system property. Java does this in a JAAS file, but not in sasl.jaas.config.
func expand(ref string) string {
	if value, given := SystemProperty(ref[2 : len(ref)-1]); given {
		return value
	}
	return ref
}

// SystemProperty returns what -Dname=value gives in the variables that hold a JVM's options.
func SystemProperty(name string) (value string, given bool) {
	// The last one wins, and the command line comes after JAVA_TOOL_OPTIONS.
	for _, variable := range []string{"JAVA_TOOL_OPTIONS", "JAVA_OPTS", "EXTRA_ARGS", "KAFKA_OPTS"} {
		for _, arg := range argument.FindAllString(os.Getenv(variable), -1) {
			if rest, ok := strings.CutPrefix(quotes.ReplaceAllString(arg, "$1$2"), "-D"+name+"="); ok {
				value, given = rest, true
			}
		}
	}
	return value, given
}
