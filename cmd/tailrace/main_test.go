package main

import (
	"strings"
	"testing"
)

func TestWrongUsageExitsWithTwo(t *testing.T) {
	const mirror = "mirror run --source postgres://u:hunter2@127.0.0.1:1/d "
	for args, want := range map[string]string{
		"mirrors":                  "unknown command",
		"mirror start":             "unknown command",
		"mirror run":               "required flag",
		"sql --target duckdb:///m": "accepts 1 arg",
		"sql --target duckdb:///m --format xml q":                                       "table, csv or json",
		"mirror run --target duckdb:///m --source postgres://u:hunter2%zz@h/d":          "percent-encoded",
		"check --source postgres://u:a@hunter2@127.0.0.1/d":                             "percent-encoded",
		"check --source postgres://u:a@hunter2/b@127.0.0.1/d":                           "percent-encoded",
		"check --source postgres://127.0.0.1:1/hunter2@127.0.0.1/d":                     "percent-encoded",
		"mirror run --target duckdb:///m --source oracle://u:hunter2@h/d":               "unknown scheme",
		"mirror run --target duckdb:///m --source mysql://u:hunter2#@h/d":               "not a MySQL URL",
		"mirror run --target duckdb:///m --source mysql://u:hunter2@h/d?ssl=true":       "unknown option",
		"mirror run --target duckdb:///m --source mysql://u@h/d --publication p":        "MySQL has no publications",
		"mirror run postgres://u:hunter2@h/d":                                           "with --source",
		"verify postgres://u:hunter2@h/d":                                               "u:***@h",
		"verify postgres://u@h/d?password=hunter2&sslmode=require":                      "password=***&sslmode",
		"status http://u:hunter2@h":                                                     "put --worker before it",
		"mirror slots --source mysql://u:hunter2@h/d":                                   "has no slots",
		"check postgres://u:hunter2@h/d":                                                "put --source before it",
		mirror + "--target duckdb://~/m":                                                "write the whole path",
		"mirror suspend":                                                                "required flag",
		"mirror drop a --name b --target duckdb:///m":                                   "give one name",
		"mirror alter --target duckdb:///m":                                             "say what to alter",
		"mirror create --target duckdb:///m":                                            "required flag --source",
		"mirror list --worker u:hunter2@host":                                           "is not of the form http",
		"verify --source postgres://h/d --target duckdb:///m --wait 0s":                 "above zero",
		mirror + "--target duckdb:///m --kafka u:hunter2@127.0.0.1:1":                   "has credentials",
		"check --source kafka://127.0.0.1:1?topics=a --schema-registry-url u:hunter2@h": "schema.registry.url",
		mirror + "--target m.duckdb":                                                    "duckdb:///FILE",
		mirror + "--target duckdb:///m --tables=":                                       "the list is empty",
		mirror + "--target duckdb:///m --name ../up":                                    "--name takes",
		mirror + "--target duckdb:///m --refresh-interval 0s":                           "above zero",
		mirror + "--target duckdb:///m --topic-prefix p":                                "needs --kafka",
		mirror + "--target duckdb:///m --stage s3://key:hunter2@bucket":                 "AWS_ACCESS_KEY_ID",
		mirror + "--target duckdb:///m --stage file://relative":                         "file:///DIR",
		mirror + "--target snowflake://u:hunter2@account/D":                             "--stage s3://",
		mirror + "--target snowflake://u:hunter2%zz@account/D":                          "not a Snowflake URL",
		mirror + "--target snowflake://u@account/D?password=hunter2 --stage s3://b":     "unknown parameter",
	} {
		var stdout, stderr strings.Builder
		code := run(t.Context(), strings.Fields(args), &stdout, &stderr)
		if code != exitUsage || !strings.Contains(stderr.String(), want) || strings.Contains(stderr.String(), "hunter2") {
			t.Errorf("%s: exit code %d, and %s", args, code, &stderr)
		}
	}
}
