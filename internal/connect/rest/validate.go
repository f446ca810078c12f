package rest

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// validatedProperty is the result of validating one property.
type validatedProperty struct {
	Definition definition `json:"definition"`
	Value      struct {
		Name        string   `json:"name"`
		Value       *string  `json:"value"`
		Recommended []string `json:"recommended_values"`
		Errors      []string `json:"errors"`
		Visible     bool     `json:"visible"`
	} `json:"value"`
}

var groups = []string{"Common", "Connector"}

func (s *Server) validate(ctx context.Context, r request) reply {
	config, nulls, err := r.config()
	if err != nil {
		return failure(err)
	}
	stem := func(class string) string { return strings.TrimSuffix(class, "Connector") }
	if given, has := config["connector.class"]; has && !strings.HasSuffix(stem(given), stem(r.name())) && task.FindClass(given) != task.FindClass(r.name()) {
		return failure(invalid("Included connector type %s does not match request type %s", given, r.name()))
	}
	if err := checkClass(config); err != nil {
		return failure(errors.New(err.Error())) // Connect answers with status 500 here.
	}
	class, problems := task.FindClass(config["connector.class"]), s.problems(ctx, config, nulls)

	definitions := slices.Concat(describe(task.DefinitionsFor(class), groups[0]), describe(class.Definitions, groups[1]))
	for _, p := range problems {
		if !slices.ContainsFunc(definitions, func(d definition) bool { return d.Name == p.Key }) {
			// The key belongs to a family, whose definition does not say whether the value is a secret.
			definitions = append(definitions, describe(properties.Definitions{{Name: p.Key, Kind: properties.Secret}}, groups[1])...)
		}
	}
	validated := make([]validatedProperty, len(definitions))
	for i, d := range definitions {
		validated[i] = validateProperty(d, config, problems)
	}
	return ok(struct {
		Name    string              `json:"name"`
		Errors  int                 `json:"error_count"`
		Groups  []string            `json:"groups"`
		Configs []validatedProperty `json:"configs"`
	}{class.Name, len(problems), groups, validated})
}

func validateProperty(d definition, config properties.Set, problems []properties.Problem) validatedProperty {
	v := validatedProperty{Definition: d}
	v.Value.Name, v.Value.Value, v.Value.Visible = d.Name, d.Default, true
	v.Value.Recommended, v.Value.Errors = append([]string{}, d.choices...), []string{}
	if given, has := config[d.Name]; has && d.Type != secret {
		v.Value.Value = &given
	}
	for _, p := range problems {
		if p.Key == d.Name {
			v.Value.Errors = append(v.Value.Errors, p.String())
		}
	}
	return v
}
