package provider

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/run"
	"github.com/fairlead-dev/fairlead/internal/settings"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// configChange is a provider's inputs before and after.
type configChange struct {
	olds, news object.Object
	was, is    settings.Config
	// keys holds the settings that differ.
	keys []string
}

// DiffConfig decides whether a provider, and with it all that it manages, is replaced. The engine also calls it for
// each resource that comes from another provider, as after an SDK bump.
func (s *server) DiffConfig(ctx context.Context, request *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	s.inState.Store(true)
	c := configChange{olds: state.Decode(request.OldInputs).Object, news: state.Decode(request.News).Object}
	if request.OldInputs == nil {
		c.olds = state.Decode(request.Olds).Object
	}
	c.was, _ = settings.Parse(c.olds, s.getenv) // CheckConfig reports what is wrong with the new ones
	c.is, _ = settings.Parse(c.news, s.getenv)
	for _, key := range slices.Sorted(maps.Keys(object.Merge(nil, c.olds, c.news))) {
		if key != identityKey && !object.Equal(c.olds[key], c.news[key]) {
			c.keys = append(c.keys, key)
		}
	}
	replacing, err := s.replacingKeys(ctx, request.Urn, c)
	if err != nil {
		return nil, err
	}
	s.announceHandover(c, len(replacing) > 0)

	response := &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_NONE, Diffs: c.keys, Replaces: replacing}
	if len(c.keys) > 0 {
		response.Changes = pulumirpc.DiffResponse_DIFF_SOME
	}
	return response, nil
}

// changed returns those of the settings that differ.
func (c configChange) changed(keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !slices.Contains(c.keys, key) })
}

func (s *server) replacingKeys(ctx context.Context, urn string, c configChange) ([]string, error) {
	if c.was.ClusterIdentifier != "" && (c.is.ClusterIdentifier != "" || object.IsUnknown(c.news["clusterIdentifier"])) {
		return c.changed("clusterIdentifier"), nil
	}
	if was, is := c.was.RenderDirectory, c.is.RenderDirectory; was != "" || is != "" {
		if was != "" && is != "" && samePath(was, is) {
			return nil, nil
		}
		return c.changed("renderYamlToDirectory"), nil
	}
	if unknown := unknownKeys(c.news); len(unknown) > 0 {
		if s.configChecked.Load() {
			return nil, nil // a preview of a new provider, which may well lead to the same cluster
		}
		return s.answerProbe(urn, unknown), nil
	}
	if s.guessing.Load() {
		return nil, nil
	}

	move := s.moveOf(ctx, c)
	replaces, err := move.Replaces()
	switch {
	case replaces:
		s.reporterFor(urn).Note("is replaced, with all that it manages: its settings led to " + move.From.String() +
			" and now lead to " + move.To.String())
		return c.changed(clusterKeys...), nil
	case err == nil && move.From.Compare(move.To) == plan.Other && move.Unasked == nil:
		s.reporterFor(urn).Warn(move.To.String() + " is not the one that this stack was deployed to. " +
			"Run `pulumi refresh` to find out which of the stack's objects it has")
	case err != nil && !move.Declared:
		// The engine stores a new provider before it shows us the one that its resources come from, and never says
		// whether a provider has any. `state delete` knows, and so is safe to advise.
		err = fmt.Errorf("%w.\nA provider that is new in a refused update, as after an SDK upgrade, has recorded the wrong cluster. "+
			"Then run `pulumi state delete '%s'`, which does nothing while a resource uses it", err, urn)
	}
	return nil, err
}

// answerProbe answers the engine's question whether the provider must go before the cluster's own resource does.
// Its objects have to, or their load balancers and disks would outlive the cluster. But on that answer Pulumi 3.277
// closes this process and still sends it the deletes (https://github.com/pulumi/pulumi/issues/14650).
func (s *server) answerProbe(urn string, unknown []string) (replacing []string) {
	if run.Parent().Destroy {
		return nil // a destroy of some resources, which takes their dependents along in any case
	}
	s.reporterFor(urn).Warn("the resource that this provider's " + unknown[0] + " comes from is deleted before its replacement, " +
		"so all that the provider manages has to be deleted first. If Pulumi fails at that with \"the client connection is closing\", " +
		"nothing has been deleted: run `pulumi destroy --target '" + urn + "' --target-dependents`, which deletes their data too, " +
		"and then `pulumi up`")
	return unknown[:1]
}

func samePath(a, b string) bool {
	absA, errA := filepath.Abs(a)
	absB, errB := filepath.Abs(b)
	return errA == nil && errB == nil && absA == absB
}

func (s *server) moveOf(ctx context.Context, c configChange) plan.Move {
	former, current := s.linkTo(c.was.Connection), s.linkTo(c.is.Connection)
	move := plan.Move{From: storedIdentity(c.olds), Allowed: c.is.AllowClusterChange}
	move.Declared = len(c.changed(clusterKeys...)) > 0 && c.was.Kubeconfig != "" && c.is.Kubeconfig != "" &&
		former.Entry() != "" && current.Entry() != "" && former.Entry() != current.Entry()
	move.To, move.Unasked = current.probe(ctx)
	if move.From.Server == "" || move.From.UID == "" && move.Declared {
		move.From, _ = former.probe(ctx) // old credentials may be dead, and the CA then decides
	}
	return move
}

// announceHandover tells the resource being planned where it comes from. Before Configure there is none.
func (s *server) announceHandover(c configChange, replaced bool) {
	session := s.session.Load()
	if session == nil || session.objects == nil {
		return
	}
	handover := lifecycle.Handover{Blind: len(c.keys) == 0}
	if replaced && c.was.RenderDirectory == "" {
		handover.Former = s.linkTo(c.was.Connection).Client
	}
	session.objects.HandOver(handover)
}
