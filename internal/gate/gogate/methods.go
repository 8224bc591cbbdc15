package gogate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// invoke runs the method that a request names. Ended says what its error means.
func invoke(ctx context.Context, g gate.Gate, r live.Request, ended func(live.Response, error) live.Response) (response live.Response) {
	defer recoverInto(&response)
	id := gate.ID{Attempt: r.Attempt, Generation: r.Generation}
	switch r.Op {
	case live.Open:
		return ended(response, g.Open(ctx, id, r.Hash))
	case live.Label:
		result, err := g.Label(ctx, id, r.Hash, r.Label)
		return ended(live.Response{Result: string(result)}, err)
	case live.Seal:
		auths, err := g.Seal(ctx, id)
		if errors.Is(err, gate.ErrDeclined) {
			return live.Response{Declined: true}
		}
		return ended(live.Response{Auths: live.Count{N: auths, Given: true}}, err)
	case live.Act:
		return ended(response, g.(gate.Actor).Actions()[r.Name](ctx, id))
	}
	return ended(response, g.(gate.Worker).Background(ctx))
}

func read(ctx context.Context, g gate.Gate, r live.Request) (live.Response, error) {
	record, err := g.Read(ctx, gate.ID{Attempt: r.Attempt, Generation: r.Generation})
	if err != nil {
		return live.Response{Error: "it returned an error: " + err.Error()}, nil
	}
	response := live.Response{
		Status: string(record.Status), Auths: live.Count{N: record.Auths, Given: true},
		Compensations: live.Count{N: record.Compensations, Given: record.Compensations != 0},
	}
	if record.Status == "" {
		response.Status = string(gate.Absent)
	}
	if record.Outcome != nil {
		outcome, err := json.Marshal(record.Outcome)
		if err != nil {
			return response, fmt.Errorf("the record's Outcome is not JSON: %w", err)
		}
		if string(outcome) != "null" {
			response.Outcome = string(outcome)
		}
	}
	return response, nil
}

// hold runs the gate's Invariant or its AtRest. Either may also fail by a panic.
func hold(ctx context.Context, g gate.Gate, op live.Op) (response live.Response) {
	defer func() { response = live.Response{Broken: response.Error} }()
	defer recoverInto(&response)
	var err error
	if op == live.Invariant {
		err = g.(gate.Keeper).Invariant(ctx)
	} else {
		err = g.(gate.Finisher).AtRest(ctx)
	}
	if err != nil {
		response.Error = "it returned an error: " + err.Error()
	}
	return response
}

// ended adds to a response what a method's error means.
func ended(response live.Response, err error) live.Response {
	if err == nil {
		return response
	}
	var sql interface{ SQLState() string }
	const serializationFailure, deadlock = "40001", "40P01"
	conflict := errors.As(err, &sql) && (sql.SQLState() == serializationFailure || sql.SQLState() == deadlock)
	if conflict || errors.Is(err, gate.ErrFailed) || errors.Is(err, context.DeadlineExceeded) {
		return live.Response{Failed: true, Did: "fails, and is sent again: " + err.Error()}
	}
	return live.Response{Error: "it returned an error: " + err.Error()}
}

func recoverInto(response *live.Response) {
	if cause := recover(); cause != nil && cause != (unwound{}) {
		*response = live.Response{Error: fmt.Sprintf("it panicked at %s: %v", userPlace(), cause)}
	}
}
