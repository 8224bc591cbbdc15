package input

import (
	"fmt"
	"os"
)

const maxTraceMiB = 64

// LoadTrace reads a saved trace.
func LoadTrace[T any](file string, parse func(file string, data []byte) (T, error)) (trace T, err error) {
	data, err := ReadFile(file, maxTraceMiB)
	if err != nil {
		return trace, err
	}
	return parse(file, data)
}

// NotATrace is the error for a document that lacks what every trace has.
func NotATrace(file string) error {
	return fmt.Errorf(`%s: not a trace: it needs the keys "format" and "steps"`, file)
}

// OpenTrace reads a saved trace, or else one scenario, of which empty makes a trace with no steps.
func OpenTrace[S, T any](source string, sources Sources[S], parse func(file string, data []byte) (T, error), empty func(S) T) (trace T, err error) {
	if info, err := os.Stat(source); err != nil || info.IsDir() {
		all, err := sources.load(source)
		if err != nil {
			return trace, err
		}
		if len(all) > 1 {
			return trace, fmt.Errorf("%s: the folder holds %d scenarios; name one of its files", source, len(all))
		}
		return empty(all[0]), nil
	}
	return LoadTrace(source, func(file string, data []byte) (T, error) {
		var document map[string]any
		_ = Decode(file, data, &document) // whichever parser is chosen says what is wrong with it
		for key := range document {
			if _, err := Choose("key", key, []string{"scenario", "steps"}); err == nil {
				return parse(file, data)
			}
		}
		scenario, err := sources.Parse(file, data)
		return empty(scenario), err
	})
}
