package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/computing-unit-exporter/computing-unit-exporter/internal/explain"
)

const pipeWidth, narrowestTerminal = 80, 40

func runExplain(ctx context.Context, o *options, stdin io.Reader, stdout, stderr io.Writer) error {
	if len(o.podNames) == 1 {
		o.selection.Name = path.Base(o.podNames[0])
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
