package group

import (
	"cmp"
	"maps"
	"slices"
)

// Worker is how one is known to the others.
type Worker struct {
	// ID is its HOST:PORT in a status, and URL is that of its API.
	ID  string `json:"id"`
	URL string `json:"url"`
	// Machine tells whose loopback a URL means.
	Machine string `json:"machine"`
}

// memberMetadata is what a member joins with.
type memberMetadata struct {
	Worker
	// Held are the units that it runs, or has yet to finish stopping.
	Held []string `json:"held"`
	// Attempt makes each offer differ from the last, or the broker would not start a round for it.
	Attempt int `json:"attempt"`
}

// Assignment says who runs what, for one generation. Every member gets all of it.
type Assignment struct {
	Generation int32 `json:"-"`
	// Self and Leader are keys of Workers.
	Self    string            `json:"-"`
	Leader  string            `json:"-"`
	Workers map[string]Worker `json:"workers"`
	// Owners has a member for each unit, or "" while its last one lets go of it.
	Owners map[string]string `json:"owners"`
}

// Tasks returns all that the plan is for, in order.
func (p *Assignment) Tasks() []string { return slices.Sorted(maps.Keys(p.Owners)) }

// IsMine reports whether a unit is this member's to run.
func (p *Assignment) IsMine(task string) bool { return p.Owners[task] == p.Self }

// assign spreads units evenly, and moves as few as it can. A unit that one member
// holds is never given to another: it is taken away in this round, and handed on
// in the next, which the member starts once it has let go.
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
