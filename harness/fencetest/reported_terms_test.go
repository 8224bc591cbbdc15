package fencetest

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// Each gate here has a reported fault that only its own terms can show, and has the repair too.

// workflow stores its outcome after its last step, and a cancellation can come in between.
type workflow struct {
	ledger
	fixed bool
}

func (g workflow) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if !g.admits(id, hash, label) {
		return gate.Reject, nil
	}
	gate.Pause(ctx)
	if g.fixed && !g.admits(id, hash, label) {
		return gate.Reject, nil
	}
	g.update(id, func(j *job) { j.Record = gate.Record{Status: gate.Sealed, Auths: 1} })
	return gate.Accept, nil
}

// reserver places a hold outside its database, which stays when the try fails and rolls back.
type reserver struct {
	ledger
	fixed bool
	holds map[gate.ID]bool
}

func (g reserver) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	gate.Pause(ctx)
	if g.admits(id, hash, "yes") {
		g.holds[id] = true
	}
	return g.ledger.Label(ctx, id, hash, label)
}

func (g reserver) Seal(ctx context.Context, id gate.ID) (int, error) {
	if g.fixed || g.jobs[id].Auths > 0 {
		delete(g.holds, id)
	}
	return g.ledger.Seal(ctx, id)
}

func (g reserver) AtRest(context.Context) error {
	if len(g.holds) > 0 {
		return errors.New("a hold has leaked")
	}
	return nil
}

// sender sends a message for each accepted yes. It may repeat one that is not yet marked as sent.
type sender struct {
	ledger
	fixed          bool
	marked, resent map[gate.ID]bool
}

func (g sender) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	result, err := g.ledger.Label(ctx, id, hash, label)
	if result == gate.Reject || g.fixed && g.marked[id] {
		return result, err
	}
	if g.marked[id] {
		g.resent[id] = true
	}
	gate.Pause(ctx)
	g.marked[id] = true
	return result, err
}

func (g sender) Invariant(context.Context) error {
	if len(g.resent) > 0 {
		return errors.New("a message was sent after it was marked")
	}
	return nil
}

// committer lets one try of a task write its file. A try that is reported lost may still be writing.
type committer struct {
	ledger
	fixed bool
	files map[gate.ID]bool
}

func (g committer) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	lost := g.jobs[gate.ID{Attempt: id.Attempt, Generation: id.Generation - 1}]
	if g.fixed && lost.Auths > 0 {
		return gate.Reject, nil
	}
	result, err := g.ledger.Label(ctx, id, hash, label)
	if result == gate.Accept {
		gate.Pause(ctx)
		g.files[id] = true
	}
	return result, err
}

func (g committer) Invariant(context.Context) error {
	if len(g.files) > 1 {
		return errors.New("two tries have committed")
	}
	return nil
}

// replicated writes a yes to two of three replicas. Its seal fences two, and then reads two.
type replicated struct {
	ledger
	fixed       bool
	has, fenced map[int]bool
}

func (g replicated) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if !g.admits(id, hash, label) {
		return gate.Reject, nil
	}
	g.has[0] = true
	g.authorize(id)
	gate.Pause(ctx)
	for _, replica := range []int{1, 2} {
		if !g.fenced[replica] {
			g.has[replica] = true
			g.authorize(id)
			return gate.Accept, nil
		}
	}
	return "", gate.ErrFailed
}

func (g replicated) Seal(ctx context.Context, id gate.ID) (int, error) {
	unfenced := gate.Choose(ctx, 3)
	unread := gate.Choose(ctx, 3)
	if g.jobs[id].Status == gate.Sealed {
		return g.jobs[id].Auths, nil
	}
	found := 0
	for replica := range 3 {
		g.fenced[replica] = replica != unfenced || g.fixed && replica != unread
		if replica != unread && g.has[replica] {
			found = 1
		}
	}
	g.update(id, func(j *job) { j.Auths = found })
	return g.ledger.Seal(ctx, id)
}

