package herder

import (
	"strconv"
	"strings"
)

// A unit is what a plan gives to a worker: one task of a connector. The first
// task stands for the connector too, and goes by its name alone.
type unit struct {
	name string
	task int
}

// unitSeparator cannot be in a connector's name.
const unitSeparator = "\n"

func (u unit) String() string {
	if u.task == 0 {
		return u.name
	}
	return u.name + unitSeparator + strconv.Itoa(u.task)
}

func parseUnit(text string) unit {
	name, number, _ := strings.Cut(text, unitSeparator)
	task, _ := strconv.Atoi(number)
	return unit{name, task}
}
