package storage

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// read takes records, each KEY=VALUE, or only the key of a tombstone.
func read(records ...string) (_ *Store, log string) {
	var logged bytes.Buffer
	s := InMemory(slog.New(slog.NewTextHandler(&logged, nil)))
	for _, record := range records {
		key, value, live := strings.Cut(record, "=")
		r := &kgo.Record{Key: []byte(key)}
		if live {
			r.Value = []byte(value)
		}
		s.applyConfig(r)
	}
	return s, logged.String()
}

func TestConfigTopicAddsUp(t *testing.T) {
	const (
		config = `connector-a-1={"properties":{"k":"v"}}`
		task   = `task-a-1-0={"properties":{"t":"v"}}`
		commit = `commit-a-1={"tasks":1}`
		paused = `target-state-a-1={"state":"PAUSED"}`
	)
	tasks := []properties.Set{{"t": "v"}}
	for name, c := range map[string]struct {
		records []string
		target  TargetState
		tasks   []properties.Set
	}{
		"as written":              {[]string{config, task, commit}, Start, tasks},
		"compacted":               {[]string{task, commit, paused, config}, Pause, tasks},
		"tasks without a commit":  {[]string{config, task}, Start, nil},
		"stopped":                 {[]string{config, `target-state-a-1={"state":"PAUSED","state.v2":"STOPPED"}`}, Stop, nil},
		"deleted and made anew":   {[]string{config, task, commit, paused, "connector-a-1", "target-state-a-1", config}, Start, nil},
		"with what JVMs alone do": {[]string{config, `session-key={"key":"x"}`, `tasks-fencing-a-1={"task-count":1}`}, Start, nil},
	} {
		s, log := read(c.records...)
		if got := s.Connector("a-1"); got == nil || got.Target != c.target || !cmp.Equal(got.Tasks, c.tasks) || log != "" {
			t.Errorf("%s: %+v %s", name, got, log)
		}
	}
}

func TestDamagedRecordIsSkippedUnquoted(t *testing.T) {
	s, log := read(`connector-a={"properties":{"k":"v"}}`, `connector-a={"properties":"hunter2"}`, `target-state-a={"state":"ASLEEP"}`)
	if c := s.Connector("a"); c.Config["k"] != "v" || c.Target != Start || strings.Count(log, "skipped") != 2 || strings.Contains(log, "hunter2") {
		t.Errorf("%+v %s", c, log)
	}
}
