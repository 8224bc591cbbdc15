package protocol

import (
	"bytes"
	"testing"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/wire"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

// A cannedGate has one reply line for each op, or several that it gives in turn since its last reset.
// It has no memory of a seal, so it cannot be sound.
type cannedGate struct {
	replies map[live.Op][][]byte
	turn    int
	codec   wire.Codec
}

func (g *cannedGate) Exchange(requests []live.Request, _ bool) (responses []live.Response, err error) {
	for _, request := range requests {
		if request.Op == live.Reset {
			g.turn = 0
		} else if request.Call != 0 {
			g.turn++
		}
		lines := g.replies[request.Op]
		response, err := g.codec.Response(lines[g.turn%len(lines)])
		if err != nil {
			return responses, err
		}
		if responses = append(responses, response); response.Error != "" {
			break
		}
	}
	return responses, nil
}

func (*cannedGate) Close() {}

// Whatever a gate replies, a check ends in a verdict or a message, and never in a panic or a pass.
func FuzzGateProtocol(f *testing.F) {
	const record, pause = `{"status":"open","auths":0}`, `{"paused":true,"state":1}`
	f.Add("{}", `{"result":"reject"}`, `{"auths":0}`, "{}", record, "{}", `{"unsupported":true}`, `{"state":0}`)
	f.Add(pause, `{"blocked":true}`, `{"failed":true}`, `{"failed":true}`, record, `{"error":"x"}`, pause, `{"state":0}`)
	f.Add(pause+"\n{}", pause, pause, `{"blocked":true,"state":2}`+"\n"+`{"auths":1,"result":"accept"}`, record, "{}", "{}", `{"state":0}`+"\n"+`{"state":1}`)
	f.Fuzz(func(t *testing.T, open, label, seal, resume, read, restart, background, dump string) {
		replies := map[live.Op][][]byte{}
		for op, lines := range map[live.Op]string{
			live.Reset: "{}", live.Open: open, live.Label: label, live.Seal: seal, live.Resume: resume,
			live.Read: read, live.Restart: restart, live.Background: background, live.Dump: dump,
		} {
			replies[op] = bytes.SplitN([]byte(lines), []byte("\n"), 3)
		}
		scenario := scenarios.Default()
		scenario.Bounds = fence.Bounds{Attempts: 1, Generations: 1, Answers: []fence.Answer{fence.Yes}}
		scenario.Faults = fence.Faults{Background: 1, Restarts: fence.Restarts{Log: 1}}
		scenario.Gate = &live.Supply{Effort: live.Frugal, Start: func(fence.Config) live.Driver { return &cannedGate{replies: replies} }}
		if result, err := (harness.Checker{}).Check(t.Context(), Of(scenario)); err == nil && result.Verdict == reports.Holds {
			t.Error("a gate with no memory passed")
		}
	})
}
