package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/server"
	"github.com/wick/wick/tokenizer"
)

// A servedModel is a model, and where it was named.
type servedModel struct {
	server.Source
	place string // the config file and its line, or "" for -m
}

// A configFile is the YAML file of --config.
type configFile struct {
	cmd   *cobra.Command
	path  string
	names map[string]int // the line of each name and alias
}

func readServeConfig(cmd *cobra.Command, path string) ([]servedModel, error) {
	text, err := readText(cmd, path)
	if err != nil {
		return nil, err
	}
	f := &configFile{cmd: cmd, path: path, names: map[string]int{}}
	root, err := f.parse(text)
	if err != nil {
		return nil, err
	}
	var models []servedModel
	err = f.eachKey(root, "the file", func(key, list *yaml.Node) error {
		if key.Value != "models" {
			return f.mistake(key, "there is no setting %q; the file has only models, and flags set the rest", key.Value)
		}
		return f.eachKey(list, "models", func(name, settings *yaml.Node) error {
			m, err := f.model(name, settings)
			models = append(models, m)
			return err
		})
	})
	if err == nil && models == nil {
		err = fmt.Errorf("%s names no model; list each under models:, with its settings", path)
	}
	return models, err
}

var syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

func (f *configFile) parse(text string) (*yaml.Node, error) {
	var first, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return &yaml.Node{Tag: "!!null"}, nil
	}
	if err == nil {
		err = decoder.Decode(&second)
	}
	switch {
	case err == nil && second.Content[0].Tag != "!!null":
		return nil, f.mistake(&second, "a second document starts here; list all the models in one")
	case err == nil, errors.Is(err, io.EOF):
		return first.Content[0], nil
	}
	if at := strings.Index("\n"+text, "\n\t"); at >= 0 {
		return nil, fmt.Errorf("%s:%d: YAML is indented with spaces, not tabs", f.path, lineAt(text, at))
	}
	if at := strings.Index(text, "\u00a0"); at >= 0 {
		return nil, fmt.Errorf("%s:%d: this has a no-break space; type an ordinary one", f.path, lineAt(text, at))
	}
	if match := syntaxError.FindStringSubmatch(err.Error()); match != nil {
		return nil, fmt.Errorf("%s:%s: this is not YAML: %s", f.path, cmp.Or(match[1], "1"), match[2])
	}
	return nil, fmt.Errorf("%s: %w", f.path, err)
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

func (f *configFile) place(node *yaml.Node) string { return fmt.Sprintf("%s:%d", f.path, node.Line) }

func (f *configFile) mistake(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s: %s", f.place(node), fmt.Sprintf(format, args...))
}

// eachKey calls visit with the keys and values of a mapping, which may be empty.
func (f *configFile) eachKey(mapping *yaml.Node, what string, visit func(key, value *yaml.Node) error) error {
	if mapping = cmp.Or(mapping.Alias, mapping); mapping.Kind != yaml.MappingNode && mapping.Tag != "!!null" {
		return f.mistake(mapping, "%s must be lines of the form name: value, indented alike", what)
	}
	lines := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		if line, taken := lines[key.Value]; taken {
			return f.mistake(key, "%s is already on line %d", key.Value, line)
		}
		lines[key.Value] = key.Line
		if err := visit(key, cmp.Or(value.Alias, value)); err != nil {
			return err
		}
	}
	return nil
}

func (f *configFile) model(name, settings *yaml.Node) (m servedModel, err error) {
	m.Name, m.Model, m.place = name.Value, f.beside(name.Value), f.place(name)
	if err := f.claim(name); err != nil {
		return m, err
	}
	return m, f.eachKey(settings, "the settings of "+m.Name, func(key, value *yaml.Node) error {
		return f.set(&m.Source, key, value)
	})
}

func (f *configFile) set(s *server.Source, key, value *yaml.Node) (err error) {
	text := strings.TrimSpace(value.Value)
	switch key.Value {
	case "aliases":
		s.Aliases, err = f.aliases(value)
		return err
	case "preload":
		if value.Decode(&s.Preload) != nil {
			return f.mistake(value, "preload must be true or false")
		}
		return nil
	case "model":
		s.Model = f.beside(text)
	case "lora":
		s.LoRA = f.beside(text)
	case "draft":
		s.Draft = f.beside(text)
	case "mmproj":
		s.Projector = f.beside(text)
	case "quant":
		s.Quant, err = text, checkQuant(f.cmd.Context(), text)
	case "chat-template":
		s.ChatTemplate, err = f.template(f.beside(text))
	default:
		return f.mistake(key, "there is no setting %q; a model has model, aliases, quant, lora, chat-template, draft, "+
			"mmproj and preload", key.Value)
	}
	if value.Kind != yaml.ScalarNode || value.Tag == "!!null" || text == "" {
		return f.mistake(key, "%s needs one value", key.Value)
	}
	if err != nil {
		return f.mistake(value, "%v", err)
	}
	return nil
}

func (f *configFile) aliases(value *yaml.Node) (names []string, _ error) {
	list := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		list = value.Content
	} else if strings.Contains(value.Value, ",") {
		return nil, f.mistake(value, "put several aliases in brackets: [%s]", value.Value)
	}
	for _, alias := range list {
		if err := f.claim(alias); err != nil {
			return nil, err
		}
		names = append(names, alias.Value)
	}
	return names, nil
}

// claim takes a name for one model.
func (f *configFile) claim(name *yaml.Node) error {
	if name.Kind != yaml.ScalarNode || name.Value == "" {
		return f.mistake(name, "a name must be a word or a text in quotes")
	}
	if line, taken := f.names[name.Value]; taken {
		return f.mistake(name, "the name %s is taken on line %d", name.Value, line)
	}
	f.names[name.Value] = name.Line
	return nil
}

// beside returns a name as a path from the file's folder, if it is written as a relative path or there is such a file.
func (f *configFile) beside(name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		home, _ := os.UserHomeDir() // Without one, the path is not found.
		return filepath.Join(home, rest)
	}
	path := filepath.Join(filepath.Dir(f.path), name)
	if _, err := os.Stat(path); filepath.IsAbs(name) || err != nil && !strings.HasPrefix(name, ".") {
		return name
	}
	path, _ = filepath.Abs(path) // So it cannot be taken for a hub name.
	return path
}

func (f *configFile) template(path string) (string, error) {
	source, err := readTemplate(f.cmd, path)
	if err == nil {
		_, err = tokenizer.ParseChatTemplate(source, nil)
	}
	return source, err
}

// checkQuant has the loader judge a mix, which it does before it looks at any file.
func checkQuant(ctx context.Context, mix string) error {
	checkpoint, err := loader.Open(ctx, "owner/name", loader.Quantize(mix), loader.Offline())
	if err != nil {
		return err
	}
	return checkpoint.Close()
}
