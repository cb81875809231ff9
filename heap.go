package main

import (
	"net/http"
	"os"
	"runtime/debug"
	"sync"
)

// The heap is nearly all long-lived records, so Go's default would double it for little gain.
// The first list makes much garbage beside half the final heap, and can afford more room.
const gcPercentAtStart, gcPercentWhenServing = 60, 25

// withTightHeap tunes the garbage collector, unless GOGC does: now, and again at the first full scrape.
func withTightHeap(metrics http.Handler, ready func() bool) http.Handler {
	if os.Getenv("GOGC") != "" {
		return metrics
	}
	debug.SetGCPercent(gcPercentAtStart)
	tighten := sync.OnceFunc(func() { debug.SetGCPercent(gcPercentWhenServing) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ready() {
			tighten()
		}
		metrics.ServeHTTP(w, r)
	})
}
