package incident

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/input"
)

// verifyChecksum compares a trace's sum with the named record, or else with each one beside it.
func verifyChecksum(trace, sum, named string) error {
	records := []string{named}
	if named == "" {
		records = []string{trace + ".sha256", strings.TrimSuffix(trace, filepath.Ext(trace)) + ".sha256"}
	}
	for _, record := range records {
		data, err := input.ReadFile(record, 1)
		if named == "" && errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		recorded, err := recordedSum(data, filepath.ToSlash(trace))
		if err != nil {
			return input.FileError(record, err)
		}
		if recorded != sum {
			return fmt.Errorf("%s: the trace has changed since %s was recorded\nrecorded %s\nfound    %s", trace, record, recorded, sum)
		}
	}
	return nil
}

// recordedSum finds a file's sum in the output of sha256sum, with or without --tag. A lone sum
// counts whatever its name; among several, the one whose path ends most like the file's does.
func recordedSum(data []byte, file string) (string, error) {
	var all, best []string
	longest := 1
	for line := range strings.Lines(string(input.UTF8(data))) {
		line = strings.TrimSpace(line)
		sum, name, _ := strings.Cut(line, " ")
		if tagged, ok := strings.CutPrefix(line, "SHA256 ("); ok {
			name, sum, _ = strings.Cut(tagged, ") = ")
		}
		sum = strings.ToLower(strings.TrimPrefix(sum, `\`))
		if raw, err := hex.DecodeString(sum); err != nil || len(raw) != 32 {
			continue
		}
		all = append(all, sum)
		switch shared := sharedEnding(strings.ReplaceAll(strings.TrimLeft(name, " *"), `\`, "/"), file); {
		case shared > longest:
			best = []string{sum}
			longest = shared
		case shared == longest:
			best = append(best, sum)
		}
	}
	best = slices.Compact(best)
	switch {
	case len(all) == 0:
		return "", errors.New("no SHA-256 sum found; expected the output of sha256sum")
	case len(all) == 1:
		return all[0], nil
	case len(best) == 0:
		return "", fmt.Errorf("no sum is recorded for %s", file)
	case len(best) > 1:
		return "", fmt.Errorf("different sums are recorded for %s", file)
	}
	return best[0], nil
}

// sharedEnding counts the last elements that two paths have in common.
func sharedEnding(a, b string) (n int) {
	as, bs := strings.Split(path.Clean(a), "/"), strings.Split(path.Clean(b), "/")
	for n < min(len(as), len(bs)) && as[len(as)-1-n] == bs[len(bs)-1-n] {
		n++
	}
	return n
}
