package audit

import (
	"fmt"
	"time"

	"github.com/fencesim/fencesim/internal/spans"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
)

// This file is for a system that forgets its sealed records after Options.TombstoneTTL.
//
// A record that vanishes in due time breaks nothing by that. But an open or a seal that comes after it
// writes the record anew, and answers just as it would have if the record were still there.

// expirySlack is how much too soon a record may vanish, since stores keep its deadline in whole milliseconds.
const expirySlack = time.Millisecond

// noteEnd starts the tombstone's time at the earliest call that may have sealed the record.
func (a *auditor) noteEnd(g *generation, c *call) {
	closes := a.Contract.Accept == fence.AcceptCloses && c.op == opLabel
	if a.TombstoneTTL > 0 && c.changes() && (c.op == opSeal || closes) {
		g.endedSince = min(g.endedSince, c.start)
	}
}

// mayFindExpired says that the call is a read which can be judged only once it is ripe, when every
// seal before it is known.
func (a *auditor) mayFindExpired(c *call) bool {
	return a.TombstoneTTL > 0 && c.outcome == readAbsent && c.auths == 0 && !c.compensatedAgain
}

// judgeExpiry takes a ripe call.
func (a *auditor) judgeExpiry(g *generation, c *call) {
	mayBeExpired := g.endedSince != forever && c.ripeAt()-g.endedSince >= int64(a.TombstoneTTL-expirySlack)
	writes := c.changes() && c.op != opLabel && c.start > g.endedSince
	switch {
	case a.mayFindExpired(c) && !mayBeExpired:
		g.arrive(*c)
	case writes && mayBeExpired && !a.sawLateWrite:
		a.sawLateWrite = true
		place := a.place(c.position)
		a.miss(verdict.Gap(fmt.Sprintf("%s:%d: this %s came when the tombstone may have expired, and a log cannot show "+
			"whether it wrote the record anew; keep tombstones for longer than %s", place.File, place.Line, opWords[c.op], spans.Text(a.TombstoneTTL))))
	}
}
