package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/computing-unit-exporter/computing-unit-exporter/internal/explain"
)

const pipeWidth, narrowestTerminal = 80, 40

func runExplain(ctx context.Context, o *options, stdin io.Reader, stdout, stderr io.Writer) error {
	for _, name := range o.podNames {
		if info, err := os.Stat(name); err == nil && !info.IsDir() && slices.Contains([]string{".json", ".yaml", ".yml"}, path.Ext(name)) {
			return fmt.Errorf("%s is a file, not a pod; put -f before each file", name)
		}
	}
	if len(o.podNames) == 1 {
		o.selection.Name = path.Base(o.podNames[0])
	}
	if len(o.selection.Namespaces) == 0 {
		o.selection.Namespaces = namespacesOf(o.podNames)
	}
	survey, sinks := explain.NewSurvey()
	source, err := connect(o, stdin, sinks, slog.New(explain.NewWarnings(stderr)))
	if err == nil && source != nil {
		err = source.List(ctx)
	}
	if err != nil {
		return err
	}

	report, absent := survey.Report(o.podNames)
	switch {
	case len(absent) > 0 && len(report.Units) == 0:
	case o.output == "json":
		err = json.MarshalEncode(jsontext.NewEncoder(stdout, jsontext.WithIndent("  ")), report)
	default:
		layout := explain.Layout{Width: pipeWidth, ShowHealthy: o.all || len(o.podNames) > 0, Selection: o.selection.String()}
		if terminal, ok := stdout.(*os.File); ok && term.IsTerminal(int(terminal.Fd())) {
			layout.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
			if width, _, _ := term.GetSize(int(terminal.Fd())); width >= narrowestTerminal {
				layout.Width = width
			}
		}
		err = report.WriteTable(stdout, layout)
	}
	if len(absent) > 0 {
		return fmt.Errorf("no pod named %s matches %s", strings.Join(absent, " or "), o.selection)
	}
	return err
}

// namespacesOf returns the namespaces of names that all have one. A Role in those is then enough.
func namespacesOf(names []string) (namespaces []string) {
	for _, name := range names {
		namespace, _, qualified := strings.Cut(name, "/")
		if !qualified || namespace == "pod" || namespace == "pods" || len(validation.IsDNS1123Label(namespace)) > 0 {
			return nil
		}
		namespaces = append(namespaces, namespace)
	}
	return namespaces
}
