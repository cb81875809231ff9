package collector

import (
	"context"
	"log/slog"
	"slices"

	"github.com/computing-unit-exporter/computing-unit-exporter/status"
)

// pastKillsKept bounds the memory of kills that a pod no longer shows. A few
// are kept in case the kubelet drops a termination and then reports it again.
const pastKillsKept = 4

// history is what has been counted for a unit. It goes when the unit goes.
type history struct {
	kills []status.OOMKill
	// settled means that the unit can no longer count as a loss.
	settled bool
}

// counters count each event once. What is not news was already so in the first
// list: it is remembered, so that it never counts.
type counters struct {
	log      *slog.Logger
	identity []string
	oomKills int
	losses   map[status.Code]int
}

func (c *counters) noteKills(u *unit, shown []status.OOMKill, isNews bool) {
	for _, kill := range shown {
		if isNews && !slices.Contains(u.kills, kill) {
			c.oomKills++
			c.logEvent("OOM kill in unit", u, u.verdict().Code)
		}
	}
	past := slices.DeleteFunc(u.kills, func(kill status.OOMKill) bool { return slices.Contains(shown, kill) })
	u.kills = slices.Concat(shown, past[:min(len(past), pastKillsKept)])
}

func (c *counters) noteFate(u *unit, verdict status.Verdict, isNews bool, nodes availability) {
	switch {
	case u.settled:
	case verdict.Lost:
		u.settled = true
		if isNews {
			c.losses[verdict.Code]++
			c.logEvent("Unit lost", u, verdict.Code)
		}
	case verdict.Code == status.Completed:
		u.settled = true
	case verdict.State == status.Terminating:
		// Its owner deleted it, and what then becomes of the node makes that no loss.
		// While nodes are down, though, a drain looks just the same.
		u.settled = !isNews || nodes != sourceDown
	}
}

func (c *counters) logEvent(message string, u *unit, code status.Code) {
	var attrs []slog.Attr
	for i, name := range c.identity {
		attrs = append(attrs, slog.String(name, u.identity[i]))
	}
	attrs = append(attrs, slog.String("node", u.node.name), slog.String("reason_code", string(code)))
	c.log.LogAttrs(context.Background(), slog.LevelInfo, message, attrs...)
}
