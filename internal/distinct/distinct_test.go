package distinct_test

import (
	"strings"
	"testing"

	"github.com/fencesim/fencesim/internal/distinct"
)

func TestByFile(t *testing.T) {
	for _, c := range []struct{ names, files, want string }{
		{"a|b", "x/a.yaml|y/b.yaml", "a|b"},
		{"d|e|d", "x/ab/d.yaml|e.yaml|./x/ac/d.yaml", "d (ab/d.yaml)|e|d (ac/d.yaml)"},
		{"d|d", "x/d.yaml|x/d.yml", "d (d.yaml)|d (d.yml)"},
		{"d|d|d (2)", "d.yaml|d.yaml|e.yaml", "d|d (2)|d (2) (2)"},
		{"a b|a  b", "1.yaml|2.yaml", "a b (1.yaml)|a  b (2.yaml)"},
	} {
		if got := strings.Join(distinct.ByFile(strings.Split(c.names, "|"), strings.Split(c.files, "|")), "|"); got != c.want {
			t.Errorf("%s from %s: got %s, want %s", c.names, c.files, got, c.want)
		}
	}
}
