package task

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/sink/s3"
	mysqlconnector "github.com/tailrace-cdc/tailrace/source/mysql/connector"
	postgresconnector "github.com/tailrace-cdc/tailrace/source/postgres/connector"
)

// Classes are the connector classes that a worker can run. A new connector adds one line here. The REST API lists them
// in this order, and reports the version of the first one for Debezium's transforms and converters.
var Classes = []plugin.Class{
	postgresconnector.Class,
	mysqlconnector.Class,
	mysqlconnector.MariaDBClass,
	s3.Class,
	mirrorClass,
}

// FindClass returns the class that has this name or alias, or nil if it is unsupported.
func FindClass(name string) *plugin.Class {
	if i := slices.IndexFunc(Classes, func(c plugin.Class) bool { return c.HasName(strings.TrimSpace(name)) }); i >= 0 {
		return &Classes[i]
	}
	return nil
}

// ClassNames lists the Classes, for a message.
func ClassNames() string {
	names := make([]string, len(Classes))
	for i, class := range Classes {
		names[i] = class.Name
	}
	return strings.Join(names, ", ")
}

// Unsupported returns the error for a class that cannot be run. Its fix lists the classes that can.
func Unsupported(class string) error {
	return check.Errorf("%.200q is not supported, and Java classes cannot be loaded", class).WithFix("Tailrace has %s", ClassNames())
}
