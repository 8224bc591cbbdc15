package sim

import "fmt"

// An Observer is a pure machine that hears the facts of type F that nodes note, within the step
// that notes them. It holds the checker's memory, so no restart touches it.
type Observer[S, F comparable] struct {
	Watches []Address
	// Hears picks the facts that matter to it. The default is all.
	Hears   func(F) bool
	Start   S
	Observe func(S, F, *Findings) S
	// AtRest judges what it has heard beside the watched node's state, when nothing but a fault can
	// happen any more. Only an observer that watches one address can have it.
	AtRest func(own S, watched any, findings *Findings)
}

// An observerSpec is an Observer with its types erased.
type observerSpec struct {
	watches []Address
	hears   func(fact any) bool
	start   any
	handle  func(state any, input *Input) reaction
	atRest  func(own, watched any, findings *Findings)
}

// AddObserver adds an observer to the model.
func AddObserver[S, F, M comparable](model *Model[M], observer Observer[S, F]) {
	spec := &observerSpec{watches: observer.Watches, start: observer.Start}
	spec.hears = func(fact any) bool {
		typed, ok := fact.(F)
		return ok && (observer.Hears == nil || observer.Hears(typed))
	}
	if observer.Observe != nil {
		spec.handle = func(state any, input *Input) (r reaction) {
			r.next = observer.Observe(as[S](state), input.Value.(F), &r.findings)
			return r
		}
	}
	if observer.AtRest != nil {
		spec.atRest = func(own, watched any, findings *Findings) { observer.AtRest(as[S](own), watched, findings) }
	}
	model.observers = append(model.observers, spec)
}

// A watcher is an observer as one of the parts that it watches knows it.
type watcher struct {
	hears   func(fact any) bool
	atRest  func(own, watched any, findings *Findings)
	machine *machine
	part    *Part // nil if the watched part hosts it
}

// addObserver folds an observer of one part into that part, and makes any other a part of its own.
func (t *Table) addObserver(spec *observerSpec, number int) {
	who := fmt.Sprintf("observer %d", number+1)
	if spec.handle == nil {
		slip("%s has no Observe", who)
	}
	watched := t.partsOf(who, spec.watches)
	machine := t.machine(who, []any{spec.start}, spec.handle)
	observer := watcher{hears: spec.hears, atRest: spec.atRest, machine: machine}
	if len(watched) == 1 {
		watched[0].hosted = append(watched[0].hosted, observer)
		return
	}
	if spec.atRest != nil {
		slip("%s has AtRest, so it must watch one address; an Invariant can judge several", who)
	}
	observer.part = t.addPart(&nodeSpec{}, machine)
	for _, part := range watched {
		part.distant = append(part.distant, observer)
	}
}
