package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
)

const deleted = "it was deleted"

// state is what matters of a pod's status.
type state struct {
	ip, imageID string
	// running is set once both containers have started.
	running bool
	// waiting is Kubernetes' reason why they have not, and cannotPull says that it is the image.
	waiting    string
	cannotPull bool
	// exit is how the job's container ended.
	exit *core.ContainerStateTerminated
	// lost says how the cluster took the pod away. Its exit is then not the job's doing.
	lost string
	// gone is set for a pod that no longer exists, or is past starting anything.
	gone bool
}

func stateOf(pod *core.Pod) state {
	status := pod.Status
	s := state{ip: status.PodIP, gone: status.Phase == core.PodFailed || status.Phase == core.PodSucceeded}
	if pod.DeletionTimestamp != nil {
		s.lost = deleted
	}
	for _, condition := range status.Conditions {
		if condition.Type == core.DisruptionTarget && condition.Status == core.ConditionTrue {
			s.lost = reason(condition.Reason, condition.Message)
		} else if condition.Type == core.PodScheduled && condition.Status == core.ConditionFalse {
			s.waiting = reason(condition.Reason, condition.Message)
		}
	}
	if status.Reason != "" {
		s.lost = reason(status.Reason, status.Message)
	}
	started := 0
	for _, container := range status.ContainerStatuses {
		if container.Name == jobName {
			s.imageID, s.exit = container.ImageID, container.State.Terminated
		}
		if waiting := container.State.Waiting; waiting == nil && (container.Name == jobName || container.Name == sidecarName) {
			started++
		} else if waiting != nil && waiting.Reason != "ContainerCreating" {
			s.waiting = reason(waiting.Reason, waiting.Message)
			s.cannotPull = slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}, waiting.Reason)
		}
	}
	s.running = started == 2
	return s
}

func reason(name, message string) string {
	return strings.TrimSuffix(name+": "+strings.TrimRight(message, ". \n"), ": ")
}

// then returns the state after an update. The first known reason for the job's end is kept.
func (s state) then(next state) state {
	if s.exit != nil {
		next.exit, next.lost = s.exit, s.lost
	} else if next.lost = cmp.Or(s.lost, next.lost); next.gone && next.exit == nil {
		next.lost = cmp.Or(next.lost, deleted)
	}
	return next
}

// over reports whether the job's processes are known to have ended.
func (s state) over() bool { return s.gone || s.exit != nil }
