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

// offer is what a member joins with.
type offer struct {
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
func (p *Assignment) IsMine(unit string) bool { return p.Owners[unit] == p.Self }

// assign spreads units evenly, and moves as few as it can. A unit that one member
// holds is never given to another: it is taken away in this round, and handed on
// in the next, which the member starts once it has let go.
func assign(units []string, offers map[string]offer) *Assignment {
	plan := &Assignment{Workers: map[string]Worker{}, Owners: map[string]string{}}
	kept := map[string][]string{}
	for _, member := range slices.Sorted(maps.Keys(offers)) {
		plan.Workers[member] = offers[member].Worker
		for _, unit := range offers[member].Held {
			if _, taken := plan.Owners[unit]; !taken && slices.Contains(units, unit) {
				plan.Owners[unit], kept[member] = "", append(kept[member], unit)
			}
		}
	}
	free := slices.DeleteFunc(slices.Clone(units), func(unit string) bool {
		_, taken := plan.Owners[unit]
		return taken
	})

	busiestFirst := slices.SortedFunc(maps.Keys(offers), func(a, b string) int { return cmp.Or(len(kept[b])-len(kept[a]), cmp.Compare(a, b)) })
	for rank, member := range busiestFirst {
		share := len(units) / len(offers)
		if rank < len(units)%len(offers) {
			share++
		}
		own := kept[member][:min(share, len(kept[member]))]
		added := min(share-len(own), len(free))
		for _, unit := range slices.Concat(own, free[:added]) {
			plan.Owners[unit] = member
		}
		free = free[added:]
	}
	return plan
}
