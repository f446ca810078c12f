package storage

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// The keys of the status topic start with these prefixes. A topic's key continues with TOPIC:connector-CONNECTOR.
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

// connectorPart is the task number under which the status of the connector itself is kept.
const connectorPart = -1

// statuses is the state that results from reading the status topic, by connector.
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
	// The previous owner's UNASSIGNED may arrive after the new owner's first status.
	last := s.parts[name][part]
	if late := status.State == Unassigned && status.Worker != last.Worker && status.Generation < last.Generation; err == nil && !late {
		set(s.parts, name, part, status, value != nil)
	}
	return err
}

// set stores a value in a map of maps, or removes it if present is false.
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

// Status returns a connector's last reported status, or the zero Status.
func (s *Store) Status(connector string) Status { return s.TaskStatus(connector, connectorPart) }

// TaskStatus returns a task's last reported status, or the zero Status.
func (s *Store) TaskStatus(connector string, task int) Status {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.statuses.parts[connector][task]
}

// Topics returns the topics that a connector has used, in order.
func (s *Store) Topics(connector string) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Sorted(maps.Keys(s.statuses.topics[connector]))
}
