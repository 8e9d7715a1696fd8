package kubernetes

import (
	"context"
	"slices"

	networking "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// ownPolicies close the sandboxes' network, and let the probe's pods talk to any
// of ralph's even where the namespace denies by default. So between the probe and
// a sandbox, nothing but the sandbox's own policy is in the way.
func ownPolicies() []networking.NetworkPolicy {
	policy := func(role string) networking.NetworkPolicy {
		return networking.NetworkPolicy{
			ObjectMeta: meta.ObjectMeta{Name: "ralph-" + role, Labels: map[string]string{managerLabel: "ralph"}},
			Spec: networking.NetworkPolicySpec{
				PodSelector: meta.LabelSelector{MatchLabels: map[string]string{roleLabel: role}},
				PolicyTypes: []networking.PolicyType{networking.PolicyTypeIngress, networking.PolicyTypeEgress},
			},
		}
	}
	ralphs := []networking.NetworkPolicyPeer{{PodSelector: &meta.LabelSelector{MatchLabels: map[string]string{managerLabel: "ralph"}}}}
	probe := policy(roleProbe)
	probe.Spec.Ingress = []networking.NetworkPolicyIngressRule{{From: ralphs}}
	probe.Spec.Egress = []networking.NetworkPolicyEgressRule{{To: ralphs}}
	return []networking.NetworkPolicy{policy(roleSandbox), probe}
}

// checkPolicies creates those of ralph's that are missing. Policies add up, so
// it refuses any other that lets a sandbox talk, which no probe would be sure to find.
func (e *engine) checkPolicies(ctx context.Context) error {
	var found networking.NetworkPolicyList
	if err := e.api.list(ctx, policies, "", &found); err != nil {
		return err
	}
	if at := slices.IndexFunc(found.Items, opensSandboxes); at >= 0 {
		return unfit("the NetworkPolicy %s allows traffic for ralph's pods, and policies add up: make its podSelector leave out %s=%s, or give ralph a namespace of its own",
			found.Items[at].Name, roleLabel, roleSandbox)
	}
	for _, own := range ownPolicies() {
		if slices.ContainsFunc(found.Items, func(p networking.NetworkPolicy) bool { return p.Name == own.Name }) {
			continue
		}
		if err := e.api.create(ctx, policies, &own, nil); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	return nil
}

func opensSandboxes(policy networking.NetworkPolicy) bool {
	spec := policy.Spec
	allows := len(spec.Ingress) > 0 && slices.Contains(spec.PolicyTypes, networking.PolicyTypeIngress) ||
		len(spec.Egress) > 0 && slices.Contains(spec.PolicyTypes, networking.PolicyTypeEgress)
	selector, err := meta.LabelSelectorAsSelector(&spec.PodSelector)
	if err != nil || !allows {
		return allows
	}
	requirements, _ := selector.Requirements()
	// The other labels differ from pod to pod, so some sandbox may have whatever is asked of them.
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		return r.Key() != ownerLabel && r.Key() != volumeLabel && !r.Matches(labels.Set(labelsOf("", roleSandbox)))
	})
}
