// Package envelope defines what travels from a source to a sink: a Change, its Table and a Position. It also writes
// changes as Debezium's records (Encoder), and reads those records back (Decoder).
//
// Every source sends its values in one text form for each Kind, which is the form that Postgres prints. What else
// differs between databases is listed in two tables: connectors, for the source block, and formats, for the types.
//
// The names that the package's example uses are promised, though their structs may gain fields. The rest of the Go API
// is not promised.
package envelope
