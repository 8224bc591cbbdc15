package input

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Choose finds word among the valid ones, whatever its letter case. If it is not there, the error
// calls it an unknown kind, such as "key", and names a valid one that is near.
func Choose(kind, word string, valid []string) (int, error) {
	word = strings.TrimSpace(word)
	if i := slices.IndexFunc(valid, func(v string) bool { return strings.EqualFold(v, word) }); i >= 0 {
		return i, nil
	}
	word = shorten(word)
	if len(valid) == 0 {
		return 0, fmt.Errorf("unknown %s %q", kind, word)
	}
	if near, ok := Nearest(word, valid); ok {
		return 0, fmt.Errorf("unknown %s %q; did you mean %q? (valid: %s)", kind, word, near, strings.Join(valid, ", "))
	}
	return 0, fmt.Errorf("unknown %s %q (valid: %s)", kind, word, strings.Join(valid, ", "))
}

// Nearest returns the valid word that a person most likely meant, if any is near enough to be a
// slip: a third of its letters differ at most, or they are shuffled, or the two begin alike.
func Nearest(word string, valid []string) (nearest string, found bool) {
	word = strings.ToLower(word)
	best := math.MaxInt
	for _, candidate := range valid {
		other := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(word, other)
		shuffled := distance <= 2 && slices.Equal(slices.Sorted(slices.Values([]rune(word))), slices.Sorted(slices.Values([]rune(other))))
		stem := min(len(word), len(other), 4)
		begins := stem >= 3 && word[:stem] == other[:stem]
		if (3*distance <= max(len(word), len(other)) || shuffled || begins) && distance < best {
			nearest = candidate
			best = distance
		}
	}
	return nearest, nearest != ""
}

func shorten(text string) string {
	const most = 60
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}
