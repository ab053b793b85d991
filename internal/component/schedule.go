package component

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// A wait holds one of the engine's workers, and the engine serves registrations in the order in which they arrive.
// If eight Deployments arrive before their ServiceAccounts, they wait for pods that can never start. So children
// are sent in waves, with what others may need first. Waves add no dependencies to state, and a wave that waits
// does not hold up the next.
type wave int

const (
	immediate  wave = iota // never waits
	groundwork             // what pods need, and the webhooks that they should pass through
	stateful               // what applications tend to wait for: databases, agents, migrations
	applications
	admission // webhooks that would refuse their own pods
	served    // what needs a running controller or webhook
)

var waveOfKind = map[schema.GroupKind]wave{
	object.Service.GroupKind():               groundwork,
	object.Volume.GroupKind():                groundwork,
	object.Claim.GroupKind():                 groundwork,
	object.ResourceQuota.GroupKind():         groundwork,
	object.StatefulSet.GroupKind():           stateful,
	object.DaemonSet.GroupKind():             stateful,
	object.Job.GroupKind():                   stateful,
	object.Pod.GroupKind():                   applications,
	object.ReplicationController.GroupKind(): applications,
	object.ReplicaSet.GroupKind():            applications,
	object.Deployment.GroupKind():            applications,
	object.Ingress.GroupKind():               served,
}

// A wave has reached the engine once it is done, or has been sent and nothing has happened for this long. The
// first is given time to finish, so that a workload is diffed after its configuration and starts with it.
const (
	immediateLull = 500 * time.Millisecond
	waitingLull   = 25 * time.Millisecond
)

// headStart is how long webhooks that would refuse their own pods wait for those to be ready. They cannot wait for
// good, since many a server is ready only once it has put its certificate into their configuration.
const headStart = 10 * time.Second

// assignWaves gives each child its wave.
func assignWaves(children []*child, awaitAll bool) {
	var guarded []string // the API groups that this component's own pods serve or admit
	for _, c := range children {
		switch o := c.Object; {
		case isWebhooks(o):
			for _, webhook := range o.Maps("webhooks") {
				for _, rule := range webhook.Maps("rules") {
					guarded = append(guarded, rule.Strings("apiGroups")...)
				}
			}
		case o.Is(object.APIService), o.Is(object.CRD) && o.Str("spec", "conversion", "strategy") == "Webhook":
			guarded = append(guarded, o.Str("spec", "group"))
		}
	}
	for _, c := range children {
		c.wave = waveOf(c.Object, guarded, awaitAll)
		if isWebhooks(c.Object) {
			if c.servers = lockedOut(c.Object, children); len(c.servers) > 0 {
				c.wave = admission
			}
		}
	}
}

// deferUnserved sends custom resources last if nothing defines their kind. The write of one holds its worker until
// the kind is served, and one of the component's workloads may be the operator that brings it. To ask which kinds are
// known can cost requests, so that is done only where such writes could take half of the workers.
func deferUnserved(children []*child, workers int, known func([]object.Object) lifecycle.Scopes) {
	var custom []*child
	var objects []object.Object
	for _, c := range children {
		if c.wave == immediate && !object.IsBuiltinGroup(c.Object.GVK().Group) {
			custom, objects = append(custom, c), append(objects, c.Object)
		}
	}
	if len(custom) < workers/2 || !slices.ContainsFunc(children, func(c *child) bool { return object.PodSpec(c.Object) != nil }) {
		return
	}
	kinds := known(objects)
	for _, c := range custom {
		if _, ok := kinds[c.Object.GVK()]; !ok {
			c.wave = served
		}
	}
}

// foldWaves is for a preview, in which nothing waits. A workload is still planned after its configuration and rules.
func foldWaves(children []*child) {
	for _, c := range children {
		if c.wave <= groundwork || c.wave == admission {
			c.wave = immediate
		} else {
			c.wave = served
		}
	}
}

func waveOf(o object.Object, guarded []string, awaitAll bool) wave {
	if w, ok := waveOfKind[o.GroupKind()]; ok {
		return w
	}
	_, builtin := object.Builtin(o.GVK())
	annotations := settings.AnnotationsOf(o)
	awaited := !annotations.SkipAwait && (annotations.WaitFor != "" || awaitAll && (!builtin || o.Is(object.APIService)))
	switch {
	case awaited, !builtin && slices.Contains(guarded, o.GVK().Group):
		return served
	case isWebhooks(o), object.IsToken(o):
		return groundwork
	}
	return immediate
}

// unhindered reports whether a child can be sent without anything having to become ready. Only such a child can
// be waited for by later waves.
func (c *child) unhindered() bool {
	return !slices.ContainsFunc(c.needs, func(need *child) bool { return need.wave != immediate || need.hindered })
}

type progress int

const (
	sent progress = iota
	finished
)

// registerAll registers children, which are in dependency order, all at once but for dependencies and waves.
// Dependencies that are not among them have been registered already.
func registerAll(ctx context.Context, children []*child, register func(context.Context, *child) error) error {
	group, ctx := errgroup.WithContext(ctx)
	done := make(map[*child]chan struct{}, len(children))
	for _, c := range children {
		done[c], c.hindered = make(chan struct{}), !c.unhindered()
	}
	for w := immediate; w <= served; w++ {
		if w == admission {
			awaitServers(ctx, children, done)
		}
		events, members := make(chan progress, 2*len(children)), 0
		for _, c := range children {
			if c.wave != w {
				continue
			}
			report := func(progress) {}
			if !c.hindered {
				members++
				report = func(p progress) { events <- p }
			}
			group.Go(func() error {
				if err := awaitDone(ctx, c.needs, done); err != nil {
					return err
				}
				report(sent)
				if err := register(ctx, c); err != nil {
					return err
				}
				close(done[c])
				report(finished)
				return nil
			})
		}
		awaitWave(ctx, w, members, events)
	}
	return group.Wait()
}

func awaitServers(ctx context.Context, children []*child, done map[*child]chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, headStart)
	defer cancel()
	for _, c := range children {
		if c.wave == admission && awaitDone(ctx, c.servers, done) != nil {
			return
		}
	}
}

func awaitDone(ctx context.Context, children []*child, done map[*child]chan struct{}) error {
	for _, c := range children {
		if pending, ok := done[c]; ok {
			select {
			case <-pending:
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err()
}

func awaitWave(ctx context.Context, w wave, members int, events <-chan progress) {
	lull := waitingLull
	if w == immediate {
		lull = immediateLull
	}
	for count := map[progress]int{}; count[finished] < members; {
		var quiet <-chan time.Time
		if count[sent] == members {
			quiet = time.After(lull)
		}
		select {
		case event := <-events:
			count[event]++
		case <-quiet:
			return
		case <-ctx.Done():
			return
		}
	}
}
