package order

import (
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for typed, want := range map[string]string{
		"seal, yes, restart planner, yes":      "seal, yes, restart planner, yes",
		" Seal ;LABEL,\r\n":                    "seal, yes",
		"label(g2, no), seal(g2), label g1":    "no g2, seal g2, yes",
		"yes a2, open a1.g2, stray a2.g2":      "yes a2.g1, open g2, stray a2.g2",
		"unknown, append(g1, unknown), flush":  "unknown, append unknown, flush",
		"rogue g2, label rogue, label unknown": "rogue g2, rogue, unknown",
	} {
		if order, err := Parse(typed); err != nil || order.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", typed, order, err, want)
		}
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for typed, want := range map[string]string{
		" , ":                       "at least one event",
		"seal, yse":                 `event 2: unknown event "yse"; did you mean "yes"?`,
		"seal yes":                  `unexpected "yes"; put a comma between events`,
		"restart":                   "restart needs a node",
		"restart plan":              `unknown node "plan"`,
		"restart log g2":            `unexpected "g2"`,
		"yes g1 g2":                 `unexpected "g2"`,
		"yes g0":                    "from 1 to 100",
		"seal, append":              `event 2: "append" needs a label of its own`,
		"yes, append, append":       "event 3:",
		"yes, append g2":            "event 2:",
		strings.Repeat("yes,", 101): "limit of 100 events",
	} {
		if _, err := Parse(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): %v; want %q", typed, err, want)
		}
	}
}

func TestAnAppendFindsItsLabel(t *testing.T) {
	for typed, want := range map[string][]int{
		"yes, yes, seal, append":                {0, 3, 0, 0},
		"yes, yes, yes, append, append, append": {3, 4, 5, 0, 0, 0},
		"yes, append, yes, append":              {1, 0, 3, 0},
		"yes, no, append":                       {2, 0, 0},
		"yes, unknown, append unknown":          {0, 2, 0},
		"yes, yes g2, append":                   {2, 0, 0},
	} {
		if got, _ := mustParse(t, typed).appends(); !slices.Equal(got, want) {
			t.Errorf("%s: %v, want %v", typed, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("seal, label(a2.g1, no); restart log\nyes g2, append yes g2")
	f.Fuzz(func(t *testing.T, typed string) {
		order, err := Parse(typed)
		if err != nil {
			return
		}
		if again, err := Parse(order.String()); err != nil || !slices.Equal(again, order) {
			t.Errorf("%q is written %q, which reads as %q, %v", typed, order, again, err)
		}
	})
}

func mustParse(t testing.TB, typed string) Order {
	t.Helper()
	order, err := Parse(typed)
	if err != nil {
		t.Fatal(err)
	}
	return order
}
