package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/needs"
)

// BenchmarkProbeSummarize runs the command and plain Python on the same million rows, as whole
// processes. It fails if the command is not 5 times faster and smaller, or if their numbers differ.
func BenchmarkProbeSummarize(b *testing.B) {
	python := needs.Program(b, "python3")
	path := writeProbeRows(b, 1_000_000)
	var ours, theirs probeCost
	for b.Loop() {
		var report struct{ Files []map[string]any }
		var want map[string]any
		ours.add(b, &report, "fencesim", "probe", "summarize", "--format", "json", path)
		theirs.add(b, &want, python, "../../model/probe/testdata/plain.py", path)
		got := report.Files[0]
		maps.DeleteFunc(got, func(name string, _ any) bool { return want[name] == nil })
		if len(want) != 5 || !maps.Equal(got, want) {
			b.Fatalf("got %v, and Python %v", got, want)
		}
	}
	speedup := float64(theirs.time) / float64(ours.time)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.time.Seconds()/float64(b.N), "s")
	b.ReportMetric(theirs.time.Seconds()/float64(b.N), "python-s")
	b.ReportMetric(ours.peakMiB, "MiB")
	b.ReportMetric(theirs.peakMiB, "python-MiB")
	b.ReportMetric(speedup, "times-faster")
	if speedup < 5 || ours.peakMiB >= theirs.peakMiB {
		b.Errorf("%.1f times faster in %.0f MiB against %.0f; the target is 5 times, in less", speedup, ours.peakMiB, theirs.peakMiB)
	}
}

type probeCost struct {
	time    time.Duration
	peakMiB float64
}

func (c *probeCost) add(b *testing.B, result any, program string, args ...string) {
	cmd, start := exec.Command(program, args...), time.Now()
	output, err := cmd.Output()
	c.time += time.Since(start)
	if err == nil {
		err = json.Unmarshal(output, result)
	}
	if err != nil {
		b.Fatal(program, err)
	}
	c.peakMiB = max(c.peakMiB, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
}

func writeProbeRows(b *testing.B, rows int) (path string) {
	path = filepath.Join(b.TempDir(), "rows.jsonl")
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	w, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1))
	shapes := []string{`"answer", "confidence", "reason"`, `"answer", "reason"`, `"_error"`, `"text"`}
	for rows > 0 {
		id, outcome := random.Uint64()>>16, "retry"
		for index := 1; outcome == "retry"; index, rows = index+1, rows-1 {
			keys := shapes[random.IntN(len(shapes))]
			if random.IntN(10) < 7 {
				outcome, keys = "ok", shapes[0]
			} else if index == 3 || rows == 1 {
				outcome = "give_up"
			}
			fmt.Fprintf(w, `{"request_id": "%012x", "attempt_index": %d, "model": "model-a", "outcome": %q, "elapsed_ms": %d, "payload_keys": [%s]}`+"\n",
				id, index, outcome, random.IntN(3000), keys)
		}
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	return path
}
