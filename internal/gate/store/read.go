package store

import (
	"encoding/json"
	"slices"

	"github.com/fencesim/fencesim/internal/gate/live"
)

const writtenAround = "the data changed though no statement came through the proxy, so the gate's races cannot be seen; connect only to the address that it is given"

// checkData finds writes that did not come through the proxy.
func (w *world) checkData() error {
	before := w.data
	w.stale = true
	err := w.readData()
	if err == nil && !slices.Equal(before.facts, w.data.facts) {
		w.miss(writtenAround)
	}
	return err
}

// read asks for a record. An instance with nothing in its memory gives it, as the store has it.
func (w *world) read(request live.Request) (live.Response, error) {
	if in := w.workers[0]; w.remembers && w.size == 1 && !w.occupied(in) && !in.sharesConnections() {
		return w.readAt(in, request)
	}
	stored, err := w.readAt(w.reader, request)
	for _, in := range w.workers {
		if err != nil || stored.Error != "" || !w.remembers || len(w.callsOf(in)) > 0 {
			continue
		}
		var own live.Response
		own, err = w.readAt(in, request)
		if err == nil && own != stored {
			w.miss("a record lives partly in the memory of one instance, so the instances disagree on it; keep all of it in the store, or set bounds.instances=1 for a gate with a pool")
		}
	}
	return stored, err
}

// sharesConnections says that a read might queue behind a statement that is held, since the clients of
// Redis on an event loop send everything on one connection.
func (in *instance) sharesConnections() bool {
	return in.can.Has(live.CanSettle) && slices.ContainsFunc(in.links, func(l *link) bool { return l.kind == "redis" })
}

func (w *world) readAt(in *instance, request live.Request) (live.Response, error) {
	response, err := w.ask(in, request)
	if masked := w.names.Mask(response.Outcome); masked != response.Outcome {
		w.miss("a record's outcome holds an id or a time, and a change of those cannot be seen; leave them out of it: " + masked)
		text, _ := json.Marshal(masked) // A string cannot fail.
		response.Outcome = string(text)
	}
	return response, err
}

// hold asks for an invariant or an at_rest. Where instances keep something in memory, it must be true on each.
func (w *world) hold(request live.Request) (live.Response, error) {
	asked := []*instance{w.reader}
	busy := func(in *instance) bool { return w.occupied(in) || in.sharesConnections() && len(w.callsOf(in)) > 0 }
	if free := slices.DeleteFunc(slices.Clone(w.workers), busy); w.remembers && len(free) > 0 {
		asked = free
	}
	for _, in := range asked {
		response, err := w.ask(in, request)
		if err != nil || response.Broken != "" || response.Error != "" {
			response.Broken = w.names.Mask(response.Broken)
			return response, err
		}
	}
	return live.Response{}, nil
}
