package shape

import (
	"sync/atomic"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
)

// maxDigits and maxScale bound a decimal in every warehouse.
const maxDigits, maxScale = 38, 37

// digits has the most digits that the values of an unbounded decimal column have needed, before and after the point.
// They never fall, even with a new snapshot, because $changes and $history keep the earlier values.
type digits struct{ most atomic.Pointer[width] }

type width struct{ whole, scale int }

func isUnbounded(t envelope.Type) bool {
	return t.Kind == envelope.Decimal && t.Precision == 0 && !t.Array
}

func (d *digits) width() width {
	if most := d.most.Load(); most != nil {
		return *most
	}
	return width{}
}

// admit makes room for a value, and reports false if no number can hold it beside the earlier ones.
func (d *digits) admit(text []byte) bool {
	whole, scale, isNumber := typemap.Digits(text)
	return isNumber && d.widen(width{whole, scale})
}

func (d *digits) widen(needed width) bool {
	for {
		most := d.most.Load()
		wider := needed
		if most != nil {
			if wider = (width{max(most.whole, needed.whole), max(most.scale, needed.scale)}); wider == *most {
				return true
			}
		}
		if wider.whole+wider.scale > maxDigits || wider.scale > maxScale {
			return false
		}
		if d.most.CompareAndSwap(most, new(wider)) {
			return true
		}
	}
}

// mapping returns the type that holds every value so far.
func (d *digits) mapping() *envelope.Mapping {
	most := d.width()
	return &envelope.Mapping{Type: envelope.Type{Kind: envelope.Decimal, Precision: maxDigits, Scale: most.scale, Native: "numeric"}, WholeDigits: most.whole}
}
