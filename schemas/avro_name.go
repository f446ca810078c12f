package schemas

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

const confluentNamespace = "io.confluent.connect.avro"

// An avroName names a record.
type avroName struct{ namespace, short string }

func (n avroName) String() string {
	if n.namespace == "" {
		return n.short
	}
	return n.namespace + "." + n.short
}

// relativeTo returns the shortest name by which a namespace can refer to the record.
func (n avroName) relativeTo(namespace string) string {
	if n.namespace == namespace {
		return n.short
	}
	return n.String()
}

// recordName splits a schema's name at its last dot. Schemas that have no name are numbered in the order in which they
// are met, and equal schemas share a number.
func (c *avroCompiler) recordName(s *Schema) avroName {
	if s.Name != "" {
		parts := strings.Split(s.Name, ".")
		for i, part := range parts {
			parts[i] = c.scrub(part)
		}
		last := len(parts) - 1
		return avroName{strings.Join(parts[:last], "."), parts[last]}
	}
	key := fingerprint(*s)
	if _, met := c.unnamed[key]; !met {
		name := "ConnectDefault"
		if len(c.unnamed) > 0 {
			name += strconv.Itoa(len(c.unnamed) + 1)
		}
		c.unnamed[key] = name
	}
	return avroName{confluentNamespace, c.unnamed[key]}
}

// validAvroName applies the rule of Avro's Java library, which accepts more letters than the specification does, and
// leaves namespaces unchecked.
func validAvroName(name string) bool {
	for i, r := range name {
		if utf16.RuneLen(r) != 1 || r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return false
		}
	}
	return name != ""
}

// scrub makes a name valid in Avro, if the options ask for that. It encodes the name as in a URL's query, and then
// replaces the punctuation with underscores: a$b becomes a_24b.
func (o AvroOptions) scrub(name string) string {
	if !o.ScrubNames {
		return name
	}
	var scrubbed []byte
	for i, c := range []byte(name) {
		digit := '0' <= c && c <= '9'
		switch {
		case digit && i == 0:
			scrubbed = append(scrubbed, 'x', c)
		case digit || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z':
			scrubbed = append(scrubbed, c)
		case strings.IndexByte("_.-* ", c) >= 0:
			scrubbed = append(scrubbed, '_')
		default:
			scrubbed = fmt.Appendf(scrubbed, "_%02X", c)
		}
	}
	return string(scrubbed)
}
