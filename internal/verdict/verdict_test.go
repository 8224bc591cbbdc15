package verdict

import "testing"

func TestOnlyFullCoverageHolds(t *testing.T) {
	for _, c := range []struct {
		broken bool
		gaps   []Gap
		want   Verdict
		reason string
	}{
		{want: Holds},
		{broken: true, want: Violated},
		{gaps: []Gap{"a", "b", "a"}, want: Inconclusive, reason: "a; and b"},
		{broken: true, gaps: []Gap{"a"}, want: Violated, reason: "a"},
	} {
		evidence := Evidence{Broken: c.broken}
		evidence.Miss(c.gaps...)
		if evidence.Verdict() != c.want || evidence.Reason() != c.reason {
			t.Errorf("%+v: got %s, %q", c, evidence.Verdict(), evidence.Reason())
		}
	}
}
