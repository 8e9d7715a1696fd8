package worktree

import (
	"context"
	"fmt"
	"io"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/policy"
	"ralph/sandbox/guest"
)

// ServiceLog is where a service's output goes, inside the container.
func ServiceLog(name string) string { return guest.Temp + "/service-" + name + ".log" }

// StartServices starts services in order, each once the last is up or has
// failed. They run beside the container's jobs, until it is asked for anything
// else. down describes those that failed, and is empty if none did.
func (b *Container) StartServices(ctx context.Context, services []project.Service, tag journal.Tag, log io.Writer) (down string, err error) {
	var failures []string
	for _, service := range services {
		job := Job{Step: policy.StepGate, Tag: tag, service: &guest.Service{
			Port: service.Port, Health: service.Health, Timeout: service.Timeout, Log: ServiceLog(service.Name),
		}}
		b.serving = true
		result, output, err := b.RunScript(ctx, service.Start, job, log)
		if err != nil {
			return "", err
		} else if !result.OK() {
			failures = append(failures, strings.TrimSpace(fmt.Sprintf("The service %s %s\n%s", service.Name, result.Failure(), output)))
		}
	}
	return strings.Join(failures, "\n"), nil
}

// StopServices kills the services, and whatever else the jobs beside them left.
func (b *Container) StopServices(ctx context.Context) error {
	if !b.serving || !b.Usable() {
		return nil
	}
	return b.do(ctx, b.client.Quiet)
}
