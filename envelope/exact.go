package envelope

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// ExactHeader is the name of the header that a record gets if it has a null or a rounded value in place of the source's
// value. The header is a JSON object that is laid out as the record's value is, with the source's text of only those
// fields: {"after":{"total":"NaN"}}. A null in the header stands for a value that an update left unchanged, in a field
// that no placeholder fits.
const ExactHeader = "__tailrace.exact"

// exactTexts gathers the members of a record's ExactHeader, for each of its two rows.
type exactTexts [2][]byte

func (x *exactTexts) reset() { x[oldRow], x[newRow] = x[oldRow][:0], x[newRow][:0] }

func (x *exactTexts) add(side side, f *field, v *Value) {
	if f.isMasked() {
		return
	}
	members := append(append(x[side], ','), f.member...)
	if v.State == Absent {
		x[side] = append(members, "null"...)
	} else {
		x[side] = schemas.AppendJSONString(members, f.exactText(v.Text))
	}
}

// appendHeader appends the value of the ExactHeader, or nothing if the record holds all its values exactly.
func (x *exactTexts) appendHeader(dst []byte) []byte {
	if len(x[oldRow])+len(x[newRow]) == 0 {
		return dst
	}
	separator := byte('{')
	for side, name := range [...]string{oldRow: `"before":{`, newRow: `"after":{`} {
		if members := x[side]; len(members) > 0 {
			dst = append(append(append(append(dst, separator), name...), members[1:]...), '}')
			separator = ','
		}
	}
	return append(dst, '}')
}

// isMasked reports whether the config hides a field's value, or a part of it.
func (f *field) isMasked() bool {
	return f.Rewrite != nil || slices.ContainsFunc(f.Parameters, func(p schemas.Parameter) bool { return p.Name == "masked" })
}
