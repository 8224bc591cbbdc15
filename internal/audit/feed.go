package audit

import (
	"errors"
	"io"
	"slices"

	"github.com/fencesim/fencesim/reports"
)

// kindsNamed is how many kinds of skipped line are told apart.
const kindsNamed = 5

// A record is what one line said: a call, a restart, or nothing that an audit knows.
type record struct {
	call
	name name
	key  uint64 // a hash of the name
	// skipped is the kind of a line that was passed over, and cutOff what was wrong with a last one.
	skipped            string
	cutOff             error
	timed, compensates bool
}

// A batch is the lines of one read from a source, so a live stream's are never held back.
type batch struct {
	records []record
	names   []byte
}

// errEnough ends a feed early, and is no fault.
var errEnough = errors.New("enough")

// feed hands each call to take, in order, while another goroutine parses the lines that follow.
func (a *auditor) feed(sources []Source, take func(*record) error) error {
	const batches = 4
	full, spare, done := make(chan batch, batches), make(chan batch, batches+1), make(chan struct{})
	defer close(done)
	for range batches {
		spare <- batch{}
	}
	r := &reader{Options: a.Options, files: a.summary.Files, clock: clock{unit: max(0, slices.Index(TimeUnits, a.TimeUnit))}}
	flush := func() error {
		select {
		case next := <-spare:
			full <- r.batch
			r.batch = batch{next.records[:0], next.names[:0]}
			return nil
		case <-done:
			return errEnough
		}
	}
	var readErr error
	go func() {
		defer close(full)
		for i := 0; i < len(sources) && readErr == nil; i++ {
			readErr = r.read(i, flushing{sources[i], flush})
		}
		_ = flush()
	}()

	for b := range full {
		for i := range b.records {
			if !a.count(&b.records[i]) {
				continue
			}
			if err := take(&b.records[i]); err != nil {
				return err
			}
		}
		spare <- b
	}
	return readErr
}

// flushing calls flush before each read, as that may wait.
type flushing struct {
	io.Reader
	flush func() error
}

func (f flushing) Read(buffer []byte) (int, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.Reader.Read(buffer)
}

// count accounts for a line, and reports whether it is a call.
func (a *auditor) count(r *record) bool {
	counts := &a.summary.Lines
	switch {
	case r.skipped != "":
		counts.Skipped++
		if i := slices.IndexFunc(counts.Skips, func(s reports.Skip) bool { return s.Kind == r.skipped }); i >= 0 {
			counts.Skips[i].Lines++
		} else if len(counts.Skips) < kindsNamed {
			counts.Skips = append(counts.Skips, reports.Skip{Kind: r.skipped, Lines: 1, First: a.place(r.position)})
		}
		if r.cutOff != nil {
			a.doubt("%v, and may have been a call", r.cutOff)
		}
		return false
	case r.op == opRestart:
		counts.Restarts++
		if a.board.sawAnyRestart = true; r.byLane {
			a.board.laneRestarts++
		}
		return false
	}
	if counts.Calls++; r.outcome == unknown {
		counts.Unknown++
	}
	a.summary.Timed, a.board.sawCompensations = r.timed, a.board.sawCompensations || r.compensates
	return true
}
