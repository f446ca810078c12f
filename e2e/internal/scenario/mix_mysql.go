package scenario

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// MySQLMix is Mix for MySQL and MariaDB, which refuse some of what it makes too.
type MySQLMix struct {
	generator
	db *rig.MySQL
}

// NewMySQLMix gives an empty database its first tables.
func NewMySQLMix(seed uint64, db *rig.MySQL) *MySQLMix {
	m := &MySQLMix{generator: generator{Rand: rand.New(rand.NewPCG(seed, 1))}, db: db}
	db.Exec("CREATE TABLE stays (id INT PRIMARY KEY, a TEXT)", "INSERT INTO stays (id) VALUES (1), (2), (3), (5), (6)", m.create("t1"), m.create("t2"), m.create("t3"))
	return m
}

var mysqlTypes = []string{
	"INT", "INT UNSIGNED", "BIGINT", "TEXT", "VARCHAR(20)", "VARCHAR(300)", "VARCHAR(20) CHARACTER SET latin1", "CHAR(3)", "DECIMAL(12,2)", "DECIMAL(5,1)", "JSON",
	"ENUM('1','2','3')", "ENUM('3','2','1','0')", "BOOL", "DOUBLE", "BINARY(2)", "TIME(1)",
}

func (m *MySQLMix) create(name string) string {
	return "CREATE TABLE " + name + pick(m.generator, " (id INT PRIMARY KEY, a TEXT, b INT)", " (id INT PRIMARY KEY, a TEXT, b INT)", " (id INT NOT NULL, a TEXT, b INT)",
		" (id INT PRIMARY KEY, a TEXT, b INT) PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (4), PARTITION high VALUES LESS THAN (99))",
		" (id INT PRIMARY KEY, a TEXT, b INT, "+m.foreignKey("b", "stays")+")", " (id INT NOT NULL, a TEXT, b INT, "+m.foreignKey("b", "stays")+")",
		" (id INT PRIMARY KEY, a TEXT, b INT, "+m.foreignKey("b", name)+")")
}

func (m *MySQLMix) foreignKey(column, parent string) string {
	return fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (id) ON DELETE %s ON UPDATE CASCADE", column, parent, pick(m.generator, "CASCADE", "CASCADE", "SET NULL"))
}

// Transaction returns the next few statements, for the tables as they are now.
func (m *MySQLMix) Transaction() []string {
	if table := m.table(); m.IntN(3) == 0 && table != "stays" {
		return []string{m.ddl(table), "SET foreign_key_checks = 1"}
	}
	statements := []string{"BEGIN"}
	for range 1 + m.IntN(6) {
		statements = append(statements, m.dml(m.table()))
	}
	return append(statements, pick(m.generator, "COMMIT", "COMMIT", "COMMIT", "COMMIT", "ROLLBACK"))
}

func (m *MySQLMix) table() string { return pick(m.generator, m.db.Query("SHOW TABLES")...)[0] }

func (m *MySQLMix) columns(table string) (names []string) {
	for _, column := range m.db.Query("SHOW COLUMNS FROM " + table) {
		names = append(names, column[0])
	}
	return names
}

func (m *MySQLMix) value() string { return fmt.Sprintf("'%d'", m.IntN(8)) }

func (m *MySQLMix) dml(table string) string {
	columns := m.columns(table)
	values := make([]string, len(columns))
	for i := range values {
		values[i] = pick(m.generator, m.value(), m.value(), m.value(), "DEFAULT")
	}
	switch n, some := m.IntN(10), fmt.Sprintf(" WHERE %s >= %d LIMIT %d", columns[0], m.IntN(6), 1+m.IntN(2)); {
	case n < 5:
		return pick(m.generator, "INSERT", "INSERT", "REPLACE") + " INTO " + table + " VALUES (" + strings.Join(values, ", ") + ")"
	case n < 6:
		return "DELETE FROM " + table + some
	default:
		return "UPDATE " + table + " SET " + pick(m.generator, columns...) + " = " + m.value() + some
	}
}

func (m *MySQLMix) ddl(table string) string {
	columns := m.columns(table)
	column, other := pick(m.generator, columns...), pick(m.generator, columns...)
	name, sqlType, next := pick(m.generator, mixedColumns...), pick(m.generator, mysqlTypes...), pick(m.generator, mixedTables...)
	alter, place := "ALTER TABLE "+table+" ", pick(m.generator, "", "", " FIRST", " AFTER "+other)
	definition := sqlType + pick(m.generator, "", "", " NOT NULL", " DEFAULT "+m.value(), " NOT NULL DEFAULT "+m.value(), " DEFAULT (1 + 1)") + place
	return pick(m.generator,
		alter+"ADD "+name+" "+definition, alter+"ADD COLUMN "+name+" "+definition, alter+"DROP "+column, alter+"DROP "+column+", ADD "+column+" "+definition,
		alter+"MODIFY "+column+" "+definition, alter+"CHANGE "+column+" "+name+" "+definition, alter+"RENAME COLUMN "+column+" TO "+name,
		fmt.Sprintf("%sRENAME COLUMN %s TO %s, RENAME COLUMN %[3]s TO %[2]s", alter, column, other), alter+"ALTER "+column+" SET DEFAULT "+m.value(),
		alter+"DROP PRIMARY KEY", alter+"ADD PRIMARY KEY ("+column+")", alter+"DROP PRIMARY KEY, ADD PRIMARY KEY ("+column+", "+other+")", "CREATE UNIQUE INDEX u ON "+table+" ("+column+")",
		alter+"CONVERT TO CHARACTER SET latin1", alter+"DEFAULT CHARSET = cp1251", alter+"ENGINE = InnoDB", alter+"TRUNCATE PARTITION low", alter+"DROP PARTITION low",
		alter+"RENAME TO "+next+", ADD "+name+" "+definition, "RENAME TABLE "+table+" TO "+next, fmt.Sprintf("RENAME TABLE %s TO tmp, %s TO %[1]s, tmp TO %[2]s", table, next),
		alter+"ADD "+m.foreignKey(column, "stays"), "SET foreign_key_checks = 0; "+alter+"ADD "+m.foreignKey(column, next), alter+"DROP FOREIGN KEY "+table+"_ibfk_1",
		m.create(next), "CREATE TABLE "+next+" SELECT * FROM "+table, "DROP TABLE "+table+"; "+m.create(next), "TRUNCATE "+table, "OPTIMIZE TABLE "+table)
}
