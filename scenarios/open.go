package scenarios

import (
	"fmt"
	"os"

	"github.com/fencesim/fencesim/internal/input"
)

// Open reads a saved trace, or else one scenario as a trace with no steps.
func Open(source string) (*Trace, error) {
	if info, err := os.Stat(source); err != nil || info.IsDir() {
		all, err := load(source)
		if err != nil {
			return nil, err
		}
		if len(all) > 1 {
			return nil, fmt.Errorf("%s: the folder holds %d scenarios; name one of its files", source, len(all))
		}
		return NewTrace(all[0], nil), nil
	}
	data, err := input.ReadFile(source, maxTraceMiB)
	if err != nil {
		return nil, err
	}
	var document map[string]any
	_ = input.Decode(source, data, &document) // Parse says what is wrong with it
	for key := range document {
		if _, err := input.Choose("key", key, []string{"scenario", "steps"}); err == nil {
			return parseTrace(source, data)
		}
	}
	scenario, err := Parse(source, data)
	return NewTrace(scenario, nil), err
}
