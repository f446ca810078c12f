package schemas

import "math/big"

// Struct is a value of TypeStruct.
type Struct struct {
	Schema *Schema
	// Values holds one value for each field. A nil stays nil, whatever the field's default.
	Values []any
	// Exact holds, by field name, the source's text of each value that its field cannot represent, or nil for a value
	// that the source left out. No converter writes it. A transform keeps an entry only if it leaves the value
	// unchanged.
	Exact map[string]any
}

// CopyExact copies the entry in Exact of another struct's field, if there is one, to the named field. from may be nil.
func (s *Struct) CopyExact(name string, from *Struct, fromName string) {
	if from == nil {
		return
	}
	if text, found := from.Exact[fromName]; found {
		if s.Exact == nil {
			s.Exact = map[string]any{}
		}
		s.Exact[name] = text
	}
}

// Map is a value of TypeMap, in the order in which Java would walk it.
type Map []Entry

// Entry is one pair of a Map.
type Entry struct{ Key, Value any }

// Decimal is the number Unscaled × 10^-Scale.
type Decimal struct {
	Unscaled *big.Int
	Scale    int
}
