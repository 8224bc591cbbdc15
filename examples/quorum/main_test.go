package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fencesim/fencesim/harness/protocoltest"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/internal/transcript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"quorum": main}) }

func TestHoldsExactlyWhenTheQuorumsOverlap(t *testing.T) {
	for seal := 1; seal <= 3; seal++ {
		for label := 1; label <= 3; label++ {
			t.Run(fmt.Sprintf("%d+%d", seal, label), func(t *testing.T) {
				if seal < 3 { // these have hundreds of millions of states
					needs.CI(t)
				}
				t.Parallel()
				quorums := []string{fmt.Sprint("seal-quorum=", seal), fmt.Sprint("label-quorum=", label)}
				if seal+label > 3 {
					protocoltest.Check(t, protocol, quorums...)
				} else {
					protocoltest.Breaks(t, protocol, neverGains, quorums...)
				}
			})
		}
	}
}

func TestTranscripts(t *testing.T) { transcript.Run(t, "testdata/*.txt") }

func TestExplore(t *testing.T) {
	ask := transcript.Explore(t, "quorum", "--set", "seal-quorum=3")
	for _, c := range []struct{ question, body, want string }{
		{"", "", `"key":"label-quorum","value":"2"`},
		{"next", `{}`, `{"outlook":"safe"`},
		{"walk", `{"design":{"crashes":"0"},"steps":["label(lane)","crash r3"]}`, `"skipped":["crash r3"]`},
		{"shortest", `{"design":{"seal-quorum":"1","label-quorum":"1","crashes":"0"}}`, `"deliver written(`},
	} {
		if got := ask(c.question, c.body); !strings.Contains(got, c.want) {
			t.Errorf("%s %s: %.500s\nlacks %s", c.question, c.body, got, c.want)
		}
	}
}
