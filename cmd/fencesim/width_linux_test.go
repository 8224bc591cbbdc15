package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/examples/gates/memory"
	"github.com/fencesim/fencesim/harness/fencetest"
	"github.com/fencesim/fencesim/harness/prober"
	"github.com/fencesim/fencesim/internal/console"
)

// A door is one way in to the product. For a size, prepare returns the work to time.
type door struct {
	name    string
	sizes   [3]int
	prepare func(b *testing.B, n int) (work func())
}

// BenchmarkWidth times every command, and the Go entry points that take a testing.TB or none, at three sizes.
func BenchmarkWidth(b *testing.B) {
	const gate = "--gate 'python3 examples/gates/python/sound.py'"
	const manySteps = `python3 -c 'print("{\"format\":1,\"scenario\":{\"faults\":{\"duplicates\":1000000}},\"steps\":[" + ",".join(["\"duplicate open(g1)\", \"deliver opened(g1)\""] * (%[1]d // 2)) + "]}")' > $T/trace.json`
	const retryTrace = `python3 -c 'print("{\"idempotency_key\":\"k\",\"max_attempts\":%[1]d,\"responses\":[" + "{\"status\":503}," * (%[1]d - 1) + "{\"status\":200}]}")' > $T/retry.json`
	const har = `python3 -c 'import json; print(json.dumps({"log": {"entries": [{"startedDateTime": "2027-01-02T00:00:00Z", "request": {"method": "POST", "url": "http://partner.test/" + ("pay" if i < 3 else "asset"), "headers": [{"name": "Idempotency-Key", "value": "k"}] * (i < 3)}, "response": {"status": 503 if i < 2 else 200, "content": {"text": "x" * 500}}} for i in range(%[1]d)]}}))' > $T/in.har`
	for _, d := range []door{
		{"check/attempts", [3]int{1, 3, 30}, shell("", "fencesim check sound --set bounds.attempts=%d --set bounds.generations=1 --set faults.drops=1 --set faults.restarts.server=2")},
		{"check/generations", [3]int{1, 4, 10}, shell("", "fencesim check sound --set bounds.generations=%d --set faults.drops=1 --set faults.restarts.server=2")},
		{"check/duplicates-and-retries", [3]int{0, 2, 4}, shell("", "fencesim check sound --set faults.duplicates=%[1]d --set bounds.retries=%[1]d --set faults.restarts=0")},
		{"check-ttl/attempts", [3]int{1, 2, 20}, shell("", "fencesim check sound --set design.tombstone-ttl=1h --set bounds.max-delay=7m --set bounds.attempts=%d")},
		{"check-outbox/generations", [3]int{1, 3, 30}, shell("", "fencesim check sound --set design.compensation=outbox-keyed --set bounds.generations=%d")},
		{"check-unbounded/attempts", [3]int{1, 3, 30}, shell("", "fencesim check sound --unbounded --set design.seal=after-open --set bounds.attempts=%d")},
		{"check-node/generations", [3]int{1, 2, 3}, shell("", "fencesim check restart-after-duplicate-yes --set faults.restarts=1 --set bounds.generations=%d --gate 'node examples/gates/node/sound.mjs'")},
		{"check-gate/generations", [3]int{1, 2, 3}, shell("", "fencesim check restart-after-duplicate-yes --set faults.restarts=1 --set bounds.generations=%d "+gate)},
		{"replay/steps", [3]int{10, 10_000, 100_000}, shell(manySteps, "fencesim replay $T/trace.json # %d")},
		{"replay-out/steps", [3]int{10, 1000, 10_000}, shell(manySteps, "fencesim replay $T/trace.json --out $T/out # %d")},
		{"run/labels", [3]int{1, 5, 50}, shell("", `fencesim run sound --set bounds.retries=50 --order "seal$(printf ', no%%.0s' $(seq %d))"`)},
		{"simulate/runs", [3]int{1000, 1e6, 1e7}, shell("", "fencesim simulate sound --set design.writes=buffered --set faults.drops=2 --runs %d")},
		{"compare/runs", [3]int{1000, 1e5, 1e6}, shell("", "fencesim compare reject-stale --vary design.fence=at-append,at-gate --vary timing.seal=1s,5s --runs %d")},
		{"merge/shards", [3]int{2, 100, 1000}, shell("for i in $(seq %[1]d); do fencesim simulate reject-stale --runs 1e5 --shard $i/%[1]d --out $T/shards; done", "fencesim merge $T/shards # %d")},
		{"audit/histories", [3]int{100, 1e5, 1e6}, shell("fencesim simulate sound --runs %d --histories > $T/log", "fencesim audit $T/log # %d")},
		{"audit-follow/histories", [3]int{100, 1e5, 1e6}, shell("fencesim simulate sound --runs %d --histories > $T/log", "fencesim audit --follow - < $T/log # %d")},
		{"audit-gzip-map/histories", [3]int{100, 1e4, 1e5}, shell("fencesim simulate sound --runs %d --histories | gzip > $T/log.gz", "fencesim audit $T/log.gz --map '.attempt |= tostring' # %d")},
		{"retry-replay/attempts", [3]int{3, 100, 1000}, shell(retryTrace, "fencesim retry replay $T/retry.json --policy careful # %d")},
		{"retry-explore/attempts", [3]int{3, 20, 200}, shell(retryTrace, "fencesim retry explore $T/retry.json --policy careful # %d")},
		{"retry-import/entries", [3]int{3, 10_000, 100_000}, shell(har, "fencesim retry import $T/in.har --max-attempts 4 # %d")},
		{"probe-run/requests", [3]int{4, 200, 2000}, shell("", "fencesim probe run --quiet --model m --runs %d --generate 'echo {}' --validate true")},
		{"probe-summarize/rows", [3]int{50, 300_000, 3_000_000}, func(b *testing.B, n int) func() {
			return shell("", "fencesim probe summarize "+writeProbeRows(b, n)+" # %d")(b, n)
		}},
		{"fencetest.Check/generations", [3]int{1, 2, 3}, func(b *testing.B, n int) func() {
			return func() {
				fencetest.Check(b, memory.New, fencetest.Scenario("restart-after-duplicate-yes"), fencetest.Set("faults.restarts=1", fmt.Sprint("bounds.generations=", n)))
			}
		}},
		{"fencetest.Random/generations", [3]int{1, 4, 40}, func(b *testing.B, n int) func() {
			return func() { fencetest.Random(b, memory.New, fencetest.Set(fmt.Sprint("bounds.generations=", n))) }
		}},
		{"prober.Loop/requests", [3]int{40, 10_000, 100_000}, probeInProcess},
		{"sim/twophase", [3]int{3, 20, 200}, shell("go build -o $T ./examples/twophase # %d", "$T/twophase check --set n=%d")},
	} {
		for _, n := range d.sizes {
			b.Run(fmt.Sprintf("%s=%d", d.name, n), func(b *testing.B) {
				for work := d.prepare(b, n); b.Loop(); {
					work()
				}
			})
		}
	}
}

// shell times a command after a setup, both with the size filled in and a scratch folder in $T.
func shell(setup, command string) func(*testing.B, int) func() {
	return func(b *testing.B, n int) func() {
		scratch := b.TempDir()
		run := func(line string) {
			var stderr strings.Builder
			cmd := exec.Command("sh", "-c", fmt.Sprintf(line, n))
			cmd.Dir, cmd.Env, cmd.Stderr = root, append(os.Environ(), "T="+scratch), &stderr
			if err := cmd.Run(); err != nil {
				if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != int(console.ExitViolated) {
					b.Fatal(err, stderr.String())
				}
			}
		}
		if setup != "" {
			run(setup)
		}
		return func() { run(command) }
	}
}

func probeInProcess(b *testing.B, n int) func() {
	loop := prober.Loop{
		Model: "m", Runs: n,
		Generate: func(context.Context, prober.Call) ([]byte, error) { return []byte(`{"answer": 1}`), nil },
		Validate: func(context.Context, prober.Call, []byte) error { return nil },
	}
	return func() {
		if err := loop.Run(b.Context(), io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
