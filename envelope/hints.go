package envelope

// Hints say how Debezium treats a column, where its Type does not. They shape
// records on a topic, and nothing in a mirror.
type Hints struct {
	// Required marks a NOT NULL column.
	Required bool
	Format   Format
	// Size is the length of Bits (0 for any), the digits after the second of
	// a TimeTZ, TimestampTZ or Interval, and those after the point in the
	// currency of Money.
	Size int
	// Labels are those of an Enum or an EnumSet, in order.
	Labels []string
	// Doc is the text that its schema has for a reader.
	Doc string
	// Default is what Debezium takes for the column's default. It is Null for none.
	Default Value
}
