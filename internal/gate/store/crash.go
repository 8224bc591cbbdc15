package store

import (
	"slices"

	"github.com/fencesim/fencesim/internal/gate/live"
)

// maxRefusals is how many statements a call that is cut off may try before it loses its connection too.
const maxRefusals = 100

// cutOff ends the unfinished calls as a crash does: nothing more of them reaches a store, and all that
// their sessions hold is let go.
//
// The sockets stay open, and each statement gets an error in its place. That is far cheaper than new
// connections, and some clients would send their statements again after a cut.
func (w *world) cutOff() error {
	var busy []*instance
	for _, in := range w.workers {
		calls := w.callsOf(in)
		if len(calls) == 0 {
			continue
		}
		busy = append(busy, in)
		in.reply = nil
		in.tangle = nil
		in.memoryKnown = in.memoryKnown && !w.remembers
		if in.can.Has(live.CanAbandon) {
			in.process.Send(live.Request{Op: live.Abandon})
		} else {
			in.keepsCalls = true
		}
	}
	// A statement that waits goes first, or the end of the one that it waits for would let it run.
	for _, in := range busy {
		for _, l := range slices.Clone(in.links) {
			if len(l.queue) > 0 && l.queue[0].Waits() {
				if err := w.refuseFirst(in, l); err != nil {
					return err
				}
			}
		}
	}
	for _, in := range busy {
		if err := w.unwind(in); err != nil {
			return err
		}
	}
	w.calls = nil
	for _, in := range w.workers {
		for _, l := range in.links {
			l.user = nil
			l.journal = nil
			if l.holds() {
				if err := l.session.Wipe(w.ctx); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// unwind refuses an instance's statements until its calls have come to an end.
func (w *world) unwind(in *instance) error {
	for _, l := range in.links {
		for _, q := range l.queue {
			q.owner = nil
		}
	}
	refusals := 0
	refuse := func(l *link, statement Statement) (Result, error) {
		result, err := w.refuse(l, statement)
		refusals++
		result.Hangup = refusals > maxRefusals
		return result, err
	}
	for {
		if _, err := w.serve(in, refuse); err != nil {
			return err
		}
		if in.can.Has(live.CanAbandon) {
			_, err := w.serveUntilReply(in, refuse)
			return err
		}
		if !slices.ContainsFunc(w.callsOf(in), (*call).running) {
			return nil
		}
		if _, err := w.receive(in, longWait); err != nil {
			return err
		}
	}
}

func (w *world) refuseFirst(in *instance, l *link) error {
	result, err := w.refuse(l, l.queue[0])
	if err != nil {
		return err
	}
	return w.respond(in, l, result)
}

func (w *world) refuse(_ *link, statement Statement) (Result, error) {
	reply, err := statement.Refuse(w.ctx)
	return Result{Reply: reply}, err
}
