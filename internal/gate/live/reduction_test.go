package live

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/model/fence"
)

// drawProgram strews pauses, choices and stale reads over a program, and may put a lock around it.
func drawProgram(t *rapid.T, program []instruction, extras int) []instruction {
	program = slices.Clone(program)
	for range rapid.IntRange(0, extras).Draw(t, "extras") {
		extra := rapid.SampledFrom([]instruction{pause, pause, load, maybeSkip}).Draw(t, "extra")
		program = slices.Insert(program, rapid.IntRange(0, len(program)-1).Draw(t, "place"), extra)
	}
	if rapid.Bool().Draw(t, "locks") {
		program = slices.Concat([]instruction{lock}, program, []instruction{unlock})
	}
	return program
}

func seedRapid() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
}

// The unreduced search runs every history call by call, and merges no two states of the gate.
func TestEveryReductionFindsWhatTheUnreducedSearchDoes(t *testing.T) {
	seedRapid()
	verdicts := map[bool]int{}
	rapid.Check(t, func(r *rapid.T) {
		label := drawProgram(r, rapid.SampledFrom([][]instruction{soundLabel, racyLabel}).Draw(r, "label"), 2)
		seal := drawProgram(r, soundSeal, 1)
		config := twoLabels()
		config.Bounds.Overlap = rapid.IntRange(0, 2).Draw(r, "overlap")
		if rapid.Bool().Draw(r, "restart") {
			config.Faults.Restarts.Log = 1
			config.Bounds.Retries = 0
		}
		want := (&toy{label: label, seal: seal}).search(t, config, fence.ToPlay, Effort{})
		verdicts[want.broken == nil]++
		for _, tells := range []telling{tellsNothing, tellsSaw, tellsState, tellsByTurns} {
			for _, effort := range []Effort{Thorough, Frugal} {
				gate := &toy{label: label, seal: seal, tells: tells}
				got := gate.search(t, config, fence.ToCover, effort)
				if want.err != nil || got.err != nil || !slices.Equal(got.broken, want.broken) || got.histories != want.histories {
					r.Fatalf("telling %d with %+v found %+v, but the unreduced search found %+v", tells, effort, got, want)
				}
				if limit := config.Bounds.Overlap; limit > 0 && gate.busiest > limit {
					r.Fatalf("%d calls overlapped", gate.busiest)
				}
			}
		}
	})
	if verdicts[true] == 0 || verdicts[false] == 0 {
		t.Errorf("the gates that were drawn must be both sound and racy, but those that hold are %v", verdicts)
	}
}

// For a gate in memory with no pause called a glance, no order, jump or trial is left out.
func TestTheOrdersLeftOutAroundAJumpHideNoFault(t *testing.T) {
	seedRapid()
	labels := [][]instruction{
		soundLabel,
		{glance, stamp, load, refuse, authorize},
		{load, refuse, skipIfFresh, pause, authorize},
		{glance, load, refuse, skipIfYoung, pause, authorize},
	}
	jobs := [][]instruction{
		{glance, load, skipIfYoung, markStale},
		{glance, load, pause, skipIfYoung, restore},
		{load, pause, glance, skipIfYoung, stamp},
		{load, skipIfFresh, pause, restore},
		{glance, load, pause, skipIfEarly, restore},
	}
	verdicts := map[bool]int{}
	spared := false
	rapid.Check(t, func(r *rapid.T) {
		full := toy{plain: true, tells: tellsState}
		full.label = rapid.SampledFrom(labels).Draw(r, "label")
		full.seal = rapid.SampledFrom([][]instruction{soundSeal, {glance, stamp, pause, shut, load}}).Draw(r, "seal")
		full.job = rapid.SampledFrom(jobs).Draw(r, "job")
		reduced := full
		reduced.plain = false
		config := twoLabels()
		config.Bounds.Retries = 0
		config.Bounds.Overlap = 2
		config.Faults.Background = 1
		config.Bounds.MaxDelay = rapid.SampledFrom([]fence.MaxDelay{fence.NoLimit, "10s"}).Draw(r, "delay")

		got := reduced.search(t, config, fence.ToCover, Frugal)
		config.Bounds.Jumps = 1
		if config.Bounds.MaxDelay != fence.NoLimit { // It takes two for a deadline to pass during a call.
			config.Bounds.Jumps = 2
		}
		want := full.search(t, config, fence.ToCover, Effort{Histories: Frugal.Histories})
		if want.err != nil || got.err != nil || !slices.Equal(got.broken, want.broken) {
			r.Fatalf("it found %+v, but with every order %+v", got, want)
		}
		verdicts[want.broken == nil]++
		spared = spared || got.nodes < want.nodes
	})
	if verdicts[true] == 0 || verdicts[false] == 0 || !spared {
		t.Errorf("the gates that hold are %v, and it is %v that one was spared a state", verdicts, spared)
	}
}

