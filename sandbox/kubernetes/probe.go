package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"ralph/sandbox"
)

// errOpen is fatal during the probe. Once the probe has passed, it means one slow or faulty node, and is worth a retry.
var errOpen = errors.New("a sandbox reached another pod, in spite of a NetworkPolicy that allows it nothing")

const howToEnforce = "This cluster does not enforce NetworkPolicy: use one whose network plugin does, such as Calico or Cilium"

// isolation is the proof that the network is closed.
type isolation struct {
	// turn is a lock on the other fields that a context can interrupt. It is held for as long as a probe takes.
	turn chan struct{}
	// canary listens for the length of the run, and each sandbox must fail to reach it.
	// It is nil until a probe has passed.
	canary *shell
	image  sandbox.Image
}

func (i *isolation) lock(ctx context.Context) (unlock func(), err error) {
	select {
	case i.turn <- struct{}{}:
		return func() { <-i.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (e *engine) Isolate(ctx context.Context, image sandbox.Image, progress func(string)) error {
	unlock, err := e.isolation.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return retry(ctx, progress, func(ctx context.Context) error { return e.probe(ctx, image, progress) })
}

// currentCanary returns nil if isolation was never proved. Failing to reach a dead canary proves nothing, so then the probe runs again.
func (e *engine) currentCanary(ctx context.Context) (*shell, error) {
	unlock, err := e.isolation.lock(ctx)
	if err != nil {
		return nil, err
	}
	if canary := e.isolation.canary; canary != nil && !canary.alive() {
		// The probe has passed before, so treat any failure as transient: a network plugin takes a while to catch up after an outage.
		if failure := e.probe(ctx, e.isolation.image, nil); failure != nil {
			err = errors.New("probing the network again: " + failure.Error())
		}
	}
	canary := e.isolation.canary
	if unlock(); err != nil || canary == nil {
		return nil, err
	}
	return canary, e.checkPolicies(ctx)
}

// probe starts three pods: the canary, which listens; a control, which must reach it; and a sandbox, which must neither reach it nor be
// reachable. The caller holds the lock.
func (e *engine) probe(ctx context.Context, image sandbox.Image, progress func(string)) (err error) {
	if err := e.checkPolicies(ctx); err != nil {
		return err
	}
	var canary, control *shell
	var canaryErr error
	var starting sync.WaitGroup
	starting.Go(func() { canary, canaryErr = e.startShell(ctx, image, roleProbe, nil, nil) })
	control, err = e.startShell(ctx, image, roleProbe, nil, progress)
	starting.Wait()
	defer e.discard(control)
	if err = cmp.Or(err, canaryErr); err == nil {
		if err = tryControl(ctx, control, canary); err == nil {
			err = e.trySandbox(ctx, image, control, canary)
		}
	}
	if err != nil {
		e.discard(canary)
		return err
	}
	e.discard(e.isolation.canary)
	e.isolation.canary, e.isolation.image = canary, image
	return nil
}

func listen(ctx context.Context, pod *shell) error {
	listens, err := pod.try(ctx, "listen; opens 127.0.0.1:"+probePort)
	if err == nil && !listens {
		return unfit("the image cannot take part in the network probe: it needs git, and `git daemon` or BusyBox's nc")
	}
	return err
}

func tryControl(ctx context.Context, control, canary *shell) error {
	if err := listen(ctx, canary); err != nil {
		return err
	}
	reached, err := control.try(ctx, "opens "+canary.address())
	if err != nil || reached {
		return err
	}
	if _, err := canary.try(ctx, "true"); err != nil {
		return err
	}
	return unfit("the probe's own pods cannot reach each other, so a failure to connect would prove nothing: "+
		"let pods with the label %s=%s use TCP port %s between them",
		roleLabel, roleProbe, probePort)
}

func (e *engine) trySandbox(ctx context.Context, image sandbox.Image, control, canary *shell) error {
	subject, err := e.startShell(ctx, image, roleSandbox, canary, nil)
	if errors.Is(err, errOpen) {
		return unfit("%s. %s", err, howToEnforce)
	} else if err != nil {
		return err
	}
	defer e.discard(subject)
	if err := listen(ctx, subject); err != nil {
		return err
	}
	// The sandbox has failed to connect once, as it started. That might have been a busy node, so it gets longer.
	var closedOut bool
	var outErr error
	var both sync.WaitGroup
	both.Go(func() { closedOut, outErr = subject.try(ctx, "closes "+canary.address()+" 2") })
	closedIn, inErr := control.try(ctx, "closes "+subject.address()+" 2")
	both.Wait()
	controlled, controlErr := control.try(ctx, "reaches "+canary.address()+" 2")
	_, subjectErr := subject.try(ctx, "true")
	switch err := cmp.Or(outErr, inErr, controlErr, subjectErr); {
	case err != nil:
		return err
	case !closedOut:
		return unfit("%s. %s", errOpen, howToEnforce)
	case !closedIn:
		return unfit("another pod reached a sandbox, in spite of a NetworkPolicy that allows it nothing. %s", howToEnforce)
	case !controlled:
		return errors.New("the probe's own pods stopped reaching each other")
	}
	return nil
}
