package typemap

import "github.com/tailrace-cdc/tailrace/envelope"

// StagedKind returns the kind that a type has in staged rows and in a mirror. A type that no warehouse type holds
// exactly is kept as the source's text. So is a JSON document or an array in a key, since two values that differ in the
// source may be equal as VARIANTs.
func StagedKind(t envelope.Type, inKey bool) envelope.Kind {
	const maxDigits = 38
	switch document := t.Array || t.Kind == envelope.JSON; {
	case document && !inKey:
		return envelope.JSON
	case document, t.Kind == envelope.TimeTZ, t.Kind == envelope.Interval:
		return envelope.Text
	case t.Kind == envelope.Decimal && (t.Precision == 0 || t.Precision > maxDigits || t.Scale < 0 || t.Scale > min(t.Precision, maxDigits-1)):
		return envelope.Text
	default:
		return t.Kind
	}
}

// InNanoseconds reports whether a type is staged in nanoseconds, and not in microseconds.
func InNanoseconds(t envelope.Type) bool {
	return t.Kind == envelope.Timestamp && t.Precision > 6 && !t.Array
}
