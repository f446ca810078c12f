package pg

import "regexp"

// scratchTable matches schema.table for the tables that pg_repack, pgroll and pg-osc work in.
// It matches no whole schema, since a user may have one of the same name.
var scratchTable = regexp.MustCompile(`^repack\.(log|table)_\d+$|^pgroll\.(migrations|pgroll_version)$|\._pgroll_new_|\.pgosc_(at|st|op_table)_`)

// IsScratch reports whether a table belongs to a tool that repacks or migrates
// another one online. Such a table holds that one's rows, excluded columns
// included, so it is never selected unless the user names it.
func IsScratch(schema, table string) bool { return scratchTable.MatchString(schema + "." + table) }

var scratchColumnPrefix = regexp.MustCompile(`^(_pgroll_(new|dup|del)_)+`)

// OriginalColumn returns the name of the column that pgroll copies into a
// temporary one while it alters it. It returns any other name as it is.
func OriginalColumn(name string) string { return scratchColumnPrefix.ReplaceAllString(name, "") }
