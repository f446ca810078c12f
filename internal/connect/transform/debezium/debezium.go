// Package debezium implements the transforms that come with Debezium.
package debezium

import "github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"

const javaPackage = "io.debezium.transforms."

// Classes lists the supported transforms of Debezium.
var Classes = []smt.Class{
	eventRouter, extractNewRecordState, extractChangedRecordState,
	byLogicalTableRouter, toLogicalTopicRouter, partitionRouting,
	headerToValue, timezoneConverter, decodeMessageContent,
}
