package fencetest

import (
	"cmp"
	"context"
	"slices"
	"testing"

	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// racy looks at the fence, does what it is given, and writes without looking again.
type racy struct {
	ledger
	between func(context.Context)
}

func racing(between func(context.Context)) func() racy {
	return func() racy { return racy{newLedger(), between} }
}

func (g racy) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if !g.admits(id, hash, label) {
		return gate.Reject, nil
	}
	g.between(ctx)
	return g.authorize(id), nil
}

// hoarding pauses on the context of an earlier call.
type hoarding struct {
	ledger
	kept context.Context
}

func (g *hoarding) Read(ctx context.Context, id gate.ID) (gate.Record, error) {
	g.kept = ctx
	return g.ledger.Read(ctx, id)
}

func (g *hoarding) Dump() any { return g.ledger }

func (g *hoarding) Seal(ctx context.Context, id gate.ID) (int, error) {
	gate.Pause(cmp.Or(g.kept, context.TODO()))
	return g.ledger.Seal(ctx, id)
}

type (
	jobWithoutContext struct{ ledger }
	jobOnPointer      struct{ ledger }
	dumpOfOwnType     struct{ ledger }
	restartWithoutErr struct{ ledger }
)

func (jobWithoutContext) Background() error            { return nil }
func (*jobOnPointer) Background(context.Context) error { return nil }
func (dumpOfOwnType) Dump() map[string]int             { return nil }
func (restartWithoutErr) Restart(context.Context)      {}

func TestWhatWasNeverRunNeverPasses(t *testing.T) {
	const wrongContext = `panicked at untested_test.go:\d+: gate.Pause, gate.Choose and gate.Mutex need the context of the running call`
	for name, c := range map[string]struct {
		newGate func() gate.Gate
		message string
	}{
		"no mark":                  {func() gate.Gate { return racing(func(context.Context) {})() }, `no call ever paused.*WholeCalls`},
		"a pause on a new context": {func() gate.Gate { return racing(func(context.Context) { gate.Pause(context.TODO()) })() }, wrongContext},
		"a lock on a new context":  {func() gate.Gate { return racing(func(context.Context) { new(gate.Mutex).Lock(context.TODO()) })() }, wrongContext},
		"a pause on a kept one":    {func() gate.Gate { return &hoarding{ledger: newLedger()} }, wrongContext},
		"a job with no context":    {func() gate.Gate { return jobWithoutContext{newLedger()} }, `Background would never be run: it must be a func\(context.Context\) error`},
		"a job on a pointer":       {func() gate.Gate { return jobOnPointer{newLedger()} }, `Background would never be run: its receiver is a pointer`},
		"a job behind a wrapper":   {func() gate.Gate { return struct{ gate.Gate }{&jobOnPointer{newLedger()}} }, `Background would never be run: an embedded value`},
		"a dump of another type":   {func() gate.Gate { return dumpOfOwnType{newLedger()} }, `Dump would never be run`},
		"a restart with no error":  {func() gate.Gate { return restartWithoutErr{newLedger()} }, `Restart would never be run`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needs.Failure(t, c.message, func(t testing.TB) { Check(t, c.newGate, small...) })
			needs.Failure(t, c.message, func(t testing.TB) { inMemory(t, c.newGate, small).requireATest() })
		})
	}
}

func TestAnUnmarkedGatePassesOnTheUsersWord(t *testing.T) {
	t.Parallel()
	options := append(slices.Clip(small), WholeCalls())
	Check(t, racing(func(context.Context) {}), options...)
	inMemory(t, racing(func(context.Context) {}), options).requireATest()
}

func TestTakingAMutexIsAPause(t *testing.T) {
	t.Parallel()
	lockAfterTheLook := racing(func(ctx context.Context) {
		var mutex gate.Mutex
		mutex.Lock(ctx)
		mutex.Unlock(ctx)
	})
	needs.Failure(t, `(?s)\[sealed-auth-count-unchanged\].*pauses at untested_test.go`, func(t testing.TB) { Check(t, lockAfterTheLook, small...) })
}

// Production code may run beside a check in one test binary.
func TestAPauseOutsideACheckedCallDoesNothing(t *testing.T) {
	Check(t, func() optimistic { return optimistic{newLedger()} }, small...)
	var mutex gate.Mutex
	mutex.Lock(t.Context())
	gate.Pause(t.Context())
	mutex.Unlock(t.Context())
}

// forgetsOldTries keeps only the last two generations of an attempt.
type forgetsOldTries struct{ ledger }

func (g forgetsOldTries) Open(ctx context.Context, id gate.ID, hash string) error {
	delete(g.jobs, gate.ID{Attempt: id.Attempt, Generation: id.Generation - 2})
	return g.ledger.Open(ctx, id, hash)
}

// tiresOfSeals reopens a record at its third seal.
type tiresOfSeals struct {
	ledger
	seals map[gate.ID]int
}

func (g tiresOfSeals) Seal(ctx context.Context, id gate.ID) (int, error) {
	g.seals[id]++
	if g.seals[id] == 3 {
		g.update(id, func(j *job) { j.Status = gate.Open })
		return g.jobs[id].Auths, nil
	}
	return g.ledger.Seal(ctx, id)
}

func TestTheDefaultScenariosReachAThirdGenerationAndASecondDuplicate(t *testing.T) {
	t.Parallel()
	const broken = `(?s)three-generations: violated.*\[seal-is-terminal\]`
	needs.Failure(t, broken, func(t testing.TB) { Check(t, func() forgetsOldTries { return forgetsOldTries{newLedger()} }) })
	needs.Failure(t, broken, func(t testing.TB) {
		Check(t, func() tiresOfSeals { return tiresOfSeals{newLedger(), map[gate.ID]int{}} })
	})
}
