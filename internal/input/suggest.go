package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Choose finds word among the valid ones, whatever its letter case. If it is not there, the error
// calls it an unknown kind, such as "key", and names the nearest.
func Choose(kind, word string, valid []string) (int, error) {
	word = strings.TrimSpace(word)
	if i := slices.IndexFunc(valid, func(v string) bool { return strings.EqualFold(v, word) }); i >= 0 {
		return i, nil
	}
	word = shorten(word)
	if len(valid) == 0 {
		return 0, fmt.Errorf("unknown %s %q", kind, word)
	}
	distance := func(v string) int { return levenshtein.ComputeDistance(strings.ToLower(word), v) }
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	return 0, fmt.Errorf("unknown %s %q; did you mean %q? (valid: %s)", kind, word, nearest, strings.Join(valid, ", "))
}

func shorten(text string) string {
	const most = 60
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}
