package stage

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/objectstore"
)

// holding is a store that has one content under every name.
type holding struct {
	objectstore.Store
	content []byte
}

func (h holding) Open(context.Context, string) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(h.content)), nil
}

func (holding) List(context.Context, string, string) ([]string, bool, error) { return nil, false, nil }

// FuzzManifest checks that a manifest is either rejected with its name, or means the same once it is written again.
func FuzzManifest(f *testing.F) {
	const whole = `{"format":1,"mirror":"m","batch":2,"copy":1,"schema":"s","layout":1,"position":{"source":"a","token":"b"},` +
		`"next_seq":18446744073709551615,"created_at":"2024-02-29T10:00:00Z","files":[{"name":"f","rows":1}],"tables":[{"lineage":"7.1","changed":1}],` +
		`"held":{"files":[{"name":"g"}]},"held_since":2}`
	for _, content := range []string{whole, whole[:len(whole)-1], whole + whole, "", "null", `{"format":9}`, `{"format":1}`, `{"format":1,"batch":2,"layout":3}`, `{"format":1,"batch":"2"}`, strings.Repeat("[", 20_000)} {
		f.Add([]byte(content))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		var log Log
		read := func(content []byte) ([]byte, error) {
			log.store = holding{content: content}
			m, err := log.Manifest(t.Context(), 2)
			if err != nil {
				return nil, err
			}
			if m.Format < 1 || m.Format > Format || m.Batch != 2 || m.Layout > 2 || !json.Valid(content) {
				t.Errorf("%s is taken for %+v", content, m)
			}
			return json.Marshal(m)
		}
		once, err := read(content)
		if err != nil {
			if string(content) == whole || !strings.Contains(err.Error(), log.manifestName(2)) {
				t.Errorf("%s: %v", content, err)
			}
			return
		}
		if twice, err := read(once); string(once) != string(twice) {
			t.Errorf("%s becomes %s: %v", once, twice, err)
		}
	})
}
