// Package kafka implements the transforms that come with Apache Kafka.
package kafka

import "github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"

const javaPackage = "org.apache.kafka.connect.transforms."

// Classes lists Apache Kafka's transforms.
var Classes = []smt.Class{
	regexRouter, timestampRouter, filter,
	valueToKey, extractField, hoistField, replaceField, insertField, maskField, flatten,
	cast, timestampConverter, setSchemaMetadata,
	insertHeader, dropHeaders, headerFrom,
}
