package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"ralph/sandbox"
)

// resource is a kind of object, with the path of its API group.
type resource struct{ group, name string }

var (
	pods     = resource{"/api/v1", "pods"}
	claims   = resource{"/api/v1", "persistentvolumeclaims"}
	events   = resource{"/api/v1", "events"}
	policies = resource{"/apis/networking.k8s.io/v1", "networkpolicies"}
)

// A pod costs three or four requests, and 200 workers start 400 pods at once.
const requestsPerSecond, requestBurst = 100, 800

// api is one namespace of a cluster.
type api struct {
	config    *rest.Config
	client    *rest.RESTClient
	namespace string
}

// silence turns off client-go's logging, which would mix with ralph's output. The same errors are returned anyway.
var silence = sync.OnceFunc(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })

// Resolved names the context that is current now, so that the settings mean the same cluster later.
func (s Settings) Resolved() Settings {
	if raw, err := load(s).RawConfig(); err == nil && s.Context == "" {
		s.Context = raw.CurrentContext
	}
	return s
}

func load(settings Settings) clientcmd.ClientConfig {
	silence()
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil
	overrides := &clientcmd.ConfigOverrides{CurrentContext: settings.Context}
	overrides.Context.Namespace = settings.Namespace
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

func connect(settings Settings) (*api, error) {
	loaded := load(settings)
	config, err := loaded.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no Kubernetes cluster is configured: set KUBECONFIG, or run ralph in a pod with a service account")
	} else if err != nil {
		return nil, fmt.Errorf("the kubeconfig cannot be used, so check KUBECONFIG and sandbox.kubernetes.context: %w", err)
	}
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(core.SchemeGroupVersion, &core.Pod{}, &core.PodList{}, &core.EventList{}, &core.PersistentVolumeClaimList{})
	scheme.AddKnownTypes(networking.SchemeGroupVersion, &networking.NetworkPolicyList{})
	meta.AddToGroupVersion(scheme, core.SchemeGroupVersion)
	config.GroupVersion, config.NegotiatedSerializer = &core.SchemeGroupVersion, serializer.NewCodecFactory(scheme).WithoutConversion()
	config.QPS, config.Burst, config.UserAgent, config.WarningHandler = requestsPerSecond, requestBurst, "ralph", rest.NoWarnings{}
	a := &api{config: config}
	if a.namespace, _, err = loaded.Namespace(); err == nil {
		a.client, err = rest.RESTClientFor(config)
	}
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	return a, nil
}

func (a *api) version(ctx context.Context) (string, error) {
	body, err := a.client.Get().AbsPath("/version").Do(ctx).Raw()
	if err != nil {
		return "", err
	}
	var version struct{ GitVersion string }
	err = json.Unmarshal(body, &version)
	return version.GitVersion, err
}

func (a *api) request(verb string, r resource) *rest.Request {
	return a.client.Verb(verb).AbsPath(r.group).Namespace(a.namespace).Resource(r.name)
}

// create sends an object, and decodes what the cluster made of it into created, unless that is nil.
func (a *api) create(ctx context.Context, r resource, object, created runtime.Object) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	result := a.request("POST", r).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx)
	if err = result.Error(); err == nil && created != nil {
		err = result.Into(created)
	}
	return a.explain("create "+r.name, err)
}

func (a *api) list(ctx context.Context, r resource, labels string, into runtime.Object) error {
	return a.explain("list "+r.name, a.request("GET", r).Param("labelSelector", labels).Do(ctx).Into(into))
}

func (a *api) delete(ctx context.Context, r resource, name string) (existed bool, err error) {
	err = a.request("DELETE", r).Name(name).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return true, a.explain("delete "+r.name, err)
}

// explain turns an API error into an UnfitError, unless a retry may help. Some errors can be told apart only by their text.
func (a *api) explain(action string, err error) error {
	if err == nil {
		return nil
	}
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	var remedy string
	switch forbidden := apierrors.IsForbidden(err); {
	case forbidden && says(" resource \""):
		remedy = "grant the role in ralph's examples/kubernetes/rbac.yaml"
	case forbidden && (says("exceeded quota") || says("status unknown for quota") || says("error looking up service account")):
	case apierrors.IsNotFound(err) && says("namespaces \""):
		remedy = "create the namespace, or set sandbox.kubernetes.namespace"
	case forbidden || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		remedy = "change the keys of sandbox or safety in ralph.yml to suit, or use another namespace"
	}
	if remedy == "" {
		return fmt.Errorf("cannot %s in the namespace %s: %w", action, a.namespace, err)
	}
	return unfit("cannot %s in the namespace %s: %s. To go on, %s", action, a.namespace, err, remedy)
}

func unfit(format string, args ...any) error { return sandbox.UnfitError(fmt.Sprintf(format, args...)) }

func isUnfit(err error) bool {
	_, final := errors.AsType[sandbox.UnfitError](err)
	return final
}
