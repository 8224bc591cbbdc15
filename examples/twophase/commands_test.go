package main

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fencesim/fencesim/internal/transcript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"twophase": main}) }

func TestTranscripts(t *testing.T) { transcript.Run(t, "testdata/*.txt") }

func TestExplore(t *testing.T) {
	ask := transcript.Explore(t, "twophase", "--set", "n=2")
	for _, c := range []struct{ question, body, want string }{
		{"", "", `"key":"hasty","value":"false"`},
		{"next", `{}`, `{"outlook":"safe"`},
		{"next", `{"design":{"hasty":"true"}}`, `{"outlook":"unsafe"`},
		{"walk", `{"steps":["prepare(rm1)","commit"]}`, `"skipped":["commit"]`},
		{"shortest", `{"design":{"hasty":"true"},"steps":["give-up(rm1)"]}`, `"steps":["give-up(rm1)","prepare(rm2)",`},
	} {
		if got := ask(c.question, c.body); !strings.Contains(got, c.want) {
			t.Errorf("%s %s: %.500s\nlacks %s", c.question, c.body, got, c.want)
		}
	}
}
