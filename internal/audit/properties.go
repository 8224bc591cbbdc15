package audit

import (
	"cmp"
	"fmt"
	"iter"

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
	for _, b := range [...]*breach{
		cmp.Or(g.countChanged(), g.countChangedOnceEnded(contract)),
		cmp.Or(g.unsealed(), g.unsealedOnceEnded(contract)),
		g.severalAuths(),
		g.authWithoutYes(horizon),
		g.compensatedAgain(),
		g.laneSealed(horizon),
	} {
		if b != nil && !contract.Waives(b.property) {
			all = append(all, *b)
		}
	}
	return all
}

func (g *generation) countChanged() *breach {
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

func (g *generation) unsealed() *breach {
	seal := g.digest.seal()
	for i := range g.digest {
		if e := &g.digest[i]; seal != nil && e.op == opRead && e.outcome != readSealed && e.last.start > seal.end {
			return &breach{fence.SealIsTerminal, &e.last, seal, "the record is sealed, as its seal was answered" + expiryAdvice(e)}
		}
	}
	return nil
}

func expiryAdvice(read *entry) string {
	if read.outcome != readAbsent {
		return ""
	}
	return " (if sealed records expire this soon, set design.tombstone-ttl to how long they are kept)"
}

// afterEnd gives each call that shows the generation to have ended, with each that began after it.
// Only a contract lets a generation end with no seal answered.
func (g *generation) afterEnd(contract fence.Contract) iter.Seq2[*call, *call] {
	return func(yield func(end, later *call) bool) {
		if contract.IsZero() {
			return
		}
		for i := range g.digest {
			end := &g.digest[i].soonest
			closed := end.outcome == accepted && contract.Accept == fence.AcceptCloses
			if !closed && end.outcome != readSealed {
				continue
			}
			for k := range g.digest {
				if later := &g.digest[k].last; later.start > end.end && !yield(end, later) {
					return
				}
			}
		}
	}
}

func (g *generation) countChangedOnceEnded(contract fence.Contract) *breach {
	for end, later := range g.afterEnd(contract) {
		auths := end.auths
		if end.outcome == accepted {
			auths = 1
		}
		if later.outcome == accepted || later.auths > auths {
			return &breach{fence.SealedAuthCountUnchanged, later, end, "nothing is authorized once the generation has ended"}
		}
		if later.hasCount() && later.auths < auths {
			return &breach{fence.SealedAuthCountUnchanged, later, end, fmt.Sprintf("auths stays %d once the generation has ended", auths)}
		}
	}
	return nil
}

func (g *generation) unsealedOnceEnded(contract fence.Contract) *breach {
	for end, later := range g.afterEnd(contract) {
		if later.outcome == readOpen || later.outcome == readAbsent {
			return &breach{fence.SealIsTerminal, later, end, "the record is sealed, as the generation has ended"}
		}
	}
	return nil
}

func (g *generation) severalAuths() *breach {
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

func (g *generation) compensatedAgain() *breach {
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
