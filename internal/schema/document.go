package schema

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/fencesim/fencesim/internal/input"
)

const maxFileMiB = 4

// readDocument gives the schema in a file as one of draft 2020-12.
func readDocument(path string) (any, error) {
	data, err := input.ReadFile(path, maxFileMiB)
	if err != nil {
		return nil, err
	}
	return parseDocument(path, data)
}

func parseDocument(path string, data []byte) (any, error) {
	root, err := input.Parse(path, data)
	if err != nil {
		return nil, err
	}
	document, err := valueOf(root)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	if keywords, _ := document.(object); len(keywords) == 0 {
		return nil, fmt.Errorf(`%s: a schema must be an object with keywords, such as "type" and "required"`, path)
	}
	if err := modernize(document); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return document, nil
}

type object = map[string]any

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// valueOf keeps numbers and dates as they are spelled, where YAML's own decoding would round or rewrite them.
// An error starts with its line.
func valueOf(node *yaml.Node) (value any, err error) {
	switch {
	case node.Kind == yaml.AliasNode:
		return valueOf(node.Alias)
	case node.Kind == yaml.MappingNode:
		return objectOf(node)
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i], err = valueOf(item)
			if err != nil {
				return nil, err
			}
		}
		return items, nil
	case node.Tag != "!!str" && jsonNumber.MatchString(node.Value):
		return json.Number(node.Value), nil
	case node.ShortTag() == "!!timestamp":
		return node.Value, nil
	}
	err = node.Decode(&value)
	if err == nil {
		_, err = json.Marshal(value)
	}
	if err != nil {
		return nil, fmt.Errorf("%d: JSON has no value %.40q", node.Line, node.Value)
	}
	return value, nil
}

func objectOf(node *yaml.Node) (object, error) {
	members := object{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if _, repeated := members[key.Value]; repeated {
			return nil, fmt.Errorf("%d: the key %q is given twice", key.Line, key.Value)
		}
		value, err := valueOf(pair[1])
		if err != nil {
			return nil, err
		}
		members[key.Value] = value
	}
	return members, nil
}
