package audit

import (
	"math"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim/linear"
)

// A call is one line of a history. It holds no pointer, so millions cost the collector nothing.
type call struct {
	class
	// start and end are nanoseconds, or the call's number in a log without times. The skew is added to end.
	start, end int64
	position   position
	id         uint64 // a hash of the label's id and its generation, or 0
	hash       uint32 // a hash of the hash, or 0
	truth      answer
	byLane     bool
	// compensatedAgain says that a read showed more than one compensation.
	compensatedAgain bool
}

// is reports whether two are copies of one call. The position alone cannot tell, as a mapping can make several calls of one line.
func (c *call) is(other *call) bool {
	return c.position == other.position && c.start == other.start && c.op == other.op && c.outcome == other.outcome
}

// forever is the end of a call with an unknown outcome, and never the time before all others.
const (
	forever int64 = math.MaxInt64
	never   int64 = math.MinInt64
)

// A position is a file's index above a line's number.
type position int64

const lineBits = 40

func (p position) file() int   { return int(p >> lineBits) }
func (p position) line() int64 { return int64(p & (1<<lineBits - 1)) }

// A class is all that the specification sees of a call.
type class struct {
	op      op
	answer  answer
	outcome outcome
	// early marks a rejected yes that may have come before its record existed.
	early bool
	auths int32
}

type op uint8

const (
	opOpen op = iota
	opLabel
	opSeal
	opRead
	opRestart
)

type answer uint8

const (
	unanswered answer = iota
	yes
	no
	unsure
	misstamped
	unreadable // only a truth
)

type outcome uint8

const (
	unknown  outcome = iota
	done             // of an open, or of a seal without a count
	declined         // of a seal that the contract does not allow to decline
	counted          // of a seal
	accepted
	duplicate
	rejected
	readAbsent
	readOpen
	readSealed
)

// The words of the log, in the order of the constants.
var (
	opWords     = []string{string(fence.Open), string(fence.Label), string(fence.Seal), string(fence.ReadCall), string(fence.Restart)}
	answerWords = []string{string(fence.Yes), string(fence.No), string(fence.Unknown), string(fence.Misstamped)}
	resultWords = []string{string(fence.Accept), string(fence.Duplicate), string(fence.Reject)}
	statusWords = []string{"absent", "open", "sealed"}
)

func (c class) input() fence.Call {
	in := fence.Call{Kind: fence.Kind(opWords[c.op])}
	if c.op == opLabel {
		in.Answer = fence.Answer(answerWords[c.answer-yes])
	}
	return in
}

func (c class) output() any {
	switch c.outcome {
	case unknown:
		return linear.Unknown{}
	case done:
		return fence.Done
	case declined:
		return fence.Refusal
	case counted:
		return int(c.auths)
	case accepted, duplicate, rejected:
		return fence.Result(resultWords[c.outcome-accepted])
	}
	return fence.Record{Status: fence.Status(c.outcome - readAbsent), Auths: int(c.auths)}
}

// rank puts classes in one order, whatever the order of the lines.
func (c class) rank() uint64 {
	rank := uint64(c.op)<<56 | uint64(c.answer)<<48 | uint64(c.outcome)<<40 | uint64(c.auths)<<1
	if c.early {
		rank++
	}
	return rank
}

// The next four are what the digest relies on in the specification. A test holds them to it.

// changes says that such a call can change the record.
func (c class) changes() bool {
	return c.op == opOpen || c.op == opSeal && c.outcome != declined || c.answer == yes && (c.outcome == accepted || c.outcome == unknown)
}

// fleeting says that such a call is allowed in one state only, which a later call can end.
func (c class) fleeting() bool {
	return c.outcome == accepted || c.outcome == readAbsent || c.outcome == readOpen
}

// harmless says that such a call is allowed in every state, and changes none.
func (c class) harmless() bool {
	return !c.changes() && (c.outcome == unknown || c.outcome == rejected && c.answer != yes)
}

// impossible says that such a call is allowed in no state.
func (c class) impossible() bool {
	return c.auths > 1 || c.auths > 0 && c.outcome == readAbsent || c.outcome == declined ||
		c.answer != yes && (c.outcome == accepted || c.outcome == duplicate)
}

// answersSeal says that the call is a seal which is known to have taken effect.
func (c class) answersSeal() bool {
	return c.op == opSeal && (c.outcome == done || c.outcome == counted)
}

// hasCount says that the call returned an auth count.
func (c class) hasCount() bool { return c.outcome == counted || c.outcome >= readAbsent }
