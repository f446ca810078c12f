//go:build interop && soak

package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fault"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

var (
	seeds     = flag.Uint64("seeds", 2, "how many schedules each path gets")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first")
	faults    = flag.Int("faults", 0, "how many of a schedule's faults to play after the copy, or 0 for all")
)

// These keep on a disk what the others keep in S3.
var (
	inFolder = path{
		"mirror-folder", mirrorOn(rig.Setup{Target: rig.DuckDB}, false),
		points{fault.CreateSlot, fault.CopyChunk}, points{fault.Confirm},
	}
	icebergInFolder = path{
		"iceberg-folder", mirrorOn(rig.Setup{Target: rig.LakeInFolder}, false),
		points{fault.CreateSlot, fault.CopyChunk}, points{fault.Confirm},
	}
)

// fullAt are the sizes of a file at which a path that writes to a disk finds it full.
var fullAt = map[string][]int{
	topics.name: {0, 100}, s3Sink.name: {100}, direct.name: {0, 5000}, inFolder.name: {100, 100000}, icebergInFolder.name: {0, 1000},
}

func TestRandomFaults(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		for _, p := range []path{emulated, s3Sink, topicsOnce, topics, throughKafka, iceberg, direct, inFolder, icebergInFolder} {
			t.Run(fmt.Sprintf("%s/seed-%d", p.name, seed), func(t *testing.T) {
				t.Parallel()
				var broker apacheKafka
				tr := newTrial(t, p, seed, broker.start)
				s := scheduler{rand.New(rand.NewPCG(seed, 1)), p, tr.links, &broker}
				tr.play(s.inCopy()...)
				tr.play(s.inStream()...)
				tr.conclude()
			})
		}
	}
}

// A scheduler draws the steps of one trial.
type scheduler struct {
	*rand.Rand
	path
	links  map[string]*fault.Link
	broker *apacheKafka
}

func oneOf[T any](s scheduler, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s scheduler) upTo(longest time.Duration) time.Duration {
	return time.Duration(s.Int64N(int64(longest))).Round(time.Millisecond)
}

// inCopy kills at points in their order, so that each is sure to come again. Any other blow lets the copy end, and so is the last.
func (s scheduler) inCopy() (steps []step) {
	last := s.IntN(len(s.copying))
	for _, point := range s.copying[:last] {
		steps = append(steps, kill.at(oneOf(s, before, after), point))
	}
	point := s.copying[last]
	steps = append(steps, oneOf(s, kill, stallAndKill, hangUp, freeze(s.upTo(12*time.Second))).at(oneOf(s, before, after), point))
	return append(steps, kill.in(s.upTo(time.Second)), kill.in(s.upTo(time.Second)), catchUp)
}

// inStream has every kind of fault that fits the path, in any order. One in three strikes before the last is got over.
func (s scheduler) inStream() (steps []step) {
	all := slices.Concat(s.atPoints(), s.atAnyTime())
	s.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	for i, next := range all {
		if i == *faults && i > 0 {
			break
		}
		steps = append(steps, next)
		if s.IntN(3) > 0 {
			steps = append(steps, catchUp)
		}
	}
	return steps
}

var inS3 = points{fault.PutData, fault.GetData, fault.PutManifest, fault.PutObject, fault.CommitMetaLog, fault.CommitChangelog}

func (s scheduler) atPoints() (steps []step) {
	for _, point := range s.streaming {
		add := func(b blow, moment fault.Moment) { steps = append(steps, b.later(moment, point, s.IntN(3))) }
		add(stallAndKill, before)
		add(kill, after)
		add(hangUp, oneOf(s, before, after))
		add(freeze(s.upTo(4*time.Second)), oneOf(s, before, after))
		switch {
		case slices.Contains(inS3, point):
			add(oneOf(s, s3Answers...), oneOf(s, before, after))
			add(tear, after)
		case point == fault.Statement:
			add(oneOf(s, snowflakeAnswers...), oneOf(s, before, after))
			for _, end := range sessionEnds {
				add(end, before)
				steps[len(steps)-1] = thenCatchUp(steps[len(steps)-1])
			}
		}
		// Without transactions, a late write of records may put old ones last.
		if point != fault.Confirm && point != fault.GetData && point != fault.Statement && (point != fault.Produce || s.name != topics.name) {
			steps = append(steps, haunt(point))
		}
	}
	return steps
}

// thenCatchUp is for a fault that a later kill would hide.
func thenCatchUp(s step) step {
	return step{s.name + ", and catch up", func(tr *trial) {
		s.play(tr)
		catchUp.play(tr)
	}}
}

func (s scheduler) atAnyTime() []step {
	soon := func(b blow) step { return b.in(s.upTo(2 * time.Second)) }
	// The long freeze outlasts the timeouts of Postgres and of a group.
	steps := []step{soon(kill), soon(kill), soon(freeze(12 * time.Second)), restartPostgres, crashPostgres}
	for _, server := range []string{postgres, kafka, s3, snowflake} {
		if s.links[server] != nil {
			steps = append(steps,
				soon(onLink("cut the connections to", server, (*fault.Link).Cut)),
				soon(onLink("reset only our end of the connections to", server, (*fault.Link).LoseClients)),
				soon(onLink("reset only the far end of the connections to", server, (*fault.Link).LoseServer)))
		}
	}
	if s.links[kafka] != nil {
		steps = append(steps, s.broker.crash(s.upTo(5*time.Second)))
	}
	if s.links[s3] != nil {
		steps = append(steps, throttleS3(s.upTo(8*time.Second)))
	}
	for _, bytes := range fullAt[s.name] {
		steps = append(steps, fillDisk(bytes))
	}
	return steps
}