// Nothing here holds a time, and no call can last until the date, so only a jump between calls shows the race.
func TestAGateThatMindsTheDateGetsJumpsWhereNothingCanGrowOld(t *testing.T) {
	config := twoLabels()
	config.Faults.Background = 1
	config.Bounds.MaxDelay = "10s"
	gate := &toy{label: soundLabel, seal: soundSeal, job: []instruction{glance, load, pause, skipIfEarly, restore}, tells: tellsState}
	if got := gate.search(t, config, fence.ToCover, Frugal); got.err != nil || !slices.Contains(got.broken, fence.SealedAuthCountUnchanged) {
		t.Errorf("it found %+v", got)
	}
}

func TestACallThatRemembersItsWaitIsFoundOut(t *testing.T) {
	label := []instruction{lock, pause, load, skipIfWaited, refuse, authorize, unlock}
	seal := []instruction{lock, pause, shut, load, unlock}
	got := (&toy{label: label, seal: seal, tells: tellsState}).search(t, twoLabels(), fence.ToCover, Effort{})
	if got.err == nil || !strings.Contains(got.err.Error(), "two ways to the same dump go on differently") {
		t.Errorf("with no spot checks, it found %+v", got)
	}
}

func TestACallThatSaysWhatItSawTakesFewerStates(t *testing.T) {
	label := slices.Concat([]instruction{pause, pause, pause}, soundLabel)
	byDumps := (&toy{label: label, seal: soundSeal}).search(t, twoLabels(), fence.ToCover, Effort{})
	bySaws := (&toy{label: label, seal: soundSeal, tells: tellsSaw}).search(t, twoLabels(), fence.ToCover, Effort{})
	if bySaws.nodes*2 > byDumps.nodes || bySaws.histories != byDumps.histories {
		t.Errorf("by its saws %+v, by its dumps %+v", bySaws, byDumps)
	}
}

func TestSparingReadsReadsEachDumpOnce(t *testing.T) {
	gate := &toy{label: soundLabel, seal: soundSeal}
	gate.search(t, twoLabels(), fence.ToCover, Effort{SparesReads: true})
	// The record is absent, or open or sealed with no auth or one. The empty gate is read once more.
	if gate.requests[Read] > 6 {
		t.Errorf("the requests were %v", gate.requests)
	}
}

func TestTheOverlapBoundDecidesWhetherARaceShows(t *testing.T) {
	for overlap, breaks := range []bool{true, false, true} {
		config := twoLabels()
		config.Bounds.Overlap = overlap
		got := (&toy{label: racyLabel, seal: soundSeal}).search(t, config, fence.ToCover, Thorough)
		if got.err != nil || (got.broken != nil) != breaks {
			t.Errorf("an overlap of %d: %+v", overlap, got)
		}
	}
}

func TestEachChoiceIsTriedButNoneIsAPause(t *testing.T) {
	config := twoLabels()
	config.Faults.Restarts.Log = 1
	skipsTheFence := (&toy{label: []instruction{load, maybeSkip, refuse, authorize}, seal: soundSeal}).search(t, config, fence.ToCover, Thorough)
	if !slices.Contains(skipsTheFence.broken, fence.SealedAuthCountUnchanged) {
		t.Errorf("a choice that skips the fence: %+v", skipsTheFence)
	}
	// Were the choice a pause, a seal could get in between the look at the fence and the write.
	atomic := (&toy{label: []instruction{load, refuse, maybeSkip, load, authorize}, seal: soundSeal}).search(t, config, fence.ToCover, Thorough)
	if atomic.err != nil || atomic.broken != nil || atomic.gaps != "["+string(fence.NeverPaused)+"]" {
		t.Errorf("a choice within an atomic call: %+v", atomic)
	}
}
