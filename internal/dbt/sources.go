// Package dbt describes a mirror's tables as the sources of a dbt project.
package dbt

import (
	"io"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

// Thresholds are the ages at which dbt warns of a table, and fails. Each has a default if it is zero.
type Thresholds struct{ WarnAfter, ErrorAfter time.Duration }

// slack is the part of the default warning's age that allows for loading a batch, and for a restart.
const slack = 10 * time.Minute

// withDefaults fills in thresholds that a working mirror stays well under.
func (t Thresholds) withDefaults(statusLag time.Duration) Thresholds {
	if t.WarnAfter == 0 {
		t.WarnAfter = 2*statusLag + slack
		if t.ErrorAfter > 0 {
			t.WarnAfter = min(t.WarnAfter, t.ErrorAfter)
		}
	}
	if t.ErrorAfter == 0 {
		t.ErrorAfter = 2 * t.WarnAfter
	}
	return t
}

type source struct {
	Name     string          `yaml:"name"`
	Database string          `yaml:"database"`
	Schema   string          `yaml:"schema"`
	Loader   string          `yaml:"loader"`
	Quoting  map[string]bool `yaml:"quoting,flow"`
	Config   struct {
		Freshness map[string]age `yaml:"freshness"`
	} `yaml:"config"`
	Tables []table `yaml:"tables"`
}

type table struct {
	Name        string `yaml:"name"`
	Identifier  string `yaml:"identifier"`
	Description string `yaml:"description,omitempty"`
	Config      struct {
		LoadedAtQuery string `yaml:"loaded_at_query"`
	} `yaml:"config"`
	Columns []column `yaml:"columns"`
}

type column struct {
	Name        string `yaml:"name"`
	Quote       bool   `yaml:"quote"`
	DataType    string `yaml:"data_type"`
	Description string `yaml:"description,omitempty"`
}

type age struct {
	Count  int64  `yaml:"count"`
	Period string `yaml:"period"`
}

// ageOf rounds up to minutes, which are dbt's smallest unit.
func ageOf(d time.Duration) age { return age{int64((d + time.Minute - 1) / time.Minute), "minute"} }

// WriteSources writes a sources.yml, with a source for each schema.
func WriteSources(to io.Writer, catalog driver.Catalog, thresholds Thresholds) error {
	thresholds = thresholds.withDefaults(catalog.StatusLag)
	var sources []source
	for i, r := range catalog.Relations {
		if i == 0 || !strings.EqualFold(r.Schema.Name, catalog.Relations[i-1].Schema.Name) {
			s := source{
				Name: asText(r.Schema.Name), Database: inQuotes(r.Database), Schema: inQuotes(r.Schema.Quoted),
				Loader: "tailrace mirror " + catalog.Mirror, Quoting: map[string]bool{"database": true, "schema": true, "identifier": true},
			}
			s.Config.Freshness = map[string]age{"warn_after": ageOf(thresholds.WarnAfter), "error_after": ageOf(thresholds.ErrorAfter)}
			sources = append(sources, s)
		}
		last := &sources[len(sources)-1]
		last.Tables = append(last.Tables, tableOf(r))
	}
	encoder := yaml.NewEncoder(to)
	encoder.SetIndent(2)
	if err := encoder.Encode(map[string][]source{"sources": sources}); err != nil {
		return err
	}
	return encoder.Close()
}

func tableOf(r driver.Relation) table {
	t := table{Name: asText(r.Table.Name), Identifier: inQuotes(r.Table.Quoted), Description: asText(r.Comment)}
	t.Config.LoadedAtQuery = asText(r.Freshness)
	for _, c := range r.Columns {
		t.Columns = append(t.Columns, column{Name: inQuotes(c.Quoted), Quote: true, DataType: c.Type, Description: asText(c.Comment)})
	}
	return t
}

// inQuotes returns what stands between the quotes of an identifier. dbt puts them back, and escapes nothing.
func inQuotes(quoted string) string { return asText(quoted[1 : len(quoted)-1]) }

var jinjaOpening = regexp.MustCompile(`\{[{%#]`)

// asText returns a Jinja template that gives a text unchanged, since dbt renders every value as a template.
func asText(text string) string {
	if !jinjaOpening.MatchString(text) {
		return text
	}
	return strings.ReplaceAll(text, "{", `{{ "{" }}`)
}
