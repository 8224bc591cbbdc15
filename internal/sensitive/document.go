// Package sensitive finds secrets, card numbers and email addresses, and never repeats them.
package sensitive

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/input"
)

// A finding is what was found and where, innermost step first.
type finding struct {
	kind  string
	steps []string
}

// Check refuses a JSON or YAML file that holds anything sensitive, naming the place, or is too large to search.
func Check(file string, data []byte) error {
	text, err := io.ReadAll(input.Text(bytes.NewReader(data)))
	if err != nil {
		return input.FileError(file, err)
	}
	var tree any
	var fromYAML yamlTree
	isJSON := json.Valid(text)
	if isJSON {
		tree = jsonTree(text)
	} else if tree = fromYAML.read(text); fromYAML.overflowed() {
		return input.FileError(file, errTooLarge)
	}
	if tooWide(tree) {
		return input.FileError(file, errTooWide)
	}
	if found := inValue("", tree); found != nil {
		slices.Reverse(found.steps)
		return refusal(strings.TrimSuffix(file+": "+strings.TrimPrefix(strings.Join(found.steps, ""), "."), ": "), found.kind)
	}
	if isJSON {
		return nil
	}
	// Comments are not in the tree, and a file that does not parse has none.
	for i, line := range strings.Split(string(text), "\n") {
		if kind := InText(line); kind != "" {
			return refusal(fmt.Sprintf("%s:%d", file, i+1), kind)
		}
	}
	return nil
}

func refusal(place, kind string) error {
	return fmt.Errorf("%s: holds what looks like %s; remove it, or write %q in its place", place, kind, redacted)
}

// inValue searches a value that is stored under a name.
func inValue(name string, value any) *finding {
	switch value := value.(type) {
	case nil, bool:
		return nil
	case []any:
		for i, item := range value {
			if found := inValue(name, item); found != nil {
				return found.under(fmt.Sprintf("[%d]", i))
			}
		}
		return nil
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if kind := InText(key); kind != "" {
				return &finding{kind: kind + ", as a key"}
			}
			field := key
			if strings.EqualFold(name, "headers") && strings.HasSuffix(strings.ToLower(key), "authorization") {
				field = "secret" // in a payment's body the word means something harmless
			}
			if found := inValue(field, value[key]); found != nil {
				return found.under(fmt.Sprintf(".%.60s", key))
			}
		}
		return nil
	}
	return inScalar(name, fmt.Sprint(value))
}

func inScalar(name, text string) *finding {
	if start := strings.TrimSpace(text); (strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")) && json.Valid([]byte(text)) {
		// A body is often JSON inside a string, with escapes of its own.
		if found := inValue(name, jsonTree([]byte(text))); found != nil {
			return found
		}
	}
	if isSecretName(name) && !isPlaceholder(text) {
		return &finding{kind: secret}
	}
	if kind := InText(text); kind != "" {
		return &finding{kind: kind}
	}
	return nil
}

func (f *finding) under(step string) *finding {
	f.steps = append(f.steps, step)
	return f
}
