// Package prober runs a validate-and-retry loop and records one row for each attempt. Its steps
// are the caller's own functions or commands, so it needs no model client and no credentials.
package prober

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fencesim/fencesim/model/probe"
)

// What a Loop uses in place of a zero.
const (
	DefaultRuns        = 40
	DefaultMaxAttempts = 3
	DefaultTimeout     = 2 * time.Minute
)

const maxWorkers = 256

// A Call tells a step which attempt it is part of.
type Call struct {
	Model    string
	Run      int    // which request, from 1
	Attempt  int    // from 1
	Feedback string // why the attempt before did not succeed
	Request  []byte // what the loop's Request step made, if it has one
}

// A Generator makes a request or an output. Its error, panic or timeout is a failed attempt.
type Generator func(ctx context.Context, call Call) ([]byte, error)

// A Validator accepts an output by returning nil.
type Validator func(ctx context.Context, call Call, output []byte) error

// A Loop asks for an output until one is valid. Model, Generate and Validate are required.
type Loop struct {
	Model string
	// Request makes what Generate is to send. With it, the rows show whether a retry changed the task.
	Request  Generator
	Generate Generator
	Validate Validator

	Runs        int
	MaxAttempts int
	Timeout     time.Duration // for each step
	Workers     int           // requests at a time; the default is 1
	// Progress is called after each row is written, by one goroutine at a time.
	Progress func(probe.Progress)
}

// Run writes each attempt's row in one Write, as soon as the attempt ends. If ctx ends first,
// the attempts under way get no row, and Run returns the cause.
func (l Loop) Run(ctx context.Context, rows io.Writer) error {
	l.Runs = cmp.Or(l.Runs, DefaultRuns)
	l.MaxAttempts = cmp.Or(l.MaxAttempts, DefaultMaxAttempts)
	l.Timeout = cmp.Or(l.Timeout, DefaultTimeout)
	l.Workers = cmp.Or(l.Workers, 1)
	if err := l.check(); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	// The random part lets the files of two runs be joined.
	r := &run{Loop: l, id: strings.ToLower(rand.Text()[:10]), rows: json.NewEncoder(rows), progress: probe.Progress{Runs: l.Runs}}
	r.rows.SetEscapeHTML(false)
	var started atomic.Int64
	var workers sync.WaitGroup
	for range l.Workers {
		workers.Go(func() {
			for n := int(started.Add(1)); n <= l.Runs && ctx.Err() == nil; n = int(started.Add(1)) {
				if err := r.request(ctx, n); err != nil {
					stop(err)
				}
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}

func (l Loop) check() error {
	switch {
	case strings.TrimSpace(l.Model) == "":
		return errors.New("the model id is empty; a result without one cannot be repeated")
	case l.Generate == nil || l.Validate == nil:
		return errors.New("a loop needs both Generate and Validate")
	case l.Runs < 0 || l.MaxAttempts < 0 || l.Timeout < 0:
		return errors.New("the runs, the attempts and the timeout cannot be negative")
	case l.Runs > probe.MaxRows/l.MaxAttempts:
		return fmt.Errorf("%d runs of %d attempts could pass the limit of %d rows", l.Runs, l.MaxAttempts, probe.MaxRows)
	case l.Workers < 0 || l.Workers > maxWorkers:
		return fmt.Errorf("the workers must be from 1 to %d", maxWorkers)
	}
	return nil
}

type run struct {
	Loop
	id string

	writing  sync.Mutex
	rows     *json.Encoder
	progress probe.Progress
}

func (r *run) request(ctx context.Context, number int) error {
	call := Call{Model: r.Model, Run: number}
	for call.Attempt = 1; call.Attempt <= r.MaxAttempts; call.Attempt++ {
		row := probe.Row{RequestID: fmt.Sprintf("%s-%d", r.id, number), AttemptIndex: call.Attempt, Model: r.Model}
		start := time.Now()
		failure := r.attempt(ctx, call, &row)
		row.ElapsedMS = time.Since(start).Milliseconds()
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(failure, errCannotRun):
			return failure
		case failure == nil:
			row.Outcome = probe.OK
			return r.record(row, "")
		case call.Attempt < r.MaxAttempts:
			row.Outcome = probe.Retry
		default:
			row.Outcome = probe.GiveUp
		}
		call.Feedback = failure.Error()
		if err := r.record(row, call.Feedback); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) record(row probe.Row, failure string) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	if err := r.rows.Encode(row); err != nil {
		return fmt.Errorf("cannot write a row: %w", err)
	}
	r.progress.Count(row, failure)
	if r.Progress != nil {
		r.Progress(r.progress)
	}
	return nil
}
