package provider

import (
	"context"
	"slices"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/settings"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// clusterKeys are the settings that choose the cluster.
var clusterKeys = []string{"kubeconfig", "context", "cluster"}

// CheckConfig adds the cluster's identity to the provider's inputs.
func (s *server) CheckConfig(ctx context.Context, request *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	s.configChecked.Store(true)
	olds, news := state.Decode(request.Olds).Object, state.Decode(request.News)
	config, err := settings.Parse(news.Object, s.getenv)
	if err != nil {
		return nil, err
	}
	if failures := configFailures(request.Urn, config, news.Object); len(failures) > 0 {
		return &pulumirpc.CheckResponse{Inputs: request.News, Failures: failures}, nil
	}

	stored := storedIdentity(olds)
	switch unknown := unknownKeys(news.Object); {
	case config.RenderDirectory != "", len(unknown) > 0 && len(olds) == 0:
	case len(unknown) > 0:
		s.standIn(request.Urn, unknown, olds, news.Object)
		if slices.Contains(unknown, "kubeconfig") { // The engine does not say whether the old one was secret.
			news.Secrets = append(news.Secrets, object.PathOf("kubeconfig"))
		}
		storeIdentity(news.Object, stored)
	default:
		reached, err := s.linkTo(config.Connection).probe(ctx)
		storeIdentity(news.Object, plan.Remember(stored, reached, err == nil))
	}
	return &pulumirpc.CheckResponse{Inputs: news.Encode()}, nil
}

func unknownKeys(inputs object.Object) []string {
	return slices.DeleteFunc(slices.Clone(clusterKeys), func(key string) bool { return !object.HasUnknown(inputs[key]) })
}

// standIn puts the old settings in the place of unknown ones. With an unknown among them the engine would not
// configure us, and would preview every resource as changed and every component's children as deleted.
func (s *server) standIn(urn string, unknown []string, olds, news object.Object) {
	s.guessing.Store(true)
	for _, key := range unknown {
		if delete(news, key); olds[key] != nil {
			news[key] = olds[key]
		}
	}
	if olds["clusterIdentifier"] == nil || news["clusterIdentifier"] == nil {
		s.reporterFor(urn).Warn("the provider's " + strings.Join(unknown, " and ") + " is not known yet, so this preview is " +
			"against the cluster that the stack is in now. If it turns out to be another cluster, everything in it will be replaced")
	}
}

func configFailures(urn string, config settings.Config, inputs object.Object) []*pulumirpc.CheckFailure {
	var failures []*pulumirpc.CheckFailure
	fail := func(key, reason string) {
		failures = append(failures, &pulumirpc.CheckFailure{Property: key, Reason: reason})
	}
	given := func(key string) bool { return inputs[key] != nil && inputs[key] != "" }
	if name := resourceName(urn); config.StrictMode && (name == "default" || strings.HasPrefix(name, "default_")) {
		fail("", "strictMode forbids the default provider: give each resource an explicit one")
	} else if config.StrictMode {
		for _, key := range []string{"kubeconfig", "context"} {
			if !given(key) {
				fail(key, "strictMode requires that the provider sets "+key)
			}
		}
	}
	for _, key := range clusterKeys {
		ambient := key == "kubeconfig" && config.Kubeconfig == config.AmbientKubeconfig && !object.IsUnknown(inputs[key])
		if given("renderYamlToDirectory") && given(key) && !ambient {
			fail(key, "a provider with renderYamlToDirectory has no cluster: remove either that or "+key)
		}
	}
	if config.AlwaysRender && !given("renderYamlToDirectory") {
		fail("alwaysRender", "alwaysRender needs renderYamlToDirectory")
	}
	return failures
}

// Configure starts the session. A kubeconfig that is of no use is no error yet: the provider may be in state only,
// with nothing left to do.
func (s *server) Configure(ctx context.Context, request *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	inputs := state.Decode(request.Args).Object
	config, err := settings.Parse(inputs, s.getenv)
	if err != nil {
		return nil, err
	}
	s.session.Store(s.newSession(ctx, request.GetUrn(), request.GetId(), config, storedIdentity(inputs)))
	return &pulumirpc.ConfigureResponse{AcceptSecrets: true, SupportsPreview: true, SupportsAutonamingConfiguration: true}, nil
}

func resourceName(urn string) string {
	_, name := state.SplitURN(urn)
	return name
}
