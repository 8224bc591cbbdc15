package prober

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/model/probe"
)

// SummarizeFiles reads files of rows, several at a time, into one report. "-" is standard input.
func SummarizeFiles(ctx context.Context, paths ...string) (probe.Report, error) {
	if err := input.StdinOnce(paths); err != nil {
		return probe.Report{}, err
	}
	summaries, faults := make([]probe.Summary, len(paths)), make([]error, len(paths))
	turns, done := make(chan struct{}, runtime.GOMAXPROCS(0)), make(chan struct{})
	go func() {
		var readers sync.WaitGroup
		for i := 0; i < len(paths) && ctx.Err() == nil; i++ {
			turns <- struct{}{}
			readers.Go(func() {
				summaries[i], faults[i] = summarizeFile(paths[i])
				<-turns
			})
		}
		readers.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done(): // a read from a pipe may never return
	}
	if ctx.Err() != nil {
		return probe.Report{}, context.Cause(ctx)
	}
	if err := errors.Join(faults...); err != nil {
		return probe.Report{}, err
	}
	return probe.NewReport(summaries...), nil
}

func summarizeFile(path string) (probe.Summary, error) {
	name, stream, err := input.Open(path)
	if err != nil {
		return probe.Summary{}, err
	}
	defer stream.Close()
	return probe.Summarize(name, stream)
}
