package column

import (
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// TextEncoding is the EncodingName of a plain string.
const TextEncoding = string(envelope.Text)

// EncodingName names what the values of a field mean, such as decimal(2) or timestamp(6). Two fields
// have the same name if their values are read alike. The S3 sink stores these names, so they must not change.
func EncodingName(s *schemas.Schema) string {
	switch e := EncodingOf(s); {
	case e.Kind == envelope.UUID:
		return TextEncoding
	case e.Kind == envelope.JSON && s.Type != schemas.TypeString:
		return string(s.Type)
	case e.Kind == envelope.Decimal && !e.Varies:
		return fmt.Sprintf("%s(%d)", e.Kind, e.Scale)
	case e.Kind == envelope.Time, e.Kind == envelope.Timestamp:
		return fmt.Sprintf("%s(%d)", e.Kind, e.Digits)
	default:
		return string(e.Kind)
	}
}
