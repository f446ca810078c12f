// Package loggers gives a worker's logs the names by which Connect's API sets their levels.
package loggers

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/ui/console"
)

const (
	root       = "root"
	worker     = "org.apache.kafka.connect"
	connectors = "io.debezium"
)

var levels = map[string]slog.Level{
	"ALL": slog.LevelDebug, "TRACE": slog.LevelDebug, "DEBUG": slog.LevelDebug, "INFO": slog.LevelInfo,
	"WARN": slog.LevelWarn, "ERROR": slog.LevelError, "FATAL": slog.LevelError + 1, "OFF": slog.LevelError + 1,
}

// IsLevel reports whether Log4j has a level of that name.
func IsLevel(name string) bool {
	_, known := levels[name]
	return known
}

// Level is a logger's level, as the API shows it.
type Level struct {
	Name       string `json:"level"`
	ModifiedMs *int64 `json:"last_modified"`
}

// Set holds a worker's two loggers: its own, and the one for its connectors. It is safe for concurrent use.
type Set struct {
	out  *console.Console
	logs map[string]*slog.LevelVar

	mu     sync.Mutex
	levels map[string]Level
}

// New returns a Set whose loggers are at level INFO.
func New(out *console.Console) *Set {
	info := Level{Name: "INFO"}
	return &Set{out: out, logs: map[string]*slog.LevelVar{worker: {}, connectors: {}}, levels: map[string]Level{root: info, worker: info, connectors: info}}
}

// Worker returns the worker's own logger.
func (s *Set) Worker() *slog.Logger { return s.log(worker) }

// Connectors returns the connectors' logger.
func (s *Set) Connectors() *slog.Logger { return s.log(connectors) }

func (s *Set) log(name string) *slog.Logger { return s.out.Logger(s.logs[name]) }

// All returns the levels of the built-in loggers, and of every name that has been set.
func (s *Set) All() map[string]Level {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.levels)
}

// SetLevel sets the level of a logger and of those under it, and returns their names. The name of any Java package
// within Connect or Debezium sets the whole worker or connector logger.
func (s *Set) SetLevel(logger, level string) (set []string) {
	if !IsLevel(level) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.levels[logger] = Level{}
	for _, name := range slices.Sorted(maps.Keys(s.levels)) {
		if logger == root || within(name, logger) || (s.logs[name] != nil && within(logger, name)) {
			s.levels[name], set = Level{level, new(time.Now().UnixMilli())}, append(set, name)
			if log := s.logs[name]; log != nil {
				log.Set(levels[level])
			}
		}
	}
	return set
}

func within(name, namespace string) bool { return strings.HasPrefix(name+".", namespace+".") }
