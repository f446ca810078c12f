package group

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func shares(assignment *Assignment) map[string]memberMetadata {
	metadata := map[string]memberMetadata{}
	for member := range assignment.Workers {
		metadata[member] = memberMetadata{Held: slices.DeleteFunc(assignment.Tasks(), func(task string) bool { return assignment.Owners[task] != member })}
	}
	return metadata
}

func TestTwoRoundsSpreadAnyStartEvenly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		members, metadata, holders := 1+random.IntN(5), map[string]memberMetadata{}, map[string]string{}
		var tasks []string
		for task := range random.IntN(12) {
			tasks = append(tasks, "u"+strconv.Itoa(task))
			holders[tasks[task]] = strconv.Itoa(random.IntN(members + 1)) // The last member has died.
		}
		for member := range members {
			id := strconv.Itoa(member)
			metadata[id] = memberMetadata{Held: append(slices.DeleteFunc(slices.Clone(tasks), func(task string) bool { return holders[task] != id }), "deleted")}
		}

		first := assign(tasks, metadata)
		for task, owner := range first.Owners {
			if _, alive := metadata[holders[task]]; alive && owner != "" && owner != holders[task] {
				t.Fatalf("%s is given to %s while %s holds it: %v", task, owner, holders[task], metadata)
			}
		}
		second, total := assign(tasks, shares(first)), 0
		for _, share := range shares(second) {
			total += len(share.Held)
			if len(share.Held) < len(tasks)/members || len(share.Held) > len(tasks)/members+1 {
				t.Fatalf("%v ends uneven: %v", metadata, second.Owners)
			}
		}
		if third := assign(tasks, shares(second)); total != len(tasks) || !maps.Equal(third.Owners, second.Owners) {
			t.Fatalf("%v does not settle: %v, then %v", metadata, second.Owners, third.Owners)
		}
	}
}
