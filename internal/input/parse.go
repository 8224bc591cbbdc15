package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Parse gives the one document of a YAML or JSON file as a tree with line numbers. The tree is safe
// to walk with its aliases written out: its depth and size are within the limits.
func Parse(file string, data []byte) (*yaml.Node, error) {
	data = UTF8(data)
	if strings.EqualFold(filepath.Ext(file), ".json") {
		return parseJSON(file, data)
	}
	if len(data) > maxYAMLMiB<<20 {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %d MiB for YAML; JSON needs a name that ends in .json", file, maxYAMLMiB)
	}
	return parseYAML(file, data)
}

const (
	maxDepth = 100
	// maxAliased is how many values the aliases of a document may add to it.
	maxAliased = 100_000
	// maxTextMiB bounds the text of a document with its aliases written out.
	maxTextMiB = 32
	// maxValues bounds the tree of a JSON file, which can take sixty times the memory of its text.
	maxValues = 2_000_000
	// maxYAMLMiB does the same for YAML, whose tree the library builds whole.
	maxYAMLMiB = 8
)

// An allowance is what a tree may still hold.
type allowance struct{ values, bytes int }

// withinLimits spends the allowance on all that the tree holds with its aliases written out.
func withinLimits(file string, node *yaml.Node, depth int, left *allowance) error {
	left.values--
	if left.values < 0 {
		return fmt.Errorf("%s:%d: aliases expand to more than the limit of %d values", file, node.Line, maxAliased)
	}
	if depth > maxDepth {
		return fmt.Errorf("%s:%d: values are nested more than %d deep", file, node.Line, maxDepth)
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	left.bytes -= len(node.Value)
	if left.bytes < 0 {
		return fmt.Errorf("%s:%d: aliases expand to more than the limit of %d MiB", file, node.Line, maxTextMiB)
	}
	for _, child := range node.Content {
		if err := withinLimits(file, child, depth+1, left); err != nil {
			return err
		}
	}
	return nil
}

func parseYAML(file string, data []byte) (*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.MappingNode, Line: 1}
	// Text copied from a web page has no-break spaces, which look like spaces but are none to YAML.
	decoder := yaml.NewDecoder(bytes.NewReader(bytes.ReplaceAll(data, []byte("\u00a0"), []byte(" "))))
	for found := false; ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return root, withinLimits(file, root, 0, &allowance{2*len(data) + maxAliased, maxTextMiB << 20})
		}
		if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
			line := max(syntax.Mark.Line, 1)
			return nil, fmt.Errorf("%s:%d: not valid YAML: %s%s", file, line, syntax.Message, tabHint(data, line))
		}
		if err != nil {
			return nil, FileError(file, err)
		}
		if len(document.Content) == 0 || isNull(document.Content[0]) {
			continue
		}
		if found {
			return nil, fmt.Errorf("%s:%d: a second document starts here; keep one to a file", file, document.Line)
		}
		root = document.Content[0]
		found = true
	}
}

// tabHint names the commonest cause of an error, which the library does not.
func tabHint(data []byte, number int) string {
	for line := range bytes.Lines(data) {
		number--
		if number == 0 && bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")) {
			return "; indent with spaces, not with tabs"
		}
	}
	return ""
}

// parseJSON exists because YAML refuses some JSON, and encoding/json keeps no line numbers.
func parseJSON(file string, data []byte) (*yaml.Node, error) {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		return nil, fmt.Errorf("%s:%d: not valid JSON: %w", file, line, syntax)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	line, offset, values := 1, int64(0), 0
	var next func() *yaml.Node
	next = func() *yaml.Node {
		values++
		token, _ := decoder.Token() // the text is known to be valid
		line += bytes.Count(data[offset:decoder.InputOffset()], []byte("\n"))
		offset = decoder.InputOffset()
		node := &yaml.Node{Kind: yaml.ScalarNode, Line: line}
		switch token := token.(type) {
		case json.Delim:
			node.Kind = yaml.SequenceNode
			if token == '{' {
				node.Kind = yaml.MappingNode
			}
			for values <= maxValues && decoder.More() {
				node.Content = append(node.Content, next())
			}
			_, _ = decoder.Token()
		case string:
			node.Value, node.Tag = token, "!!str"
		case nil:
			node.Tag = "!!null"
		default:
			node.Value = fmt.Sprint(token)
		}
		return node
	}
	root := next()
	if values > maxValues {
		return nil, fmt.Errorf("%s:%d: the file has more than the limit of %d values", file, line, maxValues)
	}
	return root, withinLimits(file, root, 0, &allowance{len(data), 3 * len(data)}) // a bad byte becomes three
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}
