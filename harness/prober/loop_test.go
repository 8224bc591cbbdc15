package prober_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fencesim/fencesim/harness/prober"
	"github.com/fencesim/fencesim/model/probe"
)

func ExampleLoop_Run() {
	loop := prober.Loop{
		Model: "model-a",
		Runs:  40,
		Generate: func(_ context.Context, call prober.Call) ([]byte, error) {
			if call.Run%4 == 0 && call.Attempt == 1 { // call your model here
				return nil, errors.New("503 Service Unavailable")
			}
			return []byte(`{"answer": "Paris"}`), nil
		},
		Validate: func(_ context.Context, _ prober.Call, output []byte) error {
			if !json.Valid(output) {
				return errors.New("not JSON")
			}
			return nil
		},
	}
	var rows bytes.Buffer
	if err := loop.Run(context.Background(), &rows); err != nil {
		panic(err)
	}
	summary, err := probe.Summarize("model-a", &rows)
	if err != nil {
		panic(err)
	}
	fmt.Println(summary.AttemptsPerRequest, summary.ReshapedRetries)
	fmt.Println(probe.NewReport(summary).Files[0].Readings[0].Action)
	// Output:
	// 1.25 10
	// Keep the retry.
}

func accept(context.Context, prober.Call, []byte) error { return nil }
func reject(context.Context, prober.Call, []byte) error { return errors.New("wrong") }

// gives returns one output for each attempt.
func gives(outputs ...string) prober.Generator {
	return func(_ context.Context, call prober.Call) ([]byte, error) { return []byte(outputs[call.Attempt-1]), nil }
}

// rowWriter fails unless each Write is one whole row.
type rowWriter []probe.Row

func (w *rowWriter) Write(line []byte) (int, error) {
	*w = append(*w, probe.Row{})
	return len(line), json.Unmarshal(line, &(*w)[len(*w)-1])
}

func record(t *testing.T, loop prober.Loop) []probe.Row {
	t.Helper()
	loop.Model, loop.Runs = "m", max(loop.Runs, 1)
	var rows rowWriter
	if err := loop.Run(t.Context(), &rows); err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestEveryFailureIsARecordedAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := make(chan struct{})
		defer close(never)
		var feedback string
		rows := record(t, prober.Loop{
			MaxAttempts: 8,
			Timeout:     time.Minute,
			Generate: func(_ context.Context, call prober.Call) ([]byte, error) {
				switch call.Attempt {
				case 1:
					return nil, errors.New("a secret")
				case 2:
					feedback = call.Feedback
					panic("a secret")
				case 3:
					runtime.Goexit()
				case 4:
					<-never
					return nil, nil
				case 5:
					return []byte(" \n"), nil
				case 6:
					return make([]byte, 5<<20), nil
				}
				time.Sleep(250 * time.Millisecond)
				return []byte(`{"b": 1, "a": 2}`), nil
			},
			Validate: func(_ context.Context, call prober.Call, _ []byte) error {
				if call.Attempt == 7 {
					panic("a secret")
				}
				return errors.New("a secret")
			},
		})
		var got []string
		for _, row := range rows {
			got = append(got, fmt.Sprint(row.AttemptIndex, " ", row.Outcome, " ", row.ElapsedMS, row.PayloadKeys, row.Error))
		}
		if diff := cmp.Diff([]string{
			"1 retry 0 [_error]generate failed",
			"2 retry 0 [_error]generate crashed",
			"3 retry 0 [_error]generate crashed",
			"4 retry 60200 [_error]generate timed out",
			"5 retry 0 [_error]generate gave no output",
			"6 retry 0 [_error]generate gave more output than the limit of 4 MiB",
			"7 retry 250 [_error]validate crashed",
			"8 give_up 250 [a b]",
		}, got); diff != "" {
			t.Error(diff)
		}
		if feedback != "generate failed: a secret" {
			t.Errorf("got the feedback %q", feedback)
		}
	})
}

