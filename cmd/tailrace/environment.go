package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const variablePrefix = "TAILRACE_"

// variableOf returns the environment variable of a setting's key.
func variableOf(key string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// environment returns the variables that are a mirror's settings, by the settings' keys.
//
// A variable that looks like a misspelt setting is an error, because a typo in TAILRACE_EXCLUDE_COLUMNS would let a
// column through. Other variables are left alone: Kubernetes sets TAILRACE_PORT and the like for a service of that name.
func environment() (properties.Set, error) {
	set := properties.Set{}
	for _, pair := range os.Environ() {
		variable, value, _ := strings.Cut(pair, "=")
		name, ours := strings.CutPrefix(strings.ToUpper(variable), variablePrefix)
		if !ours {
			continue
		}
		if s := mirror.FindSetting(name); s != nil && variable == variableOf(s.Key) {
			set[s.Key] = value
		} else if meant := resembledVariable(name); meant != "" {
			return nil, check.Errorf("the variable %.80s is not a setting of a mirror", variable).
				WithFix("rename it to %s if that is what you mean, or else to a name without %s", meant, variablePrefix)
		}
	}
	return set, nil
}

// resembledVariable returns the setting's variable that a name without its prefix was probably meant to be, or "".
func resembledVariable(name string) (meant string) {
	name = strings.NewReplacer("-", "_", ".", "_").Replace(name)
	least := 2 + len(name)/10 // A longer name may have more typos.
	for _, s := range mirror.Settings {
		variable := variableOf(s.Key)
		if distance := levenshtein.ComputeDistance(variablePrefix+name, variable); distance < least {
			meant, least = variable, distance
		}
	}
	if meant == "" && strings.Contains(name, "EXCLU") {
		return fmt.Sprintf("%s or %s", variableOf("exclude.columns"), variableOf("exclude.tables"))
	}
	return meant
}
