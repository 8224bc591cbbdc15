package sim

// An Address names a node, or one part of a node. Parts keep separate state and restart together.
// Small parts make every engine faster.
type Address struct{ Node, Part string }

func (a Address) String() string {
	if a.Part == "" {
		return a.Node
	}
	return a.Node + "/" + a.Part
}

// A Model is a protocol whose messages and own steps are values of type M.
type Model[M comparable] struct {
	Properties []Property
	// Ratio, if set, is counted together with the histories.
	Ratio Ratio
	// Faults is how often each fault may happen in one history. Its keys are Duplicates, Drops,
	// Restarts(node), Crashes(nodes...), Partitions(sides...) and every name in an OwnStep.Fault.
	// A budget of 0 turns its fault off.
	Faults map[string]int
	// Optional lists the budgets of own steps that the nodes may never offer. Any other budget that
	// no step can spend is taken for a typing slip.
	Optional []string

	// Route gives a message's sender and receiver.
	Route func(M) (from, to Address)
	// Name words a message or an own step, each in its own way. The default is fmt.Sprint.
	Name func(M) string
	// Droppable picks the messages that the network may lose. The default is all.
	Droppable func(M) bool
	// Ordered picks the messages that keep their order on the way from one address to another: only
	// the oldest of them can be delivered, duplicated or lost. The default is none.
	Ordered func(M) bool
	// Persistent makes the network a set in which a sent message stays deliverable for ever.
	Persistent bool
	// Time, if set, gives messages a longest delay, and lets own steps have an After and a Within.
	Time *Time[M]
	// AssumePure spares the handlers from being run again to see whether they are pure. It is for
	// models whose handlers are checked in another way.
	AssumePure bool

	nodes      []*nodeSpec
	observers  []*observerSpec
	invariants []*invariantSpec
}
