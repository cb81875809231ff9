package explain

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	corev1 "k8s.io/api/core/v1"

	"github.com/computing-unit-exporter/computing-unit-exporter/cpu"
	"github.com/computing-unit-exporter/computing-unit-exporter/internal/fixture"
)

func TestColoursChangeNothingElse(t *testing.T) {
	survey, sinks := NewSurvey()
	for id, change := range []fixture.Change{fixture.Healthy, fixture.Evicted, fixture.Unschedulable("4")} {
		sinks.Pods.Put(fixture.Unit("units", id, "a", change))
	}
	sinks.Pods.SetCurrent("", true)
	report, _ := survey.Report(nil)
	draw := func(colour bool) string {
		var out strings.Builder
		if err := report.WriteTable(&out, Layout{Width: 80, Colour: colour, ShowHealthy: true}); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	for _, want := range []string{"\x1b[32mRunning", "\x1b[33mPending", "\x1b[31mFailed"} {
		if !strings.Contains(draw(true), want) {
			t.Errorf("no %q in %q", want, draw(true))
		}
	}
	if ansi.Strip(draw(true)) != draw(false) {
		t.Errorf("with colours:\n%s\nwithout:\n%s", draw(true), draw(false))
	}
}

func TestAListThatBrokeOffIsNotUsed(t *testing.T) {
	survey, sinks := NewSurvey()
	sinks.Pods.Put(fixture.Unit("units", 1, "a"))
	sinks.Pods.SetCurrent("", true)
	sinks.Nodes.Put(fixture.Node("a", corev1.ConditionUnknown))
	sinks.Pools.Put(cpu.Pool{Name: "first of several"})
	if report, _ := survey.Report(nil); len(report.Pools) > 0 || report.Units[0].urgency() != healthy {
		t.Errorf("got %+v", report)
	}
}
