package herder

import (
	"strconv"
	"strings"
)

// A taskID is what a plan gives to a worker: one task of a connector. The first
// task stands for the connector too, and goes by its name alone.
type taskID struct {
	name string
	task int
}

// taskIDSeparator cannot be in a connector's name.
const taskIDSeparator = "\n"

func (id taskID) String() string {
	if id.task == 0 {
		return id.name
	}
	return id.name + taskIDSeparator + strconv.Itoa(id.task)
}

func parseTaskID(text string) taskID {
	name, number, _ := strings.Cut(text, taskIDSeparator)
	task, _ := strconv.Atoi(number)
	return taskID{name, task}
}
