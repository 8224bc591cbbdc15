// Package gate is what a fence gate in Go implements, so that package fencetest can check it.
// It imports only the standard library, and is meant to ship with the gate.
package gate

import (
	"context"
	"errors"
)

// A Gate is the code at the door of a log. It may also be a Restarter, a Worker, a Dumper, a Keeper,
// a Finisher or an Actor.
type Gate interface {
	// Open starts a generation. The hash is that of the error being judged.
	Open(ctx context.Context, id ID, hash string) error
	// Label brings "yes", "no" or "unknown". Only a yes with the open's hash may authorize.
	Label(ctx context.Context, id ID, hash, label string) (Result, error)
	// Seal closes a generation for good, and returns its number of auths.
	Seal(ctx context.Context, id ID) (auths int, err error)
	// Read returns a record and changes nothing.
	Read(ctx context.Context, id ID) (Record, error)
}

// A Restarter can play a crash: Restart forgets all that the gate keeps in memory only.
type Restarter interface {
	Restart(ctx context.Context) error
}

// A Worker has a flush or clean-up job, which Background runs once.
type Worker interface {
	Background(ctx context.Context) error
}

// A Dumper gives all that it knows as plain data, in place of its own fields.
type Dumper interface {
	Dump() any
}

// A Keeper states what is always true. Invariant is run after every step and, like Read, changes nothing.
type Keeper interface {
	Invariant(ctx context.Context) error
}

// A Finisher states what is true in the end. AtRest is run once nothing more can happen.
type Finisher interface {
	AtRest(ctx context.Context) error
}

// An Actor takes more requests than a fence has, such as the renewal of a lease. Actions gives them by name.
type Actor interface {
	Actions() map[string]Action
}

// An Action may arrive at any time after its generation's open, and may be duplicated.
type Action func(ctx context.Context, id ID) error

// An ID names one generation of one attempt.
type ID struct {
	Attempt    string
	Generation int
}

// A Record is what a gate holds for a generation. The zero value is absent.
type Record struct {
	Status Status
	Auths  int
	// Compensations counts how often the seal's side effect ran. It is optional.
	Compensations int
	// Outcome is any JSON value that must not change once the seal is answered. It is optional.
	Outcome any
}

// Status is the stage of a record.
type Status string

// The statuses. The empty one means Absent too.
const (
	Absent Status = "absent"
	Open   Status = "open"
	Sealed Status = "sealed"
)

// A Result is the answer to a label.
type Result string

// The results.
const (
	Accept    Result = "accept"
	Duplicate Result = "duplicate"
	Reject    Result = "reject"
)

// ErrDeclined is how a Seal says that it has changed nothing. That needs contract.seal=may-decline.
var ErrDeclined = errors.New("the seal was declined")

// ErrFailed gives a call up because another got in its way. Its message is then sent again.
// An error whose SQLState method reports a serialization failure or a deadlock means the same.
var ErrFailed = errors.New("the call was given up")
