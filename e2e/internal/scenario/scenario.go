// Package scenario has Debezium and Tailrace capture the same database, and
// compares what they write. docs/internals/testing.md describes its files.
package scenario

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Scenario is a config and SQL.
type Scenario struct {
	// Name is the file's, and after a dot the variant's.
	Name   string
	Config []string
	Setup  string
	// Steps are transactions and commands.
	Steps []string
	// Corrections turn Debezium's records into the right ones.
	Corrections []Correction
	// Recording is the path of Debezium's recorded output.
	Recording string
}

// Correction replaces what a pattern matches in the lines of a transcript.
type Correction struct {
	pattern     *regexp.Regexp
	replacement string
}

var heading = regexp.MustCompile(`(?m)^-- (config|setup|stream|variant|corrected)\b *([\w .-]*)\n`)

// Load reads the scenarios in a folder: one for each variant of a file, or for the file if it has none.
func Load(t testing.TB, dir string) (all []Scenario) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.sql"))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, parse(strings.TrimSuffix(path, ".sql"), string(text))...)
	}
	if len(all) == 0 {
		t.Fatalf("there are no scenarios in %s", dir)
	}
	return all
}

func parse(stem, text string) (all []Scenario) {
	headings, bodies := heading.FindAllStringSubmatch(text, -1), heading.Split(text, -1)[1:]
	var variants []string
	for _, h := range headings {
		if h[1] == "variant" {
			variants = append(variants, h[2])
		}
	}
	if variants == nil {
		variants = []string{""}
	}
	for _, variant := range variants {
		path := strings.TrimSuffix(stem+"."+variant, ".")
		s := Scenario{Name: filepath.Base(path), Recording: path + ".records"}
		for i, h := range headings {
			if only := strings.Fields(h[2]); len(only) == 0 || slices.Contains(only, variant) {
				s.add(h[1], strings.TrimSpace(bodies[i]))
			}
		}
		all = append(all, s)
	}
	return all
}

func (s *Scenario) add(section, body string) {
	lines := slices.DeleteFunc(strings.Split(body, "\n"), func(line string) bool { return line == "" || strings.HasPrefix(line, "--") })
	switch section {
	case "config", "variant":
		s.Config = append(s.Config, lines...)
	case "setup":
		s.Setup += body + "\n"
	case "stream":
		s.Steps = append(s.Steps, strings.Split(body, "\n\n")...)
	default:
		for _, line := range lines {
			pattern, replacement, _ := strings.Cut(line, " =>")
			s.Corrections = append(s.Corrections, Correction{regexp.MustCompile(pattern), strings.TrimPrefix(replacement, " ")})
		}
	}
}

// Prefix is the topic.prefix of both products. It is the same in every run,
// since it is in a key's schema, which the partition depends on.
func (s Scenario) Prefix() string { return fmt.Sprintf("p%.4x", sha256.Sum256([]byte(s.Name))) }
