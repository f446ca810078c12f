package diff

import (
	"regexp"
	"slices"
	"strings"
)

// This file is the whole list of what is ignored. docs/guides/diff.md repeats it.

const (
	// mirrorHeader and exactHeader are left out altogether.
	mirrorHeader = "__tailrace"
	exactHeader  = "__tailrace.exact"
	runHeader    = "__debezium.context.runId"
	prefixHeader = "__debezium.context.connectorLogicalName"

	maskedValue  = "<ignored>"
	maskedPrefix = "<prefix>"
)

var snapshotMarks = []string{"true", "first", "last", "first_in_data_collection", "last_in_data_collection"}

// mask hides the values that cannot be equal in two connectors. The presence and the position of each value are still
// compared.
func (c *content) mask(prefix string) {
	hide := func(n *node) { n.mask(maskedValue) }
	hideNumber := func(n *node) {
		if n.integer() != 0 && !strings.HasPrefix(n.text, `"`) {
			hide(n)
		}
	}
	hidePrefix := func(n *node) {
		if n.str() == prefix {
			n.mask(strings.Replace(n.text, prefix, maskedPrefix, 1))
		}
	}
	hidePriorCommit := func(n *node) {
		if n.kind == array { // In a header, the array has no quotes around it.
			hide(first(n.members()))
		} else if _, own, ok := strings.Cut(n.text, ","); ok {
			n.mask(`"[` + maskedValue + "," + own)
		}
	}
	hideMark := func(n *node) {
		if slices.Contains(snapshotMarks, n.str()) {
			hide(n)
		}
	}

	each(c.event, hideNumber, "ts_ms", "ts_us", "ts_ns")
	each(c.source, hidePrefix, "name")
	each(c.source, hide, "version", "xmin")
	if first(c.event["op"]).str() == opRead {
		each(c.source, hideNumber, "ts_ms", "ts_us", "ts_ns", "txId", "lsn")
		each(c.source, hide, "sequence")
		each(c.source, hideMark, "snapshot")
	} else {
		each(c.source, hidePriorCommit, "sequence")
	}
	for _, h := range c.headers {
		switch h.name {
		case runHeader:
			hide(h.body)
		case prefixHeader:
			hidePrefix(h.body)
		}
	}
}

func each(members map[string][]*node, do func(*node), names ...string) {
	for _, name := range names {
		for _, n := range members[name] {
			do(n)
		}
	}
}

// isMetadataEvent reports whether the record is a heartbeat or a notification. Their topics may have any name.
func (c *content) isMetadataEvent() bool {
	switch c.key.body.names() {
	case "serverName":
		return c.value.body.names() == "ts_ms"
	case "id":
		return strings.TrimSuffix(c.value.body.names(), ",timestamp") == "id,type,aggregate_type,additional_data"
	default:
		return false
	}
}

// maskSchemaNames hides the prefix in the names of a Connect or Avro schema, and in references to those names. It
// leaves defaults and parameters alone, since they are users' data.
func maskSchemaNames(n *node, spellings []string) {
	for _, m := range n.members() {
		switch m.name {
		case "", "name", "namespace", "connect.name", "type", "fields", "items", "keys", "values":
			maskSchemaNames(m, spellings)
		}
	}
	for _, prefix := range spellings {
		rest, ok := strings.CutPrefix(n.text, `"`+prefix)
		if ok && (strings.HasPrefix(rest, ".") || rest == `"` && n.name == "namespace") {
			n.mask(`"` + maskedPrefix + rest)
			return
		}
	}
}

var leadingDigit = regexp.MustCompile(`(^|\.)(\d)`)

// spellingsOf returns a prefix unchanged, and in each of the forms that make it a valid Avro name.
func spellingsOf(prefix string) []string {
	plain := strings.ReplaceAll(prefix, "-", "_")
	escaped := strings.NewReplacer("-", "_u002d", "_", "_u005f").Replace(prefix)
	spellings := []string{prefix, plain, escaped, leadingDigit.ReplaceAllString(plain, "${1}x$2")}
	if digit := prefix[:1]; leadingDigit.MatchString(digit) {
		spellings = append(spellings, "_"+plain, "_"+plain[1:], "_u003"+escaped)
	}
	return spellings
}
