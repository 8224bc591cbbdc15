// Package sensitive finds secrets, card numbers and email addresses, and never repeats them.
package sensitive

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fencesim/fencesim/model/input"
)

// A finding is what was found and where, innermost step first.
type finding struct {
	kind  string
	steps []string
}

// Check refuses a JSON or YAML file that holds anything sensitive, naming the place.
func Check(file string, data []byte) error {
	var document any
	decoded := input.Decode(file, data, &document) == nil
	if found := inValue("", document); found != nil {
		slices.Reverse(found.steps)
		return refusal(strings.TrimSuffix(file+": "+strings.TrimPrefix(strings.Join(found.steps, ""), "."), ": "), found.kind)
	}
	if decoded && json.Valid(data) {
		return nil
	}
	// Comments are not in the document, and nothing is in one that could not be decoded.
	text, _ := io.ReadAll(input.Text(bytes.NewReader(data)))
	for i, line := range strings.Split(string(text), "\n") {
		if kind := InText(line); kind != "" {
			return refusal(fmt.Sprintf("%s:%d", file, i+1), kind)
		}
	}
	return nil
}

func refusal(place, kind string) error {
	return fmt.Errorf("%s: holds what looks like %s; remove it, or write %q in its place", place, kind, Redacted)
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
	case map[any]any:
		named := make(map[string]any, len(value))
		for key, item := range value {
			named[fmt.Sprint(key)] = item
		}
		return inValue(name, named)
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
	case float64:
		return inScalar(name, strconv.FormatFloat(value, 'f', -1, 64))
	}
	return inScalar(name, fmt.Sprint(value))
}

func inScalar(name, text string) *finding {
	if start := strings.TrimSpace(text); (strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")) && json.Valid([]byte(text)) {
		var inner any // a body is often JSON inside a string, with escapes of its own
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&inner)
		if found := inValue(name, inner); found != nil {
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
