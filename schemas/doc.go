// Package schemas holds Kafka Connect's data model, and reads and writes its values as JSON and Avro in the way that
// Connect's converters do. Every function that writes appends to the caller's buffer.
//
// Its Go API is not promised.
package schemas
