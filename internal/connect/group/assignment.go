package group

import (
	"cmp"
	"maps"
	"slices"
)

// Worker identifies a worker to the other members.
type Worker struct {
	// ID is the HOST:PORT that statuses show, and URL is the address of the worker's API.
	ID  string `json:"id"`
	URL string `json:"url"`
	// Machine is the worker's host name, which says whose loopback interface a URL means.
	Machine string `json:"machine"`
}

// memberMetadata is what a member sends when it joins.
type memberMetadata struct {
	Worker
	// Held are the tasks that the member runs, or has not finished stopping.
	Held []string `json:"held"`
	// Attempt makes the metadata of each join differ from the last. Otherwise the broker would not start a rebalance.
	Attempt int `json:"attempt"`
}

// Assignment says which worker runs which task, for one generation. Every member gets the whole assignment.
type Assignment struct {
	Generation int32 `json:"-"`
	// Self and Leader are keys of Workers.
	Self    string            `json:"-"`
	Leader  string            `json:"-"`
	Workers map[string]Worker `json:"workers"`
	// Owners maps each task to its member, or to "" while its previous owner is still stopping it.
	Owners map[string]string `json:"owners"`
}

// Tasks returns all tasks of the assignment, in order.
func (a *Assignment) Tasks() []string { return slices.Sorted(maps.Keys(a.Owners)) }

// IsMine reports whether a task is assigned to this member.
func (a *Assignment) IsMine(task string) bool { return a.Owners[task] == a.Self }

// assign spreads tasks evenly over the members, and moves as few as it can. A task that one member holds is never given
// straight to another. It is revoked in this rebalance, and assigned in the next, which the previous owner starts once
// it has stopped the task.
func assign(tasks []string, metadata map[string]memberMetadata) *Assignment {
	assignment := &Assignment{Workers: map[string]Worker{}, Owners: map[string]string{}}
	kept := map[string][]string{}
	for _, member := range slices.Sorted(maps.Keys(metadata)) {
		assignment.Workers[member] = metadata[member].Worker
		for _, task := range metadata[member].Held {
			if _, taken := assignment.Owners[task]; !taken && slices.Contains(tasks, task) {
				assignment.Owners[task], kept[member] = "", append(kept[member], task)
			}
		}
	}
	free := slices.DeleteFunc(slices.Clone(tasks), func(task string) bool {
		_, taken := assignment.Owners[task]
		return taken
	})

	busiestFirst := slices.SortedFunc(maps.Keys(metadata), func(a, b string) int { return cmp.Or(len(kept[b])-len(kept[a]), cmp.Compare(a, b)) })
	for rank, member := range busiestFirst {
		share := len(tasks) / len(metadata)
		if rank < len(tasks)%len(metadata) {
			share++
		}
		own := kept[member][:min(share, len(kept[member]))]
		added := min(share-len(own), len(free))
		for _, task := range slices.Concat(own, free[:added]) {
			assignment.Owners[task] = member
		}
		free = free[added:]
	}
	return assignment
}
