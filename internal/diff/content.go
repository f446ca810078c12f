package diff

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// content is a decoded record.
type content struct {
	key, value document
	headers    []header
	// event holds the members of the envelope, and source holds the members of its source block. A name may have
	// several nodes, since ExtractNewRecordState copies members to fields and to headers.
	event, source map[string][]*node
}

type header struct {
	name string
	document
}

func (d *decoder) content(ctx context.Context, record *kgo.Record) (c *content, err error) {
	c = &content{event: map[string][]*node{}, source: map[string][]*node{}}
	if c.key, err = d.decode(ctx, record.Key); err != nil {
		return nil, err
	}
	if c.value, err = d.decode(ctx, record.Value); err != nil {
		return nil, err
	}

	source := c.value.body.member("source")
	isEnvelope := c.value.body.member("op") != nil && source.member("connector") != nil
	for _, m := range c.value.body.members() {
		if isEnvelope {
			c.event[m.name] = append(c.event[m.name], m)
		}
		c.addCopy(m.name, m)
	}
	if isEnvelope {
		for _, m := range source.members() {
			c.source[m.name] = append(c.source[m.name], m)
		}
	}
	for _, h := range record.Headers {
		if h.Key != mirrorHeader && h.Key != exactHeader {
			decoded := d.decodeText(h.Value)
			c.headers = append(c.headers, header{h.Key, decoded})
			c.addCopy(h.Key, decoded.body)
		}
	}
	return c, nil
}

// addCopy adds a field or a header to event or source, if it has a name that ExtractNewRecordState gives to its copies
// by default.
func (c *content) addCopy(name string, n *node) {
	switch name, isCopy := strings.CutPrefix(name, "__"); {
	case !isCopy:
	case name == "op" || name == "ts_ms" || name == "ts_us" || name == "ts_ns":
		c.event[name] = append(c.event[name], n)
	default:
		name = strings.TrimPrefix(name, "source_")
		c.source[name] = append(c.source[name], n)
	}
}

// first returns the first node, or nil if there is none.
func first(nodes []*node) *node {
	if len(nodes) == 0 {
		return nil
	}
	return nodes[0]
}

func (c *content) digest() digest {
	key, value := c.key.digest(), c.value.digest()
	parts := []string{string(key[:]), string(value[:])}
	for _, h := range c.headers {
		sum := h.digest()
		parts = append(parts, h.name, string(sum[:]))
	}
	return digestOf(parts...)
}

// undecoded returns an error if the key or the value may be Avro that could not be read.
func (c *content) undecoded() error {
	switch {
	case c.value.undecoded != nil:
		return fmt.Errorf("the value %w", c.value.undecoded)
	case c.key.undecoded != nil:
		return fmt.Errorf("the key %w", c.key.undecoded)
	default:
		return nil
	}
}
