package iceberg

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/klauspost/compress/gzip"
)

// A State and a snapshot checkpoint are stored in properties of the meta log, which is the one place that outlasts all
// maintenance. Another engine deletes a file that only a property names as an orphan, and a statistics file together
// with its Iceberg snapshot.

// stateFileExtension ended the name of each file that held such a value in format 1, whose property had the file's URL.
// No base64 text ends with it.
const stateFileExtension = ".stats"

// stateProperties are the properties whose values encodeProperty makes.
var stateProperties = []string{intentProperty, stateProperty, partialSnapshotProperty}

// encodeProperty returns a value as gzipped JSON in base64.
func encodeProperty(value any) (string, error) {
	var text strings.Builder
	encoder := base64.NewEncoder(base64.StdEncoding, &text)
	compressor := gzip.NewWriter(encoder)
	err := errors.Join(json.NewEncoder(compressor).Encode(value), compressor.Close(), encoder.Close())
	return text.String(), err
}

// decodeProperty reads what encodeProperty has made, or the file that a property of format 1 names.
func decodeProperty(ctx context.Context, f *files, text string, value any) error {
	if strings.HasSuffix(text, stateFileExtension) {
		encoded, err := f.read(ctx, text)
		if err != nil {
			return err
		}
		return json.Unmarshal(encoded, value)
	}
	decompressor, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
	if err != nil {
		return err
	}
	return json.NewDecoder(decompressor).Decode(value)
}

// encode returns the State as a property.
func (s State) encode() (string, error) {
	s.Added, s.Pending = withoutValues(s.Added), withoutValues(s.Pending)
	return encodeProperty(s)
}

// encode returns the snapshot checkpoint as a property.
func (d partialSnapshot) encode() (string, error) {
	state := *d.State
	state.Added = nil                        // The last checkpoint is complete.
	state.Incoming, state.Pending = nil, nil // The snapshot takes the place of any re-snapshot.
	d.State, d.Files = &state, withoutValues(d.Files)
	return encodeProperty(d)
}

// withoutValues returns the files with the bounds of _position only. Other bounds are values of the source's rows, and a
// catalog may show properties to people who may not read those.
func withoutValues(files map[string][]dataFile) map[string][]dataFile {
	stripped := make(map[string][]dataFile, len(files))
	for name, list := range files {
		stripped[name] = nil
		for _, f := range list {
			bounds, known := f.Bounds[positionField]
			if f.Bounds = nil; known {
				f.Bounds = map[int][2]int64{positionField: bounds}
			}
			stripped[name] = append(stripped[name], f)
		}
	}
	return stripped
}

// migrateStateFiles returns the properties that move the content of format 1's files into the meta log, and those files.
func migrateStateFiles(ctx context.Context, f *files, was iceberg.Properties) (next iceberg.Properties, obsolete []string, err error) {
	next = iceberg.Properties{}
	if intent := was[intentProperty]; strings.HasSuffix(intent, stateFileExtension) {
		state, err := readState(ctx, f, intent)
		if err != nil {
			return nil, nil, err
		}
		if next[intentProperty], err = state.encode(); err != nil {
			return nil, nil, err
		}
		// After an incomplete checkpoint, readers need the earlier file until the writer has completed it.
		if was[stateProperty] == intent {
			next[stateProperty], next[intentProperty] = next[intentProperty], ""
		}
	}
	if file := was[partialSnapshotProperty]; strings.HasSuffix(file, stateFileExtension) {
		partial, err := readPartialSnapshot(ctx, f, file)
		if next[partialSnapshotProperty] = ""; err == nil {
			next[partialSnapshotProperty], err = partial.encode()
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // Without its file, the snapshot starts over.
			return nil, nil, err
		}
	}
	for _, name := range stateProperties {
		if strings.HasSuffix(was[name], stateFileExtension) {
			obsolete = append(obsolete, was[name])
		}
	}
	return next, obsolete, nil
}
