package input

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Choose finds word among the valid ones, whatever its letter case, and with "_" for "-" or the
// reverse. If it is not there, the error calls it an unknown kind, such as "key", and names a valid
// one that is near.
func Choose(kind, word string, valid []string) (int, error) {
	word = strings.TrimSpace(word)
	if i := slices.Index(valid, word); i >= 0 {
		return i, nil
	}
	if i := slices.IndexFunc(valid, func(v string) bool { return sameWord(v, word) }); i >= 0 {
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

func sameWord(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", "-"), strings.ReplaceAll(b, "_", "-"))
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
		letters := max(utf8.RuneCountInString(word), utf8.RuneCountInString(other))
		if (3*distance <= letters || shuffled || begins) && distance < best {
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
