package iceberg

import (
	"context"
	"errors"

	"github.com/apache/iceberg-go"
)

// definitionMark is the meta log's copy of the mirror's definition.
const definitionMark = "tailrace.definition"

// BackUpDefinition stores a copy of the mirror's definition in the catalog, so that it
// outlives the definition's own files. It must follow Resume.
func (l *Sink) BackUpDefinition(ctx context.Context, definition string) error {
	return l.record(ctx, iceberg.Properties{definitionMark: definition}, nil)
}

// BackUpDefinition is the Lake's for a command, which must not fence off the writer.
func (t Target) BackUpDefinition(ctx context.Context, definition string) error {
	reader, err := NewReader(ctx, t)
	if err != nil {
		return err
	}
	log, err := reader.load(ctx, t.logName())
	if err != nil {
		return err
	}
	log.kept = t.snapshots
	return log.commit(ctx, func() (*edit, error) { return &edit{marks: iceberg.Properties{definitionMark: definition}}, nil })
}

// DefinitionBackup returns the definition that a mirror last gave to Remember, if it
// gave any, and reports whether the lake holds a cut of that mirror.
func (r *Reader) DefinitionBackup(ctx context.Context, mirror string) (definition string, filled bool, err error) {
	log, err := r.load(ctx, r.target.logName())
	if errors.Is(err, ErrNoMirror) {
		return "", false, nil
	} else if err != nil || log.Properties()[mirrorMark] != mirror {
		return "", false, err
	}
	return log.Properties()[definitionMark], cutOf(log.version) > 0, nil
}
