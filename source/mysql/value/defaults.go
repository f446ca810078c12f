package value

import (
	"encoding/hex"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// MissingValue returns the value that a new column has in the rows that are older than it, or nil for NULL. It reports
// false unless the column's definition determines that value.
func MissingValue(c *ddl.Column) (text *string, sure bool) {
	switch {
	case c.Generated || c.AutoIncrement || c.Type == "timestamp":
		return nil, false
	case c.Default == ddl.Default{}:
		return nil, !c.NotNull
	case c.Default.Form != ddl.String && c.Default.Form != ddl.Number, c.HoldsText() && c.Default.Form != ddl.String,
		c.Charset != "utf8mb4" && strings.ContainsFunc(c.Default.Text, func(r rune) bool { return r > unicode.MaxASCII }),
		strings.HasSuffix(c.Default.Text, " "), !c.HoldsText() && !strings.HasSuffix(c.Type, "int") && !strings.HasPrefix(c.Type, "d"), c.Type == "double":
		return nil, false
	}
	value, sure := defaultText(c)
	return &value, sure
}

// defaultText returns the text of a column's default. Like Debezium, it takes CURRENT_TIMESTAMP for the start of 1970.
func defaultText(c *ddl.Column) (text string, known bool) {
	d := c.Default
	switch t := c.Type; {
	case d.Form == "" || d.Form == ddl.Expression:
		return "", false
	case strings.HasSuffix(t, "int") || t == "decimal" || t == "bit" || t == "year":
		return exactNumber(d, max(0, c.Scale))
	case t == "float" || t == "double":
		f, err := strconv.ParseFloat(d.Text, 64)
		return string(appendFloat(nil, f, t == "float")), err == nil
	case t == "date" || t == "datetime" || t == "timestamp":
		return defaultDateTime(c)
	case t == "time":
		_, err := time.Parse(time.TimeOnly, d.Text)
		return d.Text, err == nil
	case t == "enum":
		return d.Text, slices.Contains(c.Labels, d.Text)
	case t == "set":
		given := strings.Split(d.Text, ",")
		found := slices.DeleteFunc(slices.Clone(c.Labels), func(label string) bool { return !slices.Contains(given, label) })
		return strings.Join(found, ","), len(found) == len(given) || d.Text == ""
	case c.HoldsText():
		return d.Text, d.Form == ddl.String || d.Form == ddl.Number
	case !strings.HasSuffix(t, "binary"):
		return "", false
	case d.Form == ddl.HexDigits:
		return `\x` + strings.ToLower(d.Text), len(d.Text)%2 == 0
	default:
		return `\x` + hex.EncodeToString([]byte(d.Text)), d.Form == ddl.String
	}
}

// exactNumber returns a numeric default at a scale. It reports false for one that would have to be rounded.
func exactNumber(d ddl.Default, scale int) (string, bool) {
	const longest = 100
	text := map[ddl.Form]string{ddl.HexDigits: "0x", ddl.BitDigits: "0b"}[d.Form] + d.Text
	if len(text) > longest || (d.Form != ddl.HexDigits && strings.Trim(d.Text, "-.0123456789") != "") || strings.ContainsAny(d.Text, "/pPxX_") {
		return "", false
	}
	n, ok := new(big.Rat).SetString(text)
	if !ok {
		return "", false
	}
	digits, exact := n.FloatPrec()
	return n.FloatString(scale), exact && digits <= scale
}

func defaultDateTime(c *ddl.Column) (string, bool) {
	text := c.Default.Text
	if c.Default.Form == ddl.Now {
		text = "1970-01-01"
	}
	if strings.HasPrefix(text, "0000-00-00") {
		return zeroDate, true
	}
	if len(text) == len(time.DateOnly) {
		text += " 00:00:00"
	}
	at, err := time.Parse(time.DateTime, text)
	if c.Type == "date" {
		return at.Format(time.DateOnly), err == nil
	}
	if c.Type == "timestamp" && !c.NotNull && at.Equal(time.Unix(0, 0)) {
		// Debezium takes the epoch for the zero date, and so for NULL.
		return "", false
	}
	text = at.Format(time.DateTime + ".999999999")
	fits := len(text) <= len(time.DateTime)+1+max(0, c.Length)
	if c.Type == "timestamp" {
		text += utc
	}
	return text, err == nil && fits
}
