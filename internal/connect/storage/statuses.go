package storage

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// The keys of the status topic start with these. That of a topic goes on with NAME:connector-NAME.
const (
	connectorStatusKey = "status-connector-"
	taskStatusKey      = "status-task-"
	topicStatusKey     = "status-topic-"
	topicUserKey       = ":connector-"
)

// State is what a connector or a task is doing.
type State string

// The states.
const (
	Unassigned State = "UNASSIGNED"
	Running    State = "RUNNING"
	Paused     State = "PAUSED"
	Stopped    State = "STOPPED"
	Failed     State = "FAILED"
	Restarting State = "RESTARTING"
)

// Status is a value of the status topic.
type Status struct {
	State      State   `json:"state"`
	Trace      *string `json:"trace"`
	Worker     string  `json:"worker_id"`
	Generation int32   `json:"generation"`
	Version    *string `json:"version"`
}

type topicValue struct {
	Topic struct {
		Name      string `json:"name"`
		Connector string `json:"connector"`
		Task      int    `json:"task"`
		SinceMs   int64  `json:"discoverTimestamp"`
	} `json:"topic"`
}

// connectorPart stands for the connector itself, among the numbers of its tasks.
const connectorPart = -1

// statuses is the state that the status topic adds up to, by connector.
type statuses struct {
	parts  map[string]map[int]Status
	topics map[string]map[string]bool
}

func newStatuses() statuses {
	return statuses{parts: map[string]map[int]Status{}, topics: map[string]map[string]bool{}}
}

func (s *statuses) apply(key string, value []byte) error {
	if rest, found := strings.CutPrefix(key, topicStatusKey); found {
		topic, connector, _ := strings.Cut(rest, topicUserKey)
		set(s.topics, connector, topic, true, value != nil)
		return nil
	}
	name, isConnector := strings.CutPrefix(key, connectorStatusKey)
	part, status, err := connectorPart, Status{}, error(nil)
	if id, isTask := strings.CutPrefix(key, taskStatusKey); isTask {
		name, part, err = splitTask(id)
	} else if !isConnector {
		return nil
	}
	if value != nil {
		err = cmp.Or(err, json.Unmarshal(value, &status))
	}
	// A worker's farewell may arrive after its successor's first word.
	last := s.parts[name][part]
	if late := status.State == Unassigned && status.Worker != last.Worker && status.Generation < last.Generation; err == nil && !late {
		set(s.parts, name, part, status, value != nil)
	}
	return err
}

// set puts a value into a map of maps, or takes it out.
func set[K comparable, V any](all map[string]map[K]V, connector string, key K, value V, present bool) {
	if all[connector] == nil {
		all[connector] = map[K]V{}
	}
	all[connector][key] = value
	if !present {
		delete(all[connector], key)
	}
	if len(all[connector]) == 0 {
		delete(all, connector)
	}
}

// Status returns what was last said of a connector, or the zero Status.
func (s *Store) Status(connector string) Status { return s.TaskStatus(connector, connectorPart) }

// TaskStatus is Status for a task.
func (s *Store) TaskStatus(connector string, task int) Status {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.statuses.parts[connector][task]
}

// Topics returns those that a connector has used, in order.
func (s *Store) Topics(connector string) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Sorted(maps.Keys(s.statuses.topics[connector]))
}
