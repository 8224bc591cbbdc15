package audit

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim/linear"
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1500")
}

func drawContract(t *rapid.T) fence.Contract {
	return rapid.SampledFrom([]fence.Contract{
		{}, {Accept: fence.AcceptCloses}, {Label: fence.LabelMayRefuse}, {Accept: fence.AcceptCloses, Label: fence.LabelMayRefuse},
	}).Draw(t, "contract")
}

// drawCalls draws calls on one generation of a correct gate, with a lie or a lost answer now and then.
// Times are whole seconds, so that many are equal.
func drawCalls(t *rapid.T, contract fence.Contract) (calls []porcupine.Operation) {
	state := contract.Specification().Model.Init()
	if rapid.IntRange(0, 3).Draw(t, "midway") == 3 {
		state = rapid.SampledFrom(fence.AnyRecord).Draw(t, "start")
	}
	yes := fence.Call{Kind: fence.Label, Answer: fence.Yes}
	inputs := []fence.Call{{Kind: fence.Open}, yes, yes, yes, {Kind: fence.Seal}, {Kind: fence.ReadCall}, {Kind: fence.Label, Answer: fence.No}}
	now := int64(10)
	for range rapid.IntRange(1, 10).Draw(t, "calls") {
		now += rapid.Int64Range(0, 3).Draw(t, "wait")
		call := porcupine.Operation{
			Input: rapid.SampledFrom(inputs).Draw(t, "input"), Call: now - rapid.Int64Range(0, 3).Draw(t, "before"), Return: now + rapid.Int64Range(0, 3).Draw(t, "after"),
		}
		outputs := contract.Specification().Outputs(call.Input)
		for _, call.Output = range rapid.Permutation(outputs).Draw(t, "outputs") {
			if ok, next := contract.Specification().Model.Step(state, call.Input, call.Output); ok {
				state = next
				break
			}
		}
		switch mishap := rapid.IntRange(0, 9).Draw(t, "mishap"); {
		case mishap == 9:
			call.Output = rapid.SampledFrom(outputs).Draw(t, "lie")
		case mishap == 8:
			call.Output, call.Return = linear.Unknown{}, math.MaxInt64
		case mishap == 7 && call.Input == fence.Call{Kind: fence.Seal}:
			call.Output = fence.Done
		}
		calls = append(calls, call)
	}
	return calls
}

func logOf(calls []porcupine.Operation) Source {
	var log strings.Builder
	for _, call := range calls {
		in := call.Input.(fence.Call)
		fmt.Fprintf(&log, `{"op":%q,"attempt":"a","generation":1,"label":%q,"time":%d`, in.Kind, in.Answer, call.Call)
		switch output := call.Output.(type) {
		case linear.Unknown:
			log.WriteString(`,"unknown":true`)
			call.Return = call.Call
		case int:
			fmt.Fprintf(&log, `,"auths":%d`, output)
		case fence.Result:
			fmt.Fprintf(&log, `,"result":%q`, output)
		case fence.Record:
			fmt.Fprintf(&log, `,"status":%q,"auths":%d`, output.Status, output.Auths)
		}
		fmt.Fprintf(&log, `,"end":%d}`+"\n", call.Return)
	}
	return Source{"log", strings.NewReader(log.String())}
}

func porcupineAccepts(contract fence.Contract, calls []porcupine.Operation, skew int64) bool {
	starts := fence.AnyRecord
	calls = slices.Clone(calls)
	for i, call := range calls {
		if call.Input == (fence.Call{Kind: fence.Open}) {
			starts = nil
		}
		calls[i].Return = max(call.Return, call.Return+skew)
	}
	return porcupine.CheckOperations(contract.Specification().Porcupine(starts...), calls)
}

func TestDigestAgreesWithPorcupineOnAllTheCalls(t *testing.T) {
	verdicts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		contract := drawContract(t)
		calls, skew := rapid.Permutation(drawCalls(t, contract)).Draw(t, "order"), rapid.Int64Range(0, 1).Draw(t, "skew")
		summary, err := Read(Options{Contract: contract, Skew: time.Duration(skew) * time.Second}, logOf(calls))
		if err != nil {
			t.Fatal(err)
		}
		good := porcupineAccepts(contract, calls, skew)
		verdicts[good]++
		if good != (summary.Generations.Bad == 0) || good == summary.Broken[fence.Linearizable] {
			t.Fatalf("porcupine says %v, but the audit found %+v in %+v", good, summary.findings, calls)
		}
		for _, finding := range summary.findings {
			if porcupine.CheckOperations(finding.model, finding.operations) {
				t.Fatalf("the lines of a finding show no violation: %+v", finding)
			}
		}
	})
	if verdicts[true] == 0 || verdicts[false] == 0 {
		t.Errorf("the logs did not have both verdicts: %v", verdicts)
	}
}

func TestStreamAgreesWithFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		contract := drawContract(t)
		calls, delay, skew := drawCalls(t, contract), rapid.Int64Range(0, 4).Draw(t, "delay"), rapid.Int64Range(0, 1).Draw(t, "skew")
		for i := range calls {
			calls[i].Metadata = calls[i].Call + rapid.Int64Range(0, delay).Draw(t, "late")
		}
		slices.SortStableFunc(calls, func(a, b porcupine.Operation) int { return cmp.Compare(a.Metadata.(int64), b.Metadata.(int64)) })
		contract.Waive = rapid.SampledFrom([][]fence.Waivable{nil, {fence.Linearizable}}).Draw(t, "waived")
		ttl := rapid.SampledFrom([]time.Duration{0, 5 * time.Second}).Draw(t, "ttl")
		options := Options{Contract: contract, TombstoneTTL: ttl, MaxDelay: time.Duration(delay) * time.Second, Skew: time.Duration(skew) * time.Second}
		file, _ := Read(options, logOf(calls))
		stream, err := Follow(options, logOf(calls))
		if err != nil || stream.Generations.Bad != file.Generations.Bad || file.Generations.Bad == 0 && (len(stream.Gaps) != len(file.Gaps) || stream.Generations != file.Generations) {
			t.Fatalf("the file gave %+v, and the stream %+v, %v, for %+v", file, stream, err, calls)
		}
	})
}

func TestStreamInAnyOrderIsNeverAFalsePass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		contract := drawContract(t)
		calls := rapid.Permutation(drawCalls(t, contract)).Draw(t, "order")
		stream, err := Follow(Options{Contract: contract}, logOf(calls))
		if err != nil || stream.Gaps == nil && stream.Generations.Bad == 0 && !porcupineAccepts(contract, calls, 0) {
			t.Fatalf("%+v, %v, for %+v", stream, err, calls)
		}
	})
}
