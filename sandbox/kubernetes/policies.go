package kubernetes

import (
	"context"
	"reflect"
	"slices"

	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ownPolicies close the sandboxes' network, and open the probe's even where the namespace denies by default. The probe's port admits any
// source. A selector would reject a pod that the network plugin does not know yet, and so hide that this pod can get out.
func ownPolicies() []networking.NetworkPolicy {
	policy := func(role string) networking.NetworkPolicy {
		return networking.NetworkPolicy{
			Name: "ralph-" + role, Labels: map[string]string{managerLabel: "ralph"},
			Spec: networking.NetworkPolicySpec{
				PodSelector: meta.LabelSelector{MatchLabels: map[string]string{roleLabel: role}},
				PolicyTypes: []networking.PolicyType{networking.PolicyTypeIngress, networking.PolicyTypeEgress},
			},
		}
	}
	ralphs := []networking.NetworkPolicyPeer{{PodSelector: &meta.LabelSelector{MatchLabels: map[string]string{managerLabel: "ralph"}}}}
	probe := policy(roleProbe)
	probe.Spec.Ingress = []networking.NetworkPolicyIngressRule{
		{Ports: []networking.NetworkPolicyPort{{Protocol: new(core.ProtocolTCP), Port: new(intstr.Parse(probePort))}}},
	}
	probe.Spec.Egress = []networking.NetworkPolicyEgressRule{{To: ralphs}}
	return []networking.NetworkPolicy{policy(roleSandbox), probe}
}

// checkPolicies creates those of ralph's policies that are missing. Policies are additive, so it fails if any other policy allows traffic
// for a sandbox. The probe could miss such an opening.
func (e *engine) checkPolicies(ctx context.Context) error {
	var found networking.NetworkPolicyList
	if err := e.api.list(ctx, policies, "", &found); err != nil {
		return err
	}
	if at := slices.IndexFunc(found.Items, opensSandboxes); at >= 0 {
		return unfit("the NetworkPolicy %s allows traffic for ralph's pods, and policies add up: make its podSelector leave out %s=%s, "+
			"or give ralph a namespace of its own",
			found.Items[at].Name, roleLabel, roleSandbox)
	}
	for _, own := range ownPolicies() {
		if at := slices.IndexFunc(found.Items, func(p networking.NetworkPolicy) bool { return p.Name == own.Name }); at >= 0 {
			if !reflect.DeepEqual(found.Items[at].Spec, own.Spec) {
				return unfit("the NetworkPolicy %s is not as ralph makes it: delete it, and ralph makes it anew", own.Name)
			}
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
	// The owner and volume labels differ from pod to pod, so assume that some sandbox meets any requirement on them.
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		return r.Key() != ownerLabel && r.Key() != volumeLabel && !r.Matches(labels.Set(labelsOf("", roleSandbox)))
	})
}
