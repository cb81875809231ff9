package status

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// backOffReset is how long a container must run for the kubelet to forget its crashes.
const backOffReset = 10 * time.Minute

// container is an app container, an init container or a sidecar. Debug containers do not count.
type container struct {
	*corev1.ContainerStatus
	pod  *corev1.Pod
	init bool
}

func containersOf(pod *corev1.Pod) []container {
	inits, apps := pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses
	all := make([]container, 0, len(inits)+len(apps))
	for i := range inits {
		all = append(all, container{&inits[i], pod, true})
	}
	for i := range apps {
		all = append(all, container{&apps[i], pod, false})
	}
	return all
}

func cannotPull(c container) bool {
	return c.waitsWith("ImagePullBackOff", "ErrImagePull", "InvalidImageName",
		"ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed")
}

func misconfigured(c container) bool {
	return c.waitsWith("CreateContainerConfigError", "CreateContainerError", "PreCreateHookError", "PreStartHookError")
}

func looping(c container) bool {
	if c.waitsWith("CrashLoopBackOff", "RunContainerError", "PostStartHookError") {
		return true
	}
	// For much of each back-off the kubelet shows the container as terminated, not waiting.
	phase, death := c.pod.Status.Phase, c.State.Terminated
	return (phase == corev1.PodPending || phase == corev1.PodRunning) &&
		death != nil && c.RestartCount >= 1 && ranBriefly(death) && c.dueToRestart()
}

func loopingOnOOM(c container) bool  { return lastDiedOfOOM(c) && looping(c) }
func deadOfOOM(c container) bool     { return isOOM(c.State.Terminated) }
func lastDiedOfOOM(c container) bool { return isOOM(c.latestTermination()) }

// isOOM ignores the exit code: 137 is any SIGKILL, and an OOM kill can exit 0.
func isOOM(death *corev1.ContainerStateTerminated) bool {
	return death != nil && death.Reason == "OOMKilled"
}

// ranBriefly counts a run that never started as brief: its start is missing or in 1970.
func ranBriefly(death *corev1.ContainerStateTerminated) bool {
	return death.StartedAt.UTC().Year() <= 1970 || death.FinishedAt.Sub(death.StartedAt.Time) < backOffReset
}

func (c container) waitsWith(reasons ...string) bool {
	return c.State.Waiting != nil && slices.Contains(reasons, c.State.Waiting.Reason)
}

func (c container) latestTermination() *corev1.ContainerStateTerminated {
	return cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
}

func (c container) dueToRestart() bool {
	policy := podPolicy(c.pod)
	if own := c.spec().RestartPolicy; own != nil {
		policy = corev1.RestartPolicy(*own)
	} else if c.init && policy == corev1.RestartPolicyAlways {
		policy = corev1.RestartPolicyOnFailure
	}
	failed := c.State.Terminated.ExitCode != 0 || deadOfOOM(c)
	return policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && failed
}

func (c container) spec() *corev1.Container {
	specs := c.pod.Spec.Containers
	if c.init {
		specs = c.pod.Spec.InitContainers
	}
	for i := range specs {
		if specs[i].Name == c.Name {
			return &specs[i]
		}
	}
	return &corev1.Container{}
}
