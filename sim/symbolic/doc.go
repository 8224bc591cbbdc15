// Package symbolic searches a table with decision diagrams, which hold billions of states in a few
// megabytes when the parts of a model are loosely coupled.
//
// A state is a path through levels. Each level holds the state of a part, the messages on a link from one
// part to another, or both. The fault budgets are no levels: there is one set for each way to spend them.
// So no step has to reach up to a shared counter. The sets are filled in the order of their number of faults,
// which gives the fewest faults for a violation at no extra cost.
//
// A link has one level for all its messages. A level for each message would double the nodes, and a rare
// message that turns up late would need a new one.
//
// Steps are learned inside the saturation. A node is closed only once all its pairs of state and input are
// learned, so nothing that is cached goes stale. Saturation does not know distances, so counterexamples come
// from a separate breadth-first search on the same diagrams, for the properties that are known to break.
//
// The order of the levels decides the cost, since a diagram is small when the levels above any point tell
// little about those below it. order.go derives a few orders from the links, and contest.go picks among them
// by work that is counted and never timed. Links are only found by searching: a new one shares a part's level
// for a while, and then the search starts again with a better order.
package symbolic
