package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

// Aliases may make a file this much larger. The library bounds their number, but not their bytes.
const (
	maxAliasGrowth = 20
	aliasAllowance = 16 << 20
)

func (l *loader) readYAML(text io.Reader) error {
	// Read before parsing, so that too large a file is refused before it costs much.
	data, err := io.ReadAll(&limited{text, maxYAMLSize})
	if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	tree := preparer{budget: aliasAllowance + maxAliasGrowth*len(data), anchors: map[*yaml.Node]int{}}
	for {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("invalid or cut-off YAML: %.200w", err)
		}
		if tree.budget -= tree.prepare(&root); tree.budget < 0 {
			return errors.New("its YAML aliases expand to far more than the file holds")
		}
		if err := l.readYAMLDocument(root.Content[0]); err != nil {
			return err
		}
	}
}

func (l *loader) readYAMLDocument(root *yaml.Node) error {
	if root.ShortTag() == "!!null" {
		return nil
	}
	// Items are converted one by one, and freed, so that the list is not held three times.
	var list []*yaml.Node
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if value := root.Content[i+1]; root.Content[i].Value == "items" && value.Kind == yaml.SequenceNode {
			list, value.Content = value.Content, nil
		}
	}
	doc := document{Items: items{loader: l}}
	if err := convert(root, &doc); err != nil {
		return err
	}
	if doc.Kind == "" {
		list = nil // it was cut off, and its last item would only hide that cause
	}
	for i, node := range list {
		var item envelope
		if err := convert(node, &item); err != nil {
			return err
		}
		doc.Items.add(item)
		list[i] = nil
	}
	return l.finish(doc)
}

// convert goes through JSON, the only form that Kubernetes' types can decode.
func convert[T document | envelope](node *yaml.Node, into *T) error {
	var value any
	if err := node.Decode(&value); err != nil {
		return fmt.Errorf("invalid YAML (several objects need --- between them): %.200w", err)
	}
	data, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("line %d: %w", node.Line, describe("", err))
	}
	return nil
}

type preparer struct {
	budget  int
	anchors map[*yaml.Node]int
}

// prepare returns the size of a node with its aliases expanded. On the way it keeps
// as text each scalar that decoding would alter: 05 would become 5, and 1e-999 zero.
func (p *preparer) prepare(node *yaml.Node) int {
	size := 1 + len(node.Value) + p.anchors[node.Alias]
	switch node.Tag {
	case "!!float", "!!timestamp":
		node.Tag = "!!str"
	case "!!int", "!!bool":
		if !jsontext.Value(node.Value).IsValid() {
			node.Tag = "!!str"
		}
	}
	for _, child := range node.Content {
		size = min(size+p.prepare(child), p.budget+1)
	}
	if node.Anchor != "" {
		p.anchors[node] = size
	}
	return size
}
