package herder

import (
	"strconv"
	"strings"
)

// A taskID names one task of a connector, which is what an assignment gives to a worker. Task 0 also stands for the
// connector itself, and is written as the connector's name alone.
type taskID struct {
	name string
	task int
}

// taskIDSeparator cannot occur in a connector's name.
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
