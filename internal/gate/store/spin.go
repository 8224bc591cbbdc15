package store

import (
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/gate/live"
)

// A call that spins on a lock in the store, as with SET NX and a sleep, learns one more refusal in each
// round, and so would never come to the same state twice. Once it has gone through the same round a few
// times, it is therefore run on alone. If it gives up or goes on without the lock, the search sees
// that. If it only repeats itself, it is taken to be blocked, and the further rounds are forgotten.
const (
	// spinsAfter is how many equal rounds are searched step by step.
	spinsAfter = 2
	// endlessAfter is how many further rounds show that a call will never stop by itself.
	endlessAfter = 200
)

// gives stands between a statement and its result in what a call has learned.
const gives = " ⇒ "

// asked is how a line that a call has learned from a statement starts.
func asked(statement Statement) string {
	return strings.ReplaceAll(statement.String(), "\n", " ") + gives
}

// round returns the lines that a call has just learned in vain, and how often it has, or nil if there are none.
func (w *world) round(c *call) (lines []string, times int) {
	for size := 1; size*spinsAfter <= len(c.masked); size++ {
		round := c.masked[len(c.masked)-size:]
		repeats := slices.Equal(c.masked[len(c.masked)-size*spinsAfter:], slices.Repeat(round, spinsAfter))
		if repeats && slices.ContainsFunc(round, func(line string) bool { return strings.Contains(line, gives) }) {
			return round, spinsAfter
		}
	}
	return w.vainRound(c), 1
}

// advanceOrSpin takes a step, and then runs the call on for as long as it repeats itself to no effect.
func (t *turn) advanceOrSpin() (live.Response, error) {
	round, times := t.round(t.call)
	if round == nil || t.in == nil || t.choice > 0 || t.outage.how != "" {
		return t.advance()
	}
	if t.queuesInVain() {
		return blocked, nil
	}
	in, start, data, journals := t.in, len(t.masked), t.data, t.journalLength()
	tangle := in.tangle
	loop := t.request.String() + digest(round...)
	rounds := endlessAfter
	switch {
	case t.endless[loop] && t.heardAt != t.clock.jumped: // The statement that it has sent may hold the time from before.
		rounds = 2
	case t.endless[loop]:
		rounds = 1
	}

	response, err := t.advance()
	firstDid := t.did
	for {
		if err == nil {
			err = t.readData()
		}
		done := len(t.masked) - start
		repeated := done > 0 && slices.Equal(t.masked[start:], slices.Repeat(round, done/len(round)+1)[:done])
		midway := done%len(round) != 0 || t.isCommitting()
		// A round may lock a row and let go of it again. It must not let go of what it began with.
		unchanged := slices.Equal(data.facts, t.data.facts) &&
			(journals == t.journalLength() || journals < t.journalLength() && midway)
		if err != nil || !response.Paused || response.Choices > 0 || !repeated || !unchanged {
			return response, err
		}
		// The same results may end a loop after all, once the call's clock says that a lock is stale.
		if !t.paused && !t.isAboutTo(round[done%len(round)]) {
			return response, nil
		}
		if done >= len(round) && t.repeated == "" {
			t.repeated = nameRound(round)
		}
		if done >= rounds*len(round) && !midway {
			break
		}
		// Having acted, a turn stops before the next statement, which may be the first after the loop.
		t.acted = t.paused
		t.ranCode = false
		t.holdsTime = false
		t.spins = true
		t.renewPatience() // A process on the real clock sleeps between its tries.
		response, err = t.advance()
		t.did = append(slices.Clip(firstDid), "tries again and again")
	}

	t.endless[loop] = true
	t.forget(start, len(t.seen), start-times*len(round)+1)
	t.did = append(slices.Clip(firstDid), "keeps trying")
	in.tangle = tangle
	return blocked, nil
}

// isCommitting says that the call's statement has given its line, and has a further step.
func (t *turn) isCommitting() bool {
	return t.in != nil && slices.ContainsFunc(t.ready(t.call), func(l *link) bool { return l.queue[0].begun && l.queue[0].result == nil })
}

// isAboutTo says whether the statement that the call has sent is that of a line.
func (t *turn) isAboutTo(line string) bool {
	links := t.ready(t.call)
	if len(links) != 1 {
		return false
	}
	head := links[0].queue[0]
	private, _ := t.isPrivate(head) // An error comes again when the statement is run.
	return private || head.begun || head.result != nil || strings.HasPrefix(line, t.timeless(asked(head)))
}

func (w *world) journalLength() (length int) {
	for _, in := range w.workers {
		for _, l := range in.links {
			length += len(l.journal)
		}
	}
	return length
}
