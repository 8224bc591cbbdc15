package gates_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/fencesim/fencesim/internal/needs"
)

func TestAnOldHelperPassesOnlyWhatItAsks(t *testing.T) {
	for _, c := range []struct {
		language
		line, want string
		quick      bool
	}{
		{languages[0], "terms.py invariant", `^inconclusive.*would never be run.*too old`, true},
		{languages[0], "terms.py action", `^inconclusive.*renew would never be run`, false},
		{languages[0], "terms.py choice", `^inconclusive.*cannot use choose.*too old`, false},
		{languages[0], "terms.py plain", `^holds`, false},
		{languages[1], "terms.mjs promise", `^inconclusive.*atRest would never be run.*too old`, true},
		{languages[1], "terms.mjs action", `^inconclusive.*renew would never be run`, false},
		{languages[1], "terms.mjs refusal", `^inconclusive.*cannot use Declined`, false},
		{languages[1], "terms.mjs plain", `^holds`, false},
	} {
		t.Run(c.line, func(t *testing.T) {
			t.Parallel()
			if !c.quick {
				needs.CI(t)
			}
			folder := c.unpack(t)
			for _, file := range archive(t, "released").Files {
				if err := os.WriteFile(filepath.Join(folder, file.Name), file.Data, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			result := check(t, c.command(folder, c.line), tinyWith(t))
			if found := string(result.Verdict) + " " + result.Reason; !regexp.MustCompile(c.want).MatchString(found) {
				t.Errorf("got %s, want %s", found, c.want)
			}
		})
	}
}