func TestHashesIgnoreOnlyLayout(t *testing.T) {
	rows := record(t, prober.Loop{
		MaxAttempts: 4,
		Request:     gives("same", "same\n", "other", "other"),
		Generate:    gives(`{"a":1,"b":9007199254740993}`, "{ \"b\": 9007199254740993,\r\n\"a\": 1 }\n", `{"a":1,"b":9007199254740992}`, "prose"),
		Validate:    reject,
	})
	if rows[0].OutputHash != rows[1].OutputHash || rows[1].OutputHash == rows[2].OutputHash ||
		rows[0].RequestHash != rows[1].RequestHash || rows[1].RequestHash == rows[2].RequestHash {
		t.Errorf("got %+v", rows)
	}
	if keys := rows[3].PayloadKeys; keys == nil || len(keys) > 0 {
		t.Errorf("prose has the keys %#v, want an empty list", keys)
	}
}

func TestRowsSayWhatAnOutputWithNoKeysWas(t *testing.T) {
	outputs := []string{`{"a": 1}`, `[1]`, `{"a": "Par`, "[1, 2,\n", `Sure! {"a": 1}`, `{"a": 1} Enjoy!`, `tru`}
	want := []probe.Form{"", probe.JSON, probe.CutOff, probe.CutOff, probe.NotJSON, probe.NotJSON, probe.NotJSON}
	rows := record(t, prober.Loop{MaxAttempts: len(outputs), Request: gives(outputs...), Generate: gives(outputs...), Validate: reject})
	for i, output := range outputs {
		if rows[i].OutputForm != want[i] || rows[i].RequestBytes != len(output) {
			t.Errorf("%s: got %+v, want %q", output, rows[i], want[i])
		}
	}
}

func TestRowIsWrittenBeforeTheNextAttemptAndNoneForAnInterruptedOne(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var rows rowWriter
	err := prober.Loop{Model: "m", Validate: reject, Generate: func(_ context.Context, call prober.Call) ([]byte, error) {
		if len(rows) != call.Attempt-1 {
			t.Errorf("%d rows before attempt %d", len(rows), call.Attempt)
		}
		if call.Attempt == 3 {
			cancel()
		}
		return []byte("{}"), nil
	}}.Run(ctx, &rows)
	if !errors.Is(err, context.Canceled) || len(rows) != 2 {
		t.Errorf("got %v and %d rows", err, len(rows))
	}
}

func TestWorkersShareTheRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		rows := record(t, prober.Loop{Runs: 40, Workers: 8, Validate: accept, Generate: func(context.Context, prober.Call) ([]byte, error) {
			time.Sleep(time.Second)
			return []byte("{}"), nil
		}})
		ids := map[string]bool{}
		for _, row := range rows {
			ids[row.RequestID] = true
		}
		if len(rows) != 40 || len(ids) != 40 || time.Since(start) != 5*time.Second {
			t.Errorf("%d rows of %d requests in %v", len(rows), len(ids), time.Since(start))
		}
	})
}

func TestRunStopsWhenARowCannotBeWritten(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	calls := 0
	err := prober.Loop{Model: "m", Validate: accept, Generate: func(context.Context, prober.Call) ([]byte, error) {
		calls++
		return []byte("{}"), nil
	}}.Run(t.Context(), closed)
	if !errors.Is(err, io.ErrClosedPipe) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestUnusableLoops(t *testing.T) {
	for want, loop := range map[string]prober.Loop{
		"the model id is empty":      {Generate: gives("{}"), Validate: accept},
		"both Generate and Validate": {Model: "m", Generate: gives("{}")},
		"cannot be negative":         {Model: "m", Generate: gives("{}"), Validate: accept, Runs: -1},
		"limit of 20000000 rows":     {Model: "m", Generate: gives("{}"), Validate: accept, Runs: 7_000_000},
		"from 1 to 256":              {Model: "m", Generate: gives("{}"), Validate: accept, Workers: 257},
	} {
		if err := loop.Run(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkLoop(b *testing.B) {
	loop := prober.Loop{Model: "m", Runs: 1000, Generate: gives(`{"answer": "Paris", "confidence": 0.9}`), Validate: accept}
	for b.Loop() {
		if err := loop.Run(b.Context(), io.Discard); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*loop.Runs), "ns/attempt")
}
