package audit

import (
	"errors"
	"io"
	"slices"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
)

// kindsNamed is how many kinds of skipped line, and of suspicion, are told apart.
const kindsNamed = 5

// A record is what one line said: a call, a restart, or nothing that an audit knows.
type record struct {
	call
	name               name
	key                uint64 // a hash of the name
	timed, compensates bool
	// skipped is the kind of a line that was passed over. With noLine, the record only carries a gap.
	skipped string
	noLine  bool
	// unread says that calls may be missing here, and gap why the history cannot pass.
	unread bool
	gap    verdict.Gap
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
	full := make(chan batch, batches)
	spare := make(chan batch, batches+1)
	done := make(chan struct{})
	defer close(done)
	for range batches {
		spare <- batch{}
	}
	r := &reader{Options: a.Options, files: a.summary.Files, ignored: newIgnoreList(a.Ignore)}
	r.clock.unit = max(0, slices.Index(TimeUnits, a.TimeUnit))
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
	if r.gap != "" {
		a.miss(r.gap)
	}
	a.incomplete = a.incomplete || r.unread
	counts := &a.summary.Lines
	switch {
	case r.noLine:
		return false
	case r.skipped != "":
		a.countSkipped(r)
		return false
	case r.op == opRestart:
		counts.Restarts++
		a.board.sawAnyRestart = true
		if r.byLane {
			a.board.laneRestarts++
		}
		return false
	}
	counts.Calls++
	if r.outcome == unknown {
		counts.Unknown++
	}
	a.summary.Timed = r.timed
	a.board.sawCompensations = a.board.sawCompensations || r.compensates
	return true
}

func (a *auditor) countSkipped(r *record) {
	counts := &a.summary.Lines
	counts.Skipped++
	i := slices.IndexFunc(counts.Skips, func(s reports.Skip) bool { return s.Kind == r.skipped })
	if i >= 0 {
		counts.Skips[i].Lines++
	} else if len(counts.Skips) < kindsNamed {
		counts.Skips = append(counts.Skips, reports.Skip{Kind: r.skipped, Lines: 1, First: a.place(r.position)})
	}
}
