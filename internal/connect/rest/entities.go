package rest

import (
	"github.com/tailrace-cdc/tailrace/internal/connect/herder"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

type taskID struct {
	Connector string `json:"connector"`
	Task      int    `json:"task"`
}

type state struct {
	Task    *int          `json:"id,omitempty"`
	State   storage.State `json:"state"`
	Worker  string        `json:"worker_id"`
	Version *string       `json:"version,omitempty"`
	Trace   *string       `json:"trace,omitempty"`
}

func stateOf(task *int, s storage.Status) state {
	return state{task, s.State, s.Worker, s.Version, s.Trace}
}

func info(v *herder.View) any {
	ids := []taskID{}
	for i := range v.Tasks {
		ids = append(ids, taskID{v.Name, i})
	}
	return struct {
		Name   string         `json:"name"`
		Config properties.Set `json:"config"`
		Tasks  []taskID       `json:"tasks"`
		Type   string         `json:"type"`
	}{v.Name, v.Config, ids, v.Type}
}

// configOf returns a connector's config. It masks nothing, since tools compare the config with what they sent.
func configOf(v *herder.View) any { return v.Config }

func status(v *herder.View) any {
	states := []state{}
	for i, task := range v.Tasks {
		states = append(states, stateOf(&i, task.Status))
	}
	return struct {
		Name      string  `json:"name"`
		Connector state   `json:"connector"`
		Tasks     []state `json:"tasks"`
		Type      string  `json:"type"`
	}{v.Name, stateOf(nil, v.Status), states, v.Type}
}

func tasks(v *herder.View) any {
	type task struct {
		ID     taskID         `json:"id"`
		Config properties.Set `json:"config"`
	}
	all := []task{}
	for i, t := range v.Tasks {
		all = append(all, task{taskID{v.Name, i}, t.Config})
	}
	return all
}
