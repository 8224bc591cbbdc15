// Package sensitive finds secrets, card numbers and email addresses, and never repeats them.
package sensitive

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/fencesim/fencesim/internal/input"
)

// A finding is what was found and where, innermost step first.
type finding struct {
	kind  string
	steps []string
}

// Check refuses a JSON or YAML file that holds anything sensitive, and names the place.
// It also refuses one that it cannot read, and so cannot search.
func Check(file string, data []byte) error {
	text := input.UTF8(data)
	tree, unreadable := input.Parse(file, text)
	if unreadable == nil {
		if found := inValue("", tree); found != nil {
			return refusal(found.place(file), found.kind)
		}
		if json.Valid(text) {
			return nil
		}
	}
	// Comments are not in the tree, and the error for a file that does not parse may quote it.
	for i, line := range strings.Split(string(text), "\n") {
		if kind := InText(line); kind != "" {
			return refusal(fmt.Sprintf("%s:%d", file, i+1), kind)
		}
	}
	return unreadable
}

func refusal(place, kind string) error {
	return fmt.Errorf("%s: holds what looks like %s; remove it, or write %q in its place", place, kind, redacted)
}

// inValue searches a value that is stored under a name.
func inValue(name string, node *yaml.Node) *finding {
	node = resolved(node)
	switch {
	case node.Kind == yaml.MappingNode:
		return inMapping(name, node)
	case node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			if found := inValue(name, item); found != nil {
				return found.under(fmt.Sprintf("[%d]", i))
			}
		}
		return nil
	case node.ShortTag() == "!!null":
		return nil
	}
	return inScalar(name, node.Value)
}

func inMapping(name string, node *yaml.Node) *finding {
	for pair := range slices.Chunk(node.Content, 2) {
		if found := inValue("", pair[0]); found != nil {
			return &finding{kind: found.kind + ", as a key"}
		}
		key := resolved(pair[0]).Value
		field := key
		if strings.EqualFold(name, "headers") && strings.HasSuffix(strings.ToLower(key), "authorization") {
			field = "secret" // in a payment's body the word means something harmless
		}
		if found := inValue(field, pair[1]); found != nil {
			return found.under(fmt.Sprintf(".%.60s", key))
		}
	}
	return nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func inScalar(name, text string) *finding {
	// A body is often JSON inside a string, with escapes of its own.
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		if tree, err := input.Parse("body.json", []byte(text)); err == nil {
			if found := inValue(name, tree); found != nil {
				return found
			}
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

// place words where a finding is, as in "trace.json: responses[1].body".
func (f *finding) place(file string) string {
	var path string
	for _, step := range f.steps {
		path = step + path
	}
	return strings.TrimSuffix(file+": "+strings.TrimPrefix(path, "."), ": ")
}
