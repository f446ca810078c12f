package mirror

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func TestListKeepsQuotes(t *testing.T) {
	var l List
	for _, value := range []string{`a.b, "x,y"."z""",`, "c"} {
		if err := l.Set(value); err != nil {
			t.Fatal(err)
		}
	}
	if want := (List{"a.b", `"x,y"."z"""`, "c"}); !slices.Equal(l, want) {
		t.Errorf("got %q", l)
	}
}

func TestOnlySettingsWithoutSecretsAreStored(t *testing.T) {
	cfg, err := Parse(properties.Set{
		"source": "postgres://u:hunter2@h/d", "target": "snowflake://u:hunter2@a/D", "snowflake": "snowflake://u:hunter2@a/D",
		"Exclude-Columns": " a.b.c , a.b.d ", "refresh_interval": "60s", "changes.retention": "48h",
	})
	if want := (properties.Set{"exclude.columns": "a.b.c,a.b.d", "changes.retention": "2d"}); err != nil || !maps.Equal(cfg.stored(), want) {
		t.Errorf("got %v, %v", cfg.stored(), err)
	}
}

func TestATypoInAFileIsAnError(t *testing.T) {
	for want, set := range map[string]properties.Set{
		"is not a setting":  {"exclude.column": "a.b.c"},
		"is also given as":  {"exclude.columns": "a.b.c", "exclude-columns": "a.b.d"},
		"the list is empty": {"tables": " "},
		"a length of time":  {"refresh.interval": "60"},
	} {
		if _, err := Parse(set); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v", set, err)
		}
	}
}

func TestTheGuardsSettingsAreStoredAsTheyWereMeant(t *testing.T) {
	for given, want := range map[string]string{
		"wal.ceiling=50GB": "50GB", "wal.ceiling=1024 mb": "1GB", "wal.ceiling=1500MiB": "1500MB", "wal.ceiling=0": "",
		"wal.ceiling=50": "refused", "wal.ceiling=1.5GB": "refused", "wal.ceiling=-1GB": "refused",
		"on.gap=Recopy": "recopy", "on.gap=stop": "", "on.gap=skip": "refused",
	} {
		key, value, _ := strings.Cut(given, "=")
		cfg, err := Parse(properties.Set{key: value})
		if got := cfg.stored()[key]; (err != nil) != (want == "refused") || (err == nil && got != want) {
			t.Errorf("%s gives %q, %v", given, got, err)
		}
	}
}
