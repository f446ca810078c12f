package envelope

// Hints say how Debezium treats a column, where the column's Type does not tell. They affect the records on a topic,
// and nothing in a mirror.
type Hints struct {
	// Required marks a NOT NULL column.
	Required bool
	Format   Format
	// Size depends on the column. It is the length of Bits (0 for any length), the digits after the second of a TimeTZ,
	// TimestampTZ or Interval, or the digits after the point in the currency of Money.
	Size int
	// Labels are the labels of an Enum or an EnumSet, in order.
	Labels []string
	// Doc is the description in the column's schema.
	Doc string
	// Default is the value that Debezium uses as the column's default. It is Null if there is none.
	Default Value
}
