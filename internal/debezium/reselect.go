package debezium

import "github.com/tailrace-cdc/tailrace/internal/properties"

// ReselectClass is the post-processor that reads values again from their table.
var ReselectClass = properties.Class{
	Name: "io.debezium.processors.reselect.ReselectColumnsPostProcessor",
	Note: "Its properties go under post.processors.NAME, or under NAME as before Debezium 3.2.",
	Definitions: properties.Definitions{
		{Name: "type"},
		{Name: "reselect.columns.include.list"},
		{Name: "reselect.columns.exclude.list"},
		{Name: "reselect.unavailable.values", Kind: properties.Bool, Default: "true"},
		{Name: "reselect.null.values", Kind: properties.Bool, Default: "true"},
		{Name: "reselect.use.event.key", Kind: properties.Bool, Default: "false"},
		{Name: "reselect.error.handling.mode", Default: "warn", Choices: choices("warn fail")},
		{Name: "reselect.cache.*", Support: properties.Ignored, Note: "Every value is read from the table."},
	},
}

// ReselectRule says which values of a new row to read again.
type ReselectRule struct {
	// Columns matches schema.table:column.
	Columns           Filter
	Unavailable, Null bool
	// ByEventKey finds the row by the record's key, and not by the primary key. FailOnError stops the connector if a
	// value cannot be read.
	ByEventKey, FailOnError bool
}

func readReselectRules(v properties.Values) (rules []ReselectRule) {
	for _, alias := range v.List("post.processors") {
		section := v.Under("post.processors").Under(alias)
		if _, given := v.Under(alias).Raw("type"); given {
			section = v.Under(alias)
		}
		own := section.Read(ReselectClass.Definitions)
		if class := own.Text("type"); class != ReselectClass.Name {
			own.Fail("type", "%.200q is not supported, and Java classes cannot be loaded", class).
				WithFix("the one post-processor is %s", ReselectClass.Name)
		}
		rules = append(rules, ReselectRule{
			Columns:     ReadFilter(own, "reselect.columns"),
			Unavailable: own.Bool("reselect.unavailable.values"), Null: own.Bool("reselect.null.values"),
			ByEventKey: own.Bool("reselect.use.event.key"), FailOnError: own.Text("reselect.error.handling.mode") == "fail",
		})
	}
	return rules
}
