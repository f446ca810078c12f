package rig

import (
	"fmt"
	"regexp"
	"strings"
)

const mysqlColumnsQuery = `
SELECT c.table_schema, c.table_name, '', column_name, column_type, IF(column_key = 'PRI', 't', 'f')
FROM information_schema.columns c JOIN information_schema.tables t ON t.table_schema = c.table_schema AND BINARY t.table_name = BINARY c.table_name
WHERE c.table_schema = DATABASE() AND t.table_schema = DATABASE() AND table_type = 'BASE TABLE' ORDER BY BINARY c.table_name, ordinal_position`

func backquote(names ...string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}
	return strings.Join(quoted, ".")
}

var (
	mysqlTypeName = regexp.MustCompile(`^[a-z0-9]+`)
	decimalDigits = regexp.MustCompile(`^decimal\((\d+),(\d+)`)
)

// mysqlView follows docs/guides/mysql.md.
func (m *Mirror) mysqlView(columnType string, _ bool, source, mirror string) view {
	v := view{source: source, mirror: mirror}
	switch name := mysqlTypeName.FindString(columnType); name {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "year", "bit": // with no ZEROFILL
		v.source = "CAST(" + source + " + 0 AS CHAR)"
		if digits := decimalDigits.FindStringSubmatch(columnType); digits != nil && digits[1] == digits[2] && !m.InSnowflake() { // as DuckDB prints it
			v.source = "REPLACE(" + v.source + ", '0.', '.')"
		}
	case "float":
		v.source, v.floatBits = "CAST("+source+" AS DOUBLE)", 32
	case "double":
		v.source, v.floatBits = "CAST("+source+" AS DOUBLE)", 64
	case "json":
		v.document = true
	case "time":
		v.source = "CAST(" + source + " AS CHAR)"
	case "date", "datetime", "timestamp":
		zero := "-62135596800000000" // the stand-in
		switch {
		case m.InLake():
			v.mirror = "epoch_us(" + mirror + ")"
		case m.InSnowflake():
			v.mirror = "DATE_PART(EPOCH_MICROSECOND, " + mirror + ")"
		default:
			v, zero = m.view("timestamp", false, source, mirror), "-infinity"
		}
		v.source = fmt.Sprintf("IF(MONTH(%s) * DAY(%[1]s) = 0, '%s', CAST(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', %[1]s) AS CHAR))", source, zero)
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob",
		"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geomcollection", "geometrycollection":
		v = m.view("bytea", false, source, mirror)
		v.source = `CONCAT('\\x', LOWER(HEX(` + source + ")))"
	}
	return v
}
