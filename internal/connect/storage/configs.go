package storage

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// The keys of the config topic start with these prefixes.
const (
	connectorKey = "connector-"
	taskKey      = "task-"
	commitKey    = "commit-"
	targetKey    = "target-state-"
	restartKey   = "restart-connector-"
	loggerKey    = "logger-cluster-"
)

// These types are the values of the config topic.
type (
	propertiesValue struct {
		Properties properties.Set `json:"properties"`
	}
	commitValue struct {
		Tasks int `json:"tasks"`
	}
	targetValue struct {
		// State has PAUSED for STOPPED, which a Connect before 3.5 does not know.
		State   TargetState `json:"state"`
		StateV2 TargetState `json:"state.v2"`
	}
	loggerValue struct {
		Level string `json:"level"`
	}
)

// TargetState is the state that a connector has been asked to be in.
type TargetState string

// The target states.
const (
	Start TargetState = "STARTED"
	Pause TargetState = "PAUSED"
	Stop  TargetState = "STOPPED"
)

// Restart is a request to restart a connector.
type Restart struct {
	IncludeTasks bool `json:"include-tasks"`
	OnlyFailed   bool `json:"only-failed"`
}

// Connector is a connector's stored config and target state.
type Connector struct {
	Name   string
	Config properties.Set
	Target TargetState
	Tasks  []properties.Set
	// Restarts counts the requests to restart the connector's tasks whatever their state. Retries counts every config
	// change and restart request, each of which gives a failed task another try.
	Restarts, Retries int
}

// configs is the state that results from reading the config topic. Compaction may leave a connector's records in any
// order, so each kind of record is kept separately.
type configs struct {
	properties        map[string]properties.Set
	targets           map[string]TargetState
	pendingTasks      map[string]map[int]properties.Set // tasks that wait for their commit
	tasks             map[string][]properties.Set
	restarts, retries map[string]int
	onLevel           func(logger, level string)
}

func newConfigs() configs {
	return configs{
		properties: map[string]properties.Set{}, targets: map[string]TargetState{}, pendingTasks: map[string]map[int]properties.Set{},
		tasks: map[string][]properties.Set{}, restarts: map[string]int{}, retries: map[string]int{},
	}
}

// apply applies one record of the config topic. It skips the kinds that only JVM workers need, such as session-key.
func (c *configs) apply(key string, value []byte) error {
	for prefix, apply := range map[string]func(string, []byte) error{
		connectorKey: c.applyConnector, taskKey: c.applyTask, commitKey: c.applyCommit, targetKey: c.applyTarget, restartKey: c.applyRestart, loggerKey: c.applyLogger,
	} {
		if rest, found := strings.CutPrefix(key, prefix); found && (value != nil || prefix == connectorKey || prefix == targetKey) {
			return apply(rest, value)
		}
	}
	return nil
}

func (c *configs) applyConnector(name string, value []byte) error {
	if value == nil {
		delete(c.properties, name)
		delete(c.tasks, name)
		delete(c.pendingTasks, name)
		return nil
	}
	var v propertiesValue
	if err := json.Unmarshal(value, &v); err != nil || v.Properties == nil {
		return cmp.Or(err, errMalformed)
	}
	c.properties[name] = v.Properties
	c.retries[name]++
	return nil
}

func (c *configs) applyTask(id string, value []byte) error {
	var v propertiesValue
	name, task, err := splitTask(id)
	if err = cmp.Or(err, json.Unmarshal(value, &v)); err != nil {
		return err
	}
	set(c.pendingTasks, name, task, v.Properties, true)
	return nil
}

func (c *configs) applyCommit(name string, value []byte) error {
	var v commitValue
	if err := json.Unmarshal(value, &v); err != nil {
		return err
	}
	var tasks []properties.Set
	for task := 0; task < v.Tasks && c.pendingTasks[name][task] != nil; task++ {
		tasks = append(tasks, c.pendingTasks[name][task])
	}
	c.tasks[name] = tasks
	return nil
}

func (c *configs) applyTarget(name string, value []byte) error {
	if value == nil {
		delete(c.targets, name)
		return nil
	}
	var v targetValue
	err := json.Unmarshal(value, &v)
	target := cmp.Or(v.StateV2, v.State)
	if err != nil || (target != Start && target != Pause && target != Stop) {
		return errMalformed
	}
	c.targets[name] = target
	return nil
}

func (c *configs) applyRestart(name string, value []byte) error {
	var v Restart
	if err := json.Unmarshal(value, &v); err != nil {
		return err
	}
	c.retries[name]++
	if v.IncludeTasks && !v.OnlyFailed {
		c.restarts[name]++
	}
	return nil
}

func (c *configs) applyLogger(name string, value []byte) error {
	var v loggerValue
	err := json.Unmarshal(value, &v)
	if err == nil && c.onLevel != nil {
		c.onLevel(name, v.Level)
	}
	return err
}

var errMalformed = errors.New("the record is malformed")

// splitTask parses a task's ID, which is NAME-NUMBER.
func splitTask(id string) (connector string, task int, err error) {
	dash := strings.LastIndexByte(id, '-')
	if dash < 0 {
		return "", 0, errMalformed
	}
	task, err = strconv.Atoi(id[dash+1:])
	return id[:dash], task, err
}

// Names returns the names of all connectors, in order.
func (s *Store) Names() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Sorted(maps.Keys(s.configs.properties))
}

// Connector returns the connector with a name, or nil.
func (s *Store) Connector(name string) *Connector {
	s.mu.RLock()
	defer s.mu.RUnlock()
	c := &s.configs
	if c.properties[name] == nil {
		return nil
	}
	return &Connector{
		Name: name, Config: c.properties[name], Target: cmp.Or(c.targets[name], Start), Tasks: c.tasks[name],
		Restarts: c.restarts[name], Retries: c.retries[name],
	}
}

// OnLevel sets the function to call when a logger's level is set for the whole cluster. As in Connect, levels that were
// set earlier are not applied.
func (s *Store) OnLevel(notify func(logger, level string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.configs.onLevel = notify
}
