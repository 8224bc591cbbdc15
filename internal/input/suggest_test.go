package input

import "testing"

func TestOnlyANearWordIsSuggested(t *testing.T) {
	valid := []string{"name", "about", "design", "bounds", "faults", "yes", "no", "generations"}
	for word, want := range map[string]string{
		"desing": "design", "Bonds": "bounds", "fault": "faults", "yse": "yes", "gen": "generations", "faulty-nodes": "faults",
		"colour": "", "retries": "", "x": "", "": "", "version": "", "id": "", "衬滁柳冰衬滁柳冰": "",
	} {
		if got, _ := Nearest(word, valid); got != want {
			t.Errorf("%q suggests %q, want %q", word, got, want)
		}
	}
}
