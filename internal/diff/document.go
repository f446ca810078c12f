package diff

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

// A document is a decoded key, value or header.
type document struct {
	body   *node
	schema *schema // nil if the document has no schema
	// frame holds the bytes around the schema and the payload, in JSON with a schema.
	frame []byte
	// undecoded says why bytes that look like Avro could not be decoded. They may be plain bytes, so this becomes an
	// error only if they differ from their counterpart.
	undecoded error
}

// A schema is a Connect or Avro schema, with the topic prefix masked. Documents share their schemas.
type schema struct {
	tree   *node
	digest digest
}

func (d document) schemaTree() *node {
	if d.schema == nil {
		return nil
	}
	return d.schema.tree
}

// digest hashes every part of a document that is not masked.
func (d document) digest() digest {
	var schema digest
	if d.schema != nil {
		schema = d.schema.digest
	}
	return digestOf(string(schema[:]), string(d.frame), d.body.identity())
}

// identity returns a string that is equal for two nodes if their unmasked bytes are equal.
func (n *node) identity() string {
	if n.kind == null {
		return ""
	}
	return string(n.appendMasked([]byte{'='}))
}

// A decoder reads the records of one topic.
type decoder struct {
	side     side
	prefix   string
	registry *registry.Client
	// spellings holds the forms that the prefix may have in a schema's name.
	spellings []string
	schemas   cache.Cache[string, *schema]
	avro      cache.Cache[int, *avroSchema]
}

func (c *comparison) newDecoder(s side) *decoder {
	// A name that has nothing to do with either prefix may still start with one,
	// as event.block does with event. Masking both prefixes keeps it equal.
	spellings := append(spellingsOf(c.Prefixes[s]), spellingsOf(c.Prefixes[s.other()])...)
	return &decoder{side: s, prefix: c.Prefixes[s], registry: c.registry, spellings: spellings}
}

var errNoRegistry = errors.New("give the schema registry's address with --schema-registry URL")

// decode reads a key or a value. It fails only if the registry does.
func (d *decoder) decode(ctx context.Context, raw []byte) (document, error) {
	id, datum, err := new(sr.ConfluentHeader).DecodeID(raw)
	if err != nil || id == 0 {
		return d.decodeText(raw), nil //nolint:nilerr // the bytes are not Avro
	}
	avro, err := d.avro.Get(id, func() (*avroSchema, error) { return d.avroSchema(ctx, id) })
	if err != nil {
		return document{}, err
	}
	body, err := avro.decode(datum)
	if err != nil {
		return document{body: parseBytes(raw), undecoded: fmt.Errorf("looks like Avro with schema id %d: %w", id, err)}, nil
	}
	return document{body: body, schema: avro.masked}, nil
}

func (d *decoder) avroSchema(ctx context.Context, id int) (*avroSchema, error) {
	if d.registry == nil {
		return &avroSchema{unusable: errNoRegistry}, nil
	}
	text, err := fetchSchema(ctx, d.registry, id)
	if errors.Is(err, errUnknownSchema) {
		return &avroSchema{unusable: err}, nil
	}
	if err != nil {
		return nil, err
	}
	return newAvroSchema(text, d.maskedSchema(text)), nil
}

// decodeText reads JSON, with or without a schema, and keeps anything else as opaque bytes.
func (d *decoder) decodeText(raw []byte) document {
	root := parseBytes(raw)
	described, payload := root.member("schema"), root.member("payload")
	if len(root.members()) != 2 || payload == nil || described == nil || described.kind != object {
		return document{body: root}
	}
	schema := d.maskedSchema(string(described.raw))
	if schema.tree.member("type") == nil || schema.tree.member("optional") == nil {
		return document{body: root} // This is a row whose columns are named schema and payload.
	}
	body := *payload
	described.mask("")
	payload.mask("")
	return document{body: &body, schema: schema, frame: root.appendMasked(nil)}
}

func (d *decoder) maskedSchema(text string) *schema {
	s, _ := d.schemas.Get(text, func() (*schema, error) {
		tree := parseBytes([]byte(text))
		maskSchemaNames(tree, d.spellings)
		nameFields(tree)
		return &schema{tree, digestOf(tree.identity())}, nil
	})
	return s
}

// nameFields turns a schema's arrays of fields into objects, so that a path names a field, and a missing field does not
// shift the others.
func nameFields(n *node) {
	for _, m := range n.members() {
		nameFields(m)
	}
	if n.name != "fields" || n.kind != array {
		return
	}
	n.kind = object
	for _, field := range n.members() {
		if field.name = field.member("field").str(); field.name == "" {
			field.name = field.member("name").str()
		}
	}
}
