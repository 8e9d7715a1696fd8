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

// StartServices starts services in order, each once the last is ready or has failed. They run beside the container's jobs,
// until a call such as a checkout or a snapshot kills them. The result describes those that failed, and is empty if none did.
func (c *Container) StartServices(ctx context.Context, services []project.Service, tag journal.Tag, log io.Writer) (string, error) {
	var failures []string
	for _, service := range services {
		job := Job{Step: policy.StepGate, Tag: tag, service: &guest.Service{
			Port: service.Port, Health: service.Health, Timeout: service.Timeout, Log: ServiceLog(service.Name),
		}}
		c.serving = true
		result, output, err := c.RunScript(ctx, service.Start, job, log)
		if err != nil {
			return "", err
		} else if !result.OK() {
			failures = append(failures, strings.TrimSpace(fmt.Sprintf("The service %s %s\n%s", service.Name, result.Failure(), output)))
		}
	}
	return strings.Join(failures, "\n"), nil
}

// StopServices kills the services, and whatever else the jobs beside them left.
func (c *Container) StopServices(ctx context.Context) error {
	if !c.serving || !c.Usable() {
		return nil
	}
	return c.call(ctx, c.client.KillServices)
}
