package group

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func shares(plan *Assignment) map[string]offer {
	offers := map[string]offer{}
	for member := range plan.Workers {
		offers[member] = offer{Held: slices.DeleteFunc(plan.Tasks(), func(unit string) bool { return plan.Owners[unit] != member })}
	}
	return offers
}

func TestTwoRoundsSpreadAnyStartEvenly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		members, offers, holders := 1+random.IntN(5), map[string]offer{}, map[string]string{}
		var units []string
		for unit := range random.IntN(12) {
			units = append(units, "u"+strconv.Itoa(unit))
			holders[units[unit]] = strconv.Itoa(random.IntN(members + 1)) // the last of whom has died
		}
		for member := range members {
			id := strconv.Itoa(member)
			offers[id] = offer{Held: append(slices.DeleteFunc(slices.Clone(units), func(unit string) bool { return holders[unit] != id }), "deleted")}
		}

		first := assign(units, offers)
		for unit, owner := range first.Owners {
			if _, alive := offers[holders[unit]]; alive && owner != "" && owner != holders[unit] {
				t.Fatalf("%s is given to %s while %s holds it: %v", unit, owner, holders[unit], offers)
			}
		}
		second, total := assign(units, shares(first)), 0
		for _, share := range shares(second) {
			total += len(share.Held)
			if len(share.Held) < len(units)/members || len(share.Held) > len(units)/members+1 {
				t.Fatalf("%v ends uneven: %v", offers, second.Owners)
			}
		}
		if third := assign(units, shares(second)); total != len(units) || !maps.Equal(third.Owners, second.Owners) {
			t.Fatalf("%v does not settle: %v, then %v", offers, second.Owners, third.Owners)
		}
	}
}
