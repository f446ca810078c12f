package kafka

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/schemas"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

// errNotAvro marks a table or a change that has no form in Avro.
var errNotAvro = errors.New("cannot be written as Avro")

// concernsOneTable reports whether a converter's error lies in its table, and not in the registry as a whole.
func concernsOneTable(err error) bool {
	return errors.Is(err, errNotAvro) || errors.Is(err, registry.ErrRefused)
}

const notAvroFix = "rename, change or exclude the column, or set topic.format=connect-json"

// avroConverter writes Confluent's wire format: a zero byte, the schema's id, and the data. It registers each of its two
// schemas only when a record needs it.
type avroConverter struct {
	registrar          *registrar
	subject            string
	declared, nullable avroSchema
	buf                []byte
}

// An avroSchema is a Connect schema, and what has become of it in Avro and in the registry.
type avroSchema struct {
	connect *schemas.Schema
	// because says why the nullable schema was first needed. It is empty in the declared one.
	because string

	// transcoder and id are set once the registry has taken the schema.
	transcoder *schemas.AvroTranscoder
	id         int
	// refusal is kept, so that a quarantined table's changes do not each make a request.
	refusal error
}

func newAvroConverter(r *registrar, subject string, declared, nullable *schemas.Schema) *avroConverter {
	return &avroConverter{registrar: r, subject: subject, declared: avroSchema{connect: declared}, nullable: avroSchema{connect: nullable}}
}

func (c *avroConverter) convert(ctx context.Context, payload []byte, nullable bool) ([]byte, *avroSchema, error) {
	s, err := c.choose(ctx, nullable)
	if err != nil {
		return nil, nil, err
	}
	if c.buf, err = s.transcoder.Append(binary.BigEndian.AppendUint32(append(c.buf[:0], 0), uint32(s.id)), payload); err != nil {
		return nil, nil, c.notAvro(err)
	}
	return c.buf, s, nil
}

var errNullInRequired = errors.New("a NOT NULL column has a value that its field cannot hold")

// choose returns the registered schema for a payload. The nullable schema also stands in for a declared one that the
// registry finds incompatible. Otherwise a subject that has once had a nullable schema could never evolve again.
func (c *avroConverter) choose(ctx context.Context, nullable bool) (*avroSchema, error) {
	because := errNullInRequired
	if !nullable {
		if because = c.register(ctx, &c.declared); !errors.Is(because, registry.ErrIncompatible) {
			return &c.declared, because
		}
	}
	switch err := c.register(ctx, &c.nullable); {
	case errors.Is(err, registry.ErrRefused) && nullable:
		return nil, fmt.Errorf("%w, and %w", because, err)
	case errors.Is(err, registry.ErrRefused):
		return nil, because
	case err != nil:
		return nil, err
	}
	if c.nullable.because == "" {
		c.nullable.because = check.Split(because).Problem
	}
	return &c.nullable, nil
}

// register gives a schema its id, unless it has one or has been refused.
func (c *avroConverter) register(ctx context.Context, s *avroSchema) error {
	if s.id != 0 || s.refusal != nil {
		return s.refusal
	}
	avro, err := schemas.CompileAvro(s.connect, schemas.AvroOptions{KeepNulls: true})
	if err == nil {
		s.transcoder, err = schemas.NewAvroTranscoder(s.connect)
	}
	if err != nil {
		s.refusal = c.notAvro(err)
		return s.refusal
	}
	s.id, err = c.registrar.register(ctx, c.subject, avro.Schema())
	if !errors.Is(err, registry.ErrRefused) {
		return err
	}
	problem := check.Split(err)
	if errors.Is(err, registry.ErrInvalid) { // Its own fix names a connector's settings.
		s.refusal = problem.WithFix(notAvroFix)
	} else { // The source does not learn of a change in the registry.
		s.refusal = problem.WithFix("%s, and then restart the mirror", cmp.Or(problem.Fix, "correct that in the registry"))
	}
	return s.refusal
}

// rows returns the part of an envelope's schema that a control.Avro holds.
func (s *avroSchema) rows() (string, error) {
	start := *s.connect
	start.Fields = start.Fields[:start.Index("after")+1]
	avro, err := schemas.CompileAvro(&start, schemas.AvroOptions{KeepNulls: true, OmitMetadata: true})
	if err != nil {
		return "", err
	}
	return avro.Schema(), nil
}

func (c *avroConverter) notAvro(cause error) error {
	return check.Errorf("a record of subject %s %w: %s", c.subject, errNotAvro, check.Split(cause).Problem).WithFix(notAvroFix)
}

// A registrar registers schemas, and remembers their ids. It is safe for concurrent use.
type registrar struct {
	client *registry.Client // nil until Sink.UseRegistry

	mu  sync.Mutex
	ids cache.Cache[[sha256.Size]byte, int] // by the hash of the subject and the schema
}

// ErrNoRegistry means that the topics are in Avro, and that the sink has no registry.
var ErrNoRegistry = errors.New("the mirror's topics are in Avro, and no schema registry is given")

func (r *registrar) register(ctx context.Context, subject, schema string) (int, error) {
	if r.client == nil {
		return 0, ErrNoRegistry
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ids.Get(sha256.Sum256([]byte(subject+" "+schema)), func() (int, error) { return r.client.Register(ctx, subject, schema) })
}
