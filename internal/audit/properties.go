package audit

import (
	"cmp"
	"fmt"

	"github.com/fencesim/fencesim/model/fence"
)

// A breach is a broken property, with the call that shows it and the call that this contradicts, if any.
type breach struct {
	property        string
	blamed, against *call
	expected        string
}

// breaches judges a generation by the properties besides linearizability, as far as its calls show them.
func (g *generation) breaches(contract fence.Contract, horizon int64) (all []breach) {
	countChanged := func(horizon int64) *breach { return cmp.Or(g.countChanged(horizon), g.gainedOnceEnded(contract)) }
	for _, rule := range []func(int64) *breach{countChanged, g.unsealed, g.severalAuths, g.authWithoutYes, g.compensatedAgain, g.laneSealed} {
		if b := rule(horizon); b != nil && !contract.Waives(b.property) {
			all = append(all, *b)
		}
	}
	return all
}

func (g *generation) countChanged(int64) *breach {
	seal := g.digest.seal()
	if seal == nil {
		return nil
	}
	for i := range g.digest {
		switch e := &g.digest[i]; {
		case e.outcome != accepted:
		case e.last.start > seal.end:
			return &breach{fence.SealedAuthCountUnchanged, &e.last, seal, "no label is accepted after the seal was answered"}
		case e.last.end >= seal.start && seal.outcome == counted && seal.auths == 0:
			return &breach{fence.SealedAuthCountUnchanged, &e.last, seal, "no label is accepted, as the seal counted no auth"}
		}
	}
	count := seal
	for i := range g.digest {
		switch e := &g.digest[i]; {
		case !e.hasCount() || e.op == opRead && e.last.start <= seal.end:
		case !count.hasCount():
			count = &e.last
		case e.auths != count.auths:
			later := &e.last
			if later.end < count.end {
				later, count = count, later
			}
			return &breach{fence.SealedAuthCountUnchanged, later, count, fmt.Sprintf("auths stays %d once the seal was answered", count.auths)}
		}
	}
	return nil
}

// gainedOnceEnded is for a generation that has ended with no seal answered, which only a contract allows.
func (g *generation) gainedOnceEnded(contract fence.Contract) *breach {
	if contract.IsZero() {
		return nil
	}
	for i := range g.digest {
		ended := &g.digest[i]
		auths := ended.auths
		if ended.outcome == accepted && contract.Accept == fence.AcceptCloses {
			auths = 1
		} else if ended.outcome != readSealed {
			continue
		}
		for k := range g.digest {
			if e := &g.digest[k]; (e.outcome == accepted || e.auths > auths) && e.last.start > ended.soonest.end {
				return &breach{fence.SealedAuthCountUnchanged, &e.last, &ended.soonest, "nothing is authorized once the generation has ended"}
			}
		}
	}
	return nil
}

func (g *generation) unsealed(int64) *breach {
	seal := g.digest.seal()
	for i := range g.digest {
		if e := &g.digest[i]; seal != nil && e.op == opRead && e.outcome != readSealed && e.last.start > seal.end {
			return &breach{fence.SealIsTerminal, &e.last, seal, "the record is sealed, as its seal was answered"}
		}
	}
	return nil
}

func (g *generation) severalAuths(int64) *breach {
	for i := range g.digest {
		if e := &g.digest[i]; e.auths > 1 {
			return &breach{fence.AtMostOneAuth, &e.soonest, nil, "auths is at most 1"}
		}
	}
	return nil
}

func (g *generation) authWithoutYes(horizon int64) *breach {
	firstYes := horizon
	for i := range g.digest {
		switch e := &g.digest[i]; {
		case e.answer == yes && e.outcome != rejected:
			firstYes = min(firstYes, e.first.start)
		case e.outcome == accepted:
			return &breach{fence.OnlyMatchingYesAuthorizes, &e.soonest, nil, "only a yes with the hash of the open is accepted"}
		}
	}
	for i := range g.digest {
		if e := &g.digest[i]; e.auths > 0 && e.soonest.end < firstYes && g.starts() == absent {
			return &breach{fence.OnlyMatchingYesAuthorizes, &e.soonest, nil, "auths is 0, as no yes had been accepted"}
		}
	}
	return nil
}

func (g *generation) compensatedAgain(int64) *breach {
	if g.compensated == nil {
		return nil
	}
	return &breach{fence.AtMostOneCompensation, g.compensated, nil, "compensations is at most 1"}
}

func (g *generation) laneSealed(horizon int64) *breach {
	if !g.sealedByLane(horizon) {
		return nil
	}
	return &breach{fence.OnlyPlannerOpensAndSeals, g.laneSeal, nil, "the first seal is the planner's"}
}

func (g *generation) sealedByLane(horizon int64) bool {
	return g.laneSeal != nil && g.laneSeal.end < min(g.sealedSince, horizon) && g.starts() == absent
}
