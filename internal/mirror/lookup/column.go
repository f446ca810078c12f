package lookup

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
)

// A column is a source's column as a target has it.
type column struct {
	envelope.Column
	kind   envelope.Kind // the kind that the target stores
	sql    string
	engine *verify.Engine
	// verbatim is as in the Query, and loose as in the Condition that names the column.
	verbatim, loose bool
}

// endMark precedes the canonical text of an infinity, and of the time 24:00, which a finite value can have too.
const endMark = "!"

// checkReadable fails for a column whose values cannot be turned back into the source's text.
func (c column) checkReadable() error {
	// A target rewrites some documents, and gives all the numbers of a column one scale.
	rewritten := c.kind == envelope.JSON || c.Mapped != nil
	if (c.kind == envelope.JSON && c.Type.Array) || typemap.InNanoseconds(c.Type) || (rewritten && c.verbatim) {
		return fmt.Errorf("the target does not keep the source's text of column %s", c.Name)
	}
	return nil
}

// selected returns the expression whose value sourceText takes.
func (c column) selected() string {
	switch c.kind {
	case envelope.Float32, envelope.Float64, envelope.Text, envelope.UUID:
		return c.sql
	case envelope.JSON:
		return verify.Substitute(c.engine.Document, c.sql)
	case envelope.Bytes:
		return verify.Substitute(c.engine.Kinds[c.kind], c.sql)
	}
	text := c.engine.CanonicalText(c.kind, c.sql)
	if isEnd, tells := c.engine.IsEnd[c.kind]; tells {
		return "CASE WHEN " + verify.Substitute(isEnd, c.sql) + " THEN '" + endMark + "' ELSE '' END || " + text
	}
	return text
}

// sourceText returns a selected value in the text form of the column's type.
func (c column) sourceText(text string) (string, error) {
	switch c.kind {
	case envelope.Float32:
		return floatText(text, 32)
	case envelope.Float64:
		return floatText(text, 64)
	case envelope.Bytes:
		return `\x` + text, nil
	case envelope.Decimal:
		return c.decimalText(text), nil
	case envelope.Date, envelope.Time, envelope.Timestamp, envelope.TimestampTZ:
		return c.momentText(text)
	default:
		return text, nil
	}
}

func floatText(text string, bits int) (string, error) {
	f, err := strconv.ParseFloat(strings.Replace(text, "-nan", "nan", 1), bits)
	switch {
	case err != nil:
		return "", fmt.Errorf("read a float of the target: %w", err)
	case math.IsInf(f, 1):
		return "Infinity", nil
	case math.IsInf(f, -1):
		return "-Infinity", nil
	}
	// Postgres writes an exponent once a number has more whole digits than its type is sure to hold.
	plainBelow := 1e15
	if bits == 32 {
		plainBelow = 1e6
	}
	if size := math.Abs(f); size >= plainBelow || (size != 0 && size < 1e-4) {
		return strconv.FormatFloat(f, 'e', -1, bits), nil
	}
	return strconv.FormatFloat(f, 'f', -1, bits), nil
}

// decimalText restores the zero before the point, which canonical text lacks.
func (c column) decimalText(text string) string {
	digits, negative := strings.CutPrefix(text, "-")
	if c.Mapped != nil {
		digits = verify.TrimScale(digits)
	}
	if digits == "" || digits[0] == '.' {
		digits = "0" + digits
	}
	if negative {
		return "-" + digits
	}
	return digits
}

func (c column) momentText(text string) (string, error) {
	text, isEnd := strings.CutPrefix(text, endMark)
	_, tells := c.engine.IsEnd[c.kind]
	first, last := verify.Ends(c.kind)
	switch {
	case isEnd && c.kind == envelope.Time:
		return "24:00:00", nil
	case isEnd && text[0] == '-':
		return "-infinity", nil
	case isEnd:
		return "infinity", nil
	case c.verbatim && !tells && (text == first || text == last):
		return "", fmt.Errorf("column %s has a value that the target stores as it does an infinity", c.Name)
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return "", fmt.Errorf("read column %s of the target: %w", c.Name, err)
	}
	const clock, secondsPerDay = "15:04:05.999999", 86400
	switch c.kind {
	case envelope.Date:
		return formatMoment(time.Unix(n*secondsPerDay, 0), ""), nil
	case envelope.Time:
		return time.UnixMicro(n).UTC().Format(clock), nil
	case envelope.Timestamp:
		return formatMoment(time.UnixMicro(n), " "+clock), nil
	default:
		return formatMoment(time.UnixMicro(n), " "+clock+"-07"), nil
	}
}

// formatMoment writes a date, and after it the parts that a layout has.
func formatMoment(t time.Time, layout string) string {
	t = t.UTC()
	year, era := t.Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	return fmt.Sprintf("%04d%s%s", year, t.Format("-01-02"+layout), era)
}
