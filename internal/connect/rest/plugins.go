package rest

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

type plugin struct {
	Class   string `json:"class"`
	Type    string `json:"type"`
	Version string `json:"version"`

	definitions properties.Definitions
}

// plugins lists every class that the API shows, with the connectors first.
var plugins = func() (all []plugin) {
	add := func(kind string, class properties.Class) {
		version := connectVersion
		if strings.HasPrefix(class.Name, "io.debezium.") {
			version = task.Classes[0].Version
		}
		all = append(all, plugin{class.Name, kind, version, class.Definitions})
	}
	for _, class := range task.Classes {
		all = append(all, plugin{class.Name, class.Type(), class.Version, class.Definitions})
	}
	transforms, predicates := transform.Plugins()
	for _, class := range transforms {
		add("transformation", class)
	}
	for _, class := range predicates {
		add("predicate", class)
	}
	for _, class := range converter.Classes {
		if converter.Serves(class, converter.Value) {
			add("converter", class)
		}
		if converter.Serves(class, converter.Header) {
			add("header_converter", class)
		}
	}
	return all
}()

func listPlugins(_ context.Context, r request) reply {
	if r.URL.Query().Has("connectorsOnly") && !r.flag("connectorsOnly") {
		return ok(plugins)
	}
	return ok(plugins[:len(task.Classes)])
}

func describePlugin(_ context.Context, r request) reply {
	i := slices.IndexFunc(plugins, func(p plugin) bool { return properties.Class{Name: p.Class}.HasName(r.name()) })
	if i < 0 {
		return errorReply(http.StatusNotFound, "Unknown plugin %s.", r.name())
	}
	return ok(describe(plugins[i].definitions, plugins[i].Type))
}

// definition describes a property, for tools that build forms.
type definition struct {
	Name          string   `json:"name"`
	Type          string   `json:"type"`
	Required      bool     `json:"required"`
	Default       *string  `json:"default_value"`
	Importance    string   `json:"importance"`
	Documentation string   `json:"documentation"`
	Group         string   `json:"group"`
	Order         int      `json:"order_in_group"`
	Width         string   `json:"width"`
	DisplayName   string   `json:"display_name"`
	Dependents    []string `json:"dependents"`

	choices []string
}

const secret = "PASSWORD"

var kinds = map[properties.Kind]string{properties.Text: "STRING", properties.Secret: secret, properties.Bool: "BOOLEAN", properties.Int: "INT", properties.List: "LIST"}

// describe converts definitions for the API. It leaves out families, and ignored and rejected properties.
func describe(defs properties.Definitions, group string) []definition {
	all := []definition{}
	for _, d := range defs {
		if strings.Contains(d.Name, "*") || d.Support != properties.Supported {
			continue
		}
		described := definition{
			Name: d.Name, Type: kinds[d.Kind], Required: d.Required, Importance: "MEDIUM", Documentation: d.Note,
			Group: group, Order: len(all) + 1, Width: "MEDIUM", DisplayName: d.Name, Dependents: []string{}, choices: d.Choices,
		}
		if d.Kind == properties.Int && strings.HasSuffix(d.Name, ".ms") {
			described.Type = "LONG"
		}
		if d.Required {
			described.Importance = "HIGH"
		}
		if d.Default != "" {
			described.Default = &d.Default
		}
		all = append(all, described)
	}
	return all
}
