package sensitive

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"
)

// Past these limits the YAML library, which later decodes the same document, takes minutes.
const (
	maxKeys        = 1000
	maxExpandedMiB = 32
)

var (
	errTooWide  = fmt.Errorf("an object has more than the limit of %d keys", maxKeys)
	errTooLarge = fmt.Errorf("its aliases expand past the limit of %d MiB", maxExpandedMiB)
)

// jsonTree reads valid JSON with its numbers as they were written, all digits kept.
func jsonTree(text []byte) (tree any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	return tree
}

// A yamlTree turns YAML into the same shapes as jsonTree. It counts the bytes that it has seen.
type yamlTree struct{ size int }

func (t *yamlTree) read(text []byte) any {
	var document yaml.Node
	if yaml.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return t.value(document.Content[0])
}

func (t *yamlTree) overflowed() bool { return t.size > maxExpandedMiB<<20 }

func (t *yamlTree) value(node *yaml.Node) any {
	const overhead = 32
	if t.size += overhead + len(node.Value); t.overflowed() {
		return nil
	}
	switch node.Kind {
	case yaml.AliasNode:
		t.size += 16 * overhead // keeps the stack small under an alias that holds itself
		return t.value(node.Alias)
	case yaml.SequenceNode:
		var list []any
		for _, item := range node.Content {
			if list = append(list, t.value(item)); t.overflowed() {
				break
			}
		}
		return list
	case yaml.MappingNode:
		object := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			if object[fmt.Sprint(t.value(pair[0]))] = t.value(pair[1]); t.overflowed() {
				break
			}
		}
		return object
	}
	if node.ShortTag() == "!!null" {
		return nil
	}
	return node.Value
}

func tooWide(tree any) bool {
	switch tree := tree.(type) {
	case []any:
		return slices.ContainsFunc(tree, tooWide)
	case map[string]any:
		for _, value := range tree {
			if len(tree) > maxKeys || tooWide(value) {
				return true
			}
		}
	}
	return false
}
