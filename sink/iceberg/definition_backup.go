package iceberg

import (
	"context"
	"errors"

	"github.com/apache/iceberg-go"
)

// definitionProperty is the property of the meta log that holds a backup of the mirror's definition.
const definitionProperty = "tailrace.definition"

// BackUpDefinition stores a backup of the mirror's definition in the catalog, so that it outlives the metastore. It
// must be called after Resume.
func (s *Sink) BackUpDefinition(ctx context.Context, definition string) error {
	return s.commitLog(ctx, iceberg.Properties{definitionProperty: definition}, nil)
}

// BackUpDefinition is like Sink.BackUpDefinition, but for an admin command, which must not fence off the writer.
func (t Target) BackUpDefinition(ctx context.Context, definition string) error {
	reader, err := NewReader(ctx, t)
	if err != nil {
		return err
	}
	log, err := reader.load(ctx, t.logName())
	if err != nil {
		return err
	}
	return log.commit(ctx, func() (*edit, error) {
		return &edit{properties: iceberg.Properties{definitionProperty: definition}}, nil
	})
}

// DefinitionBackup returns the definition that a mirror last backed up, or "", and reports whether the target holds a
// checkpoint of that mirror.
func (r *Reader) DefinitionBackup(ctx context.Context, mirror string) (definition string, filled bool, err error) {
	log, err := r.load(ctx, r.target.logName())
	if errors.Is(err, ErrNoMirror) {
		return "", false, nil
	} else if err != nil || log.Properties()[mirrorProperty] != mirror {
		return "", false, err
	}
	return log.Properties()[definitionProperty], checkpointOf(log.version) > 0, nil
}
