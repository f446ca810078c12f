package schemas

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"strconv"
)

// maxDigits is more than any database's number has, on either side of the point.
const maxDigits = 200_000

// maxDecimalBytes bounds the bytes of a decimal, and is enough for more than maxDigits digits. Printing a far longer
// integer takes minutes.
const maxDecimalBytes = maxDigits / 2

// floatDigits is the most decimal digits that always survive a float64.
const floatDigits = 15

var errTooManyDigits = fmt.Errorf("is a number of more than %d digits", maxDigits)

// parseDecimal reads a JSON number without loss.
func parseDecimal(number []byte) (d Decimal, err error) {
	exponent := 0
	if i := bytes.IndexAny(number, "eE"); i >= 0 {
		exponent, err = strconv.Atoi(string(number[i+1:]))
		number = number[:i]
	}
	if err != nil || len(number) > maxDigits || exponent > maxDigits || exponent < -maxDigits {
		return d, errTooManyDigits
	}
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	unscaled, ok := new(big.Int).SetString(string(whole)+string(fraction), 10)
	if !ok {
		return d, errors.New("is not a number")
	}
	return Decimal{unscaled, len(fraction) - exponent}, nil
}

// Rescale returns the same number with another scale, or false if that would drop a digit.
func (d Decimal) Rescale(scale int) (Decimal, bool) {
	shift := max(scale-d.Scale, d.Scale-scale)
	if shift == 0 || shift > 2*maxDigits {
		return d, shift == 0
	}
	factor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(shift)), nil)
	if scale > d.Scale {
		return Decimal{factor.Mul(factor, d.Unscaled), scale}, true
	}
	quotient, rest := new(big.Int).QuoRem(d.Unscaled, factor, new(big.Int))
	return Decimal{quotient, scale}, rest.Sign() == 0
}

// String writes the number in plain notation, with all the digits of its scale.
func (d Decimal) String() string {
	if whole, ok := d.Rescale(max(d.Scale, 0)); ok && whole.Scale <= maxDigits {
		return string(insertPoint(whole.Unscaled.Append(nil, 10), 0, whole.Scale))
	}
	return string(appendBigDecimal(nil, d))
}

// parseNumeric reads a Decimal that was written with decimal.format=NUMERIC.
func parseNumeric(s *Schema, number []byte) (any, error) {
	d, err := parseDecimal(number)
	if err != nil {
		return nil, err
	}
	scale, err := strconv.Atoi(s.Parameter("scale"))
	if d, exact := d.Rescale(scale); exact && err == nil {
		return d, nil
	}
	return nil, fmt.Errorf("has more digits after the point than its scale of %q", s.Parameter("scale"))
}

// parseNumber returns a number as an int64 or a float64, or as a Decimal if either of those would alter it.
func parseNumber(number []byte) (any, error) {
	if !bytes.ContainsAny(number, ".eE") {
		if n, err := strconv.ParseInt(string(number), 10, 64); err == nil {
			return n, nil
		}
		return parseDecimal(number)
	}
	f, tooLarge := strconv.ParseFloat(string(number), 64)
	if len(number) <= floatDigits && !bytes.ContainsAny(number, "eE") {
		return f, tooLarge
	}
	d, err := parseDecimal(number)
	if err != nil || tooLarge != nil {
		return d, err
	}
	printed, err := parseDecimal(appendJavaFloat(nil, f, 64))
	if same, exact := d.Rescale(printed.Scale); err == nil && exact && same.Unscaled.Cmp(printed.Unscaled) == 0 {
		return f, nil
	}
	return d, nil
}
