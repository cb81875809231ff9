package status_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/computing-unit-exporter/computing-unit-exporter/status"
)

// A backend shows everyone the state, and only the unit's owner the reason.
func Example() {
	pod := &corev1.Pod{Status: corev1.PodStatus{
		Phase: corev1.PodRunning,
		ContainerStatuses: []corev1.ContainerStatus{{
			Name:                 "main",
			RestartCount:         7,
			State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137}},
		}},
	}}

	verdict := status.Of(pod, nil) // pass the pod's Node if you may read it
	fmt.Println(verdict.State)

	fmt.Println(verdict.Code, verdict.Code.Responder())
	fmt.Println(verdict.Code.Advice())
	fmt.Println(status.DetailsOf(pod, verdict))
	// Output:
	// Failed
	// oom_crash_loop owner
	// The unit keeps running out of memory and restarting. Recreate it with more memory, or process less data at once.
	// container main, 7 restarts, exit code 137: CrashLoopBackOff
}
