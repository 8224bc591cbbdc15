package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/needs"
)

// BenchmarkAudit runs whole processes. It fails if ten million lines take longer than jq takes on a fifth of them.
func BenchmarkAudit(b *testing.B) {
	jq := needs.Program(b, "jq")
	fifth, whole := writeAuditLog(b, 2_000_000), writeAuditLog(b, 10_000_000)
	seconds := func(unit, program string, args ...string) float64 {
		began := time.Now()
		if err := exec.Command(program, args...).Run(); err != nil {
			b.Fatal(program, err)
		}
		elapsed := time.Since(began).Seconds()
		b.ReportMetric(elapsed, unit)
		return elapsed
	}
	for b.Loop() {
		peer := seconds("jq-2M-s", jq, "-c", ".", fifth)
		seconds("file-2M-s", "fencesim", "audit", fifth)
		file, stream := seconds("file-10M-s", "fencesim", "audit", whole), seconds("stream-10M-s", "fencesim", "audit", "--follow", whole)
		if max(file, stream) > peer {
			b.Errorf("a file took %.1f s and a stream %.1f s; the target is jq's %.1f s", file, stream, peer)
		}
	}
}

// writeAuditLog writes five lines for each generation: open, yes, seal, late yes, read.
func writeAuditLog(b *testing.B, lines int) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "log.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	w, start := bufio.NewWriter(file), time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	calls := []string{
		`"open"`, `"label","label":"yes","result":"accept"`, `"seal","auths":1`, `"label","label":"yes","result":"reject"`, `"read","status":"sealed","auths":1`,
	}
	for i := range lines {
		at := start.Add(time.Duration(i) * 7 * time.Millisecond)
		fmt.Fprintf(w, `{"op":%s,"attempt":"job-%d","generation":%d,"time":%q}`+"\n", calls[i%5], i/15, i/5%3+1, at.Format(time.RFC3339Nano))
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	return file.Name()
}