// responder runs its handler unless a response is stored. The handler counts an auth each time.
type responder struct {
	ledger
	locks, atomic bool
	lock          *gate.Mutex
	responses     map[gate.ID]bool
}

func (g responder) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if g.locks {
		g.lock.Lock(ctx)
		defer g.lock.Unlock(ctx)
	}
	if g.responses[id] {
		return gate.Reject, nil
	}
	gate.Pause(ctx)
	if !g.admits(id, hash, label) {
		return gate.Reject, nil
	}
	g.update(id, func(j *job) { j.Auths++ })
	if !g.atomic {
		gate.Pause(ctx)
	}
	g.responses[id] = true
	return gate.Accept, nil
}

func newResponder(locks, atomic bool) gate.Gate {
	return responder{newLedger(), locks, atomic, &gate.Mutex{}, map[gate.ID]bool{}}
}

func TestReportedFaultsBreakForTheirOwnReasonAndTheirRepairsPass(t *testing.T) {
	type set = map[gate.ID]bool
	for name, fault := range map[string]struct {
		newGate func(fixed bool) gate.Gate
		terms   []string
		// The bug must break this property, with a listing that matches.
		property, listing string
	}{
		"a finish overwrites a cancellation": {
			func(fixed bool) gate.Gate { return workflow{newLedger(), fixed} }, []string{"contract.accept=closes"},
			"sealed-auth-count-unchanged", `label\(g1, yes\); .*deliver seal\(g1\); resume label`},
		"a failed try leaks its hold": {
			func(fixed bool) gate.Gate { return reserver{newLedger(), fixed, set{}} }, nil,
			"own-at-rest", `(?s)a hold has leaked.*label\(g1, no\)`},
		"an outbox sends again": {
			func(fixed bool) gate.Gate { return sender{newLedger(), fixed, set{}, set{}} }, nil,
			"own-invariant", `sent after it was marked`},
		"two tries commit": {
			func(fixed bool) gate.Gate { return committer{newLedger(), fixed, set{}} }, []string{"contract.label=may-refuse", "bounds.generations=2"},
			"own-invariant", `(?s)two tries have committed.*label\(g2, yes\)`},
		"a fence misses a replica": {
			func(fixed bool) gate.Gate { return replicated{newLedger(), fixed, map[int]bool{}, map[int]bool{}} }, nil,
			"sealed-auth-count-unchanged", `(?s)Race: seal\(g1\) .{0,12} overtook resume label.*with choice [12]; resume seal\(g1\) #2 with choice 0; resume label`},
		"both miss the cache": {
			func(fixed bool) gate.Gate { return newResponder(fixed, fixed) }, []string{"faults.restarts.log=0"},
			"at-most-one-auth", `resume label\(g1, yes\)`},
		"a restart falls between the handler and the cache": {
			func(fixed bool) gate.Gate { return newResponder(true, fixed) }, nil,
			"at-most-one-auth", `restart log`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bug := func() gate.Gate { return fault.newGate(false) }
			options := append([]Option{Set("bounds.overlap=2")}, small...)
			options = append(options, Set(fault.terms...))
			named := `\[` + fault.property + `\]`
			message := needs.Failure(t, named, func(t testing.TB) { Check(t, bug, options...) })
			call := regexp.MustCompile(named + `(?s:.*?)Repeat: fencetest.Replay\(t, newGate, (".*?"), fencetest.Set\("(.*)"\)\)`).FindStringSubmatch(message)
			if call == nil || !regexp.MustCompile(fault.listing).MatchString(call[0]) {
				t.Fatalf("the counterexample is not %s:\n%s", fault.listing, message)
			}
			steps, _ := strconv.Unquote(call[1])
			needs.Failure(t, named, func(t testing.TB) { Replay(t, bug, steps, Set(strings.Split(call[2], `", "`)...)) })

			Check(t, func() gate.Gate { return fault.newGate(true) }, options...)
		})
	}
}
