// Package sim describes a distributed protocol as pure state machines, for the engines in its
// subpackages to search.
//
// A Model has nodes that exchange messages over a network, budgets of faults, observers that watch
// the steps, invariants that look at several nodes, and properties. Model.Table compiles it: what a
// handler makes of a state and an input is then remembered, and the engines see only small integers.
//
// To search a model without package harness, give its table to symbolic.Search or to explicit.Engine.Search.
// [State.Play] turns a path of the result into events. The explicit engine suits up to some millions of
// states, and it alone counts histories.
//
// # Faults
//
// Each key of Model.Faults is a budget for one history. One unit of it allows this:
//
//	Duplicates       A message is delivered and stays in flight.
//	Drops            A message that Model.Droppable picks vanishes.
//	Restarts("a")    The node goes down and comes back in one step.
//	Crashes("a")     The node goes down ("crash a"), and later comes back ("recover a").
//	Partitions("a")  A side is cut off ("cut off a"), and later joined again ("reconnect a").
//	any other name   A node takes an own step with that Fault.
//
// The system is at rest when nothing but a fault can happen any more. A crash or a cut always ends before
// that. Meanwhile a message to the crashed node, or across the cut, waits or, if it is droppable, is lost
// ("lose MESSAGE"), which spends no budget. A message that a node is never Ready for leaves the system at
// rest, so an AtRest function sees a deadlock.
//
// # Time
//
// Without Model.Time, any step may come at any moment. With it, a lease that lapses after 30 seconds is
//
//	OwnStep[input]{Input: lapse, After: 30 * time.Second}
//
// Time.MaxDelay holds also while a message's receiver is down or cut off. A step's timer runs while any
// step with that timer is on offer, through a restart but not a crash, and starts again when one is taken.
// All nodes share one clock, so model drift by an After below the Within. The cost of a search follows the
// number of timers that matter and not their lengths, unless a short one runs out again and again while a
// long one runs. Once a step waits, histories are not counted.
//
// A fault can have no Within, a step of several parts no limit, and a Persistent network no MaxDelay. A part
// that is not Ready for a message with a deadline must offer a step with no After, or time could stand
// still unnoticed.
//
// # Speed
//
//   - A handler's result is remembered for each state and input, so write it for the reader.
//   - Split a node into parts wherever its state falls into independent pieces, by giving each its own
//     Address.Part. The symbolic engine's cost follows the number of states of each part, not of the whole.
//     That is how the two-phase example checks 50 managers at once.
//   - Reset a field once it no longer matters. Each leftover value multiplies the states.
//   - Prefer one invariant for each pair of nodes to one over many.
//
// # Slips
//
// Both engines return a [ModelError] that names a slip in the model:
//
//   - Before the search: a budget or an observer names no node, two nodes share an address, or an AtRest
//     property has no function to judge it.
//   - When a handler does it: a message is routed to no node, a property or a Fault is not declared, or two
//     inputs share a name.
//   - After the search: no step could spend some budget that is not in Model.Optional, or a handler gives
//     another result when it is run again.
//
// If no history comes to rest, as on a Persistent network, they return an error too.
package sim
