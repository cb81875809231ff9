package status

import "slices"

// State is the coarse answer to "how is this unit?".
type State string

// The five states.
const (
	Running     State = "Running"
	Pending     State = "Pending"
	Failed      State = "Failed"
	Unknown     State = "Unknown"
	Terminating State = "Terminating"
)

// States lists every state.
func States() []State { return []State{Running, Pending, Failed, Unknown, Terminating} }

// Responder is who must act on a code.
type Responder string

// The responders.
const (
	Nobody   Responder = ""
	Owner    Responder = "owner"
	Platform Responder = "platform"
)

// Code says why a unit is in its state. The set is closed, so a code is safe
// as a label value; the kubelet's own reasons are not.
type Code string

// The reason codes.
const (
	None              Code = "none"
	NodeUnreachable   Code = "node_unreachable"
	Disrupted         Code = "disrupted"
	RejectedByNode    Code = "rejected_by_node"
	EvictedNodeMemory Code = "evicted_node_memory"
	EvictedNodeDisk   Code = "evicted_node_disk"
	EvictedDisk       Code = "evicted_disk"
	Evicted           Code = "evicted"
	NodeShutdown      Code = "node_shutdown"
	DeadlineExceeded  Code = "deadline_exceeded"
	ImagePull         Code = "image_pull"
	OOMCrashLoop      Code = "oom_crash_loop"
	CrashLoop         Code = "crash_loop"
	ConfigError       Code = "config_error"
	OOMKilled         Code = "oom_killed"
	Stopped           Code = "stopped"
	Unschedulable     Code = "unschedulable"
	Gated             Code = "gated"
	NotReady          Code = "not_ready"
	OOMRecovered      Code = "oom_recovered"
	Completed         Code = "completed"
)

var guidance = map[Code]struct {
	responder Responder
	advice    string
}{
	None:              {Nobody, "Kubernetes reports no fault. If the unit stays Pending or Terminating for long, ask an administrator to read its events."},
	NodeUnreachable:   {Platform, "The unit's node stopped answering. Ask an administrator to check the node, and recreate the unit if it does not come back."},
	Disrupted:         {Platform, "The cluster removed the unit to drain its node or to make room for other work. Recreate it."},
	RejectedByNode:    {Platform, "The node refused to start the unit. Recreate it, and ask an administrator to check the node if it happens again."},
	EvictedNodeMemory: {Platform, "The unit was evicted because its node ran low on memory. Recreate it, and ask an administrator to check the memory requests on that node."},
	EvictedNodeDisk:   {Platform, "The unit was evicted because its node ran low on disk. Recreate it, and ask an administrator to free or add disk on that node."},
	EvictedDisk:       {Owner, "The unit was evicted for using more local disk than it may. Recreate it and keep less data on local disk."},
	Evicted:           {Platform, "The unit was evicted from its node. Recreate it, and call an administrator if it happens again."},
	NodeShutdown:      {Platform, "The unit stopped because its node shut down. Recreate it."},
	DeadlineExceeded:  {Owner, "The unit reached its time limit and was stopped. Recreate it, with a longer limit if the work needs one."},
	ImagePull:         {Platform, "The unit's image cannot be pulled. Ask an administrator to check the image name, the registry and its credentials."},
	OOMCrashLoop:      {Owner, "The unit keeps running out of memory and restarting. Recreate it with more memory, or process less data at once."},
	CrashLoop:         {Platform, "The unit keeps crashing and restarting. Ask an administrator to read the log of its last run."},
	ConfigError:       {Platform, "A container of the unit cannot be created, often because a Secret or ConfigMap is missing. Ask an administrator to fix its configuration."},
	OOMKilled:         {Owner, "The unit ran out of memory and will not restart. Recreate it with more memory."},
	Stopped:           {Platform, "The unit stopped and will not restart. Recreate it, and call an administrator if it happens again."},
	Unschedulable:     {Platform, "No node can take the unit yet. If it keeps waiting, request fewer resources or ask an administrator for more capacity."},
	Gated:             {Platform, "A scheduling gate, such as a quota queue, holds the unit back. If it keeps waiting, ask an administrator what the gate waits for."},
	NotReady:          {Platform, "The unit runs but is not ready. If that lasts, ask an administrator to check its containers and its node."},
	OOMRecovered:      {Owner, "The unit ran out of memory and restarted, losing the work in progress. Give it more memory if that happens again."},
	Completed:         {Nobody, "The unit ran to its end. Delete it when it is no longer needed."},
}

// Responder returns who must act; it is Nobody for None and Completed.
func (c Code) Responder() Responder { return guidance[c].responder }

// Advice says what happened and what to do. It is constant text, safe to show to anyone.
func (c Code) Advice() string { return guidance[c].advice }

// Codes lists every code, in the order of the table.
func Codes() []Code { return codesWhere(func(Verdict) bool { return true }) }

// LossCodes lists the codes that a lost unit can have.
func LossCodes() []Code { return codesWhere(func(v Verdict) bool { return v.Lost }) }

func codesWhere(keep func(Verdict) bool) []Code {
	var codes []Code
	for _, row := range table {
		if keep(row.verdict) && !slices.Contains(codes, row.verdict.Code) {
			codes = append(codes, row.verdict.Code)
		}
	}
	return codes
}
