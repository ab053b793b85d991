package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/ready"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

const madeAnew = "is made anew around its pods and claims, which stay: Kubernetes cannot update these fields in place"

var claimTemplates = object.MustParsePaths("spec.volumeClaimTemplates")

// unfinished returns a change that makes a StatefulSet an update while its recreation has steps left.
func unfinished(prior Prior) object.Changes {
	if !prior.Unfinished {
		return nil
	}
	return object.Changes{{Kind: object.Changed, Path: object.PathOf("spec", "replicas")}}
}

// statefulSet updates a StatefulSet. Where Kubernetes refuses that, it deletes the set and nothing else, makes it
// anew under the same name, and brings claims and pods into line. Each step starts from what the cluster shows, so
// a run that is killed at any point is finished by the next.
func (u *update) statefulSet(ctx context.Context) (object.Object, error) {
	if len(u.changes.Touching(plan.Recreatable)) == 0 && !u.prior.Unfinished {
		set, err := u.run(ctx)
		if errors.Is(err, errMissing) && u.midway(ctx, u.prior.Live) || err == nil && orphaning(set) {
			return u.recreate(ctx)
		}
		return set, err
	}
	// A later Kubernetes may take the update, and an earlier run may have made the new set already.
	trial := u.trial()
	set, err := trial.run(ctx)
	u.Ignored, u.blockers, u.disputed = trial.Ignored, trial.blockers, trial.disputed
	switch {
	case errors.Is(err, errMissing), err == nil && set.Terminating(), apierrors.IsInvalid(err) && plan.AllImmutable(cluster.Causes(err)):
		return u.recreate(ctx)
	case err != nil:
		return nil, err
	}
	if err := u.vetClaims(ctx, set); err != nil || u.Preview {
		return set, err
	}
	if set, err = u.run(ctx); err != nil {
		return nil, err
	}
	return u.align(ctx, set)
}

func orphaning(set object.Object) bool {
	return slices.Contains(set.Strings("metadata", "finalizers"), metav1.FinalizerOrphanDependents)
}

func (u *update) recreate(ctx context.Context) (object.Object, error) {
	if err := u.read(ctx); err != nil && !errors.Is(err, errMissing) {
		return nil, err
	}
	old := u.live
	if old == nil {
		u.live = u.lastKnownSet(ctx)
	}
	successor := object.Normalize(u.merged())
	delete(successor, "status")
	successor.Set(slices.DeleteFunc(successor.List("metadata", "finalizers"), func(f any) bool {
		return f == metav1.FinalizerOrphanDependents
	}), "metadata", "finalizers")
	if old != nil && !object.Equal(old.Get("spec", "selector"), successor.Get("spec", "selector")) {
		return nil, errors.New("its selector in the cluster is not the program's. Run `pulumi up --refresh`")
	}
	if err := u.prove(ctx, successor, successor, 0, u.Report); err != nil && !cluster.IsUntriable(err) {
		return nil, err
	}
	if err := u.vetClaims(ctx, successor); err != nil {
		return nil, err
	}
	if u.Preview {
		u.Report.Note(madeAnew)
		return object.Merge(nil, successor, u.live), nil
	}

	u.recreating = true
	if old != nil {
		if err := u.deleteAlone(ctx, old); err != nil {
			return nil, err
		}
	}
	set, err := u.createAgain(ctx, successor, cluster.Write{Manager: plan.PlainManager})
	if err != nil {
		return nil, err
	}
	if set, err = u.restoreManagers(ctx, set, old); err != nil {
		return set, err
	}
	return u.align(ctx, set)
}

func (s Setting) createAgain(ctx context.Context, successor object.Object, w cluster.Write) (object.Object, error) {
	set, err := s.Client.Create(ctx, successor, w)
	if apierrors.IsAlreadyExists(err) { // the answer was lost
		set, err = s.Client.Get(ctx, successor.Ref())
	}
	if err != nil || set == nil {
		return nil, cmp.Or(err, errMissing)
	}
	return set, nil
}

// lastKnownSet stands in for a set that is absent midway. An autoscaler may have added pods since it was last seen.
func (u *update) lastKnownSet(ctx context.Context) object.Object {
	set := marked(u.prior.Live, u.prior.Mark)
	pods, _ := u.podsOf(ctx, set) // without them the stored count has to do
	set.Set(max(set.IntOr(1, "spec", "replicas"), int64(len(pods))), "spec", "replicas")
	if u.autoscaled(ctx, set) {
		u.Ignored = append(u.Ignored, replicas)
	}
	return set
}

// deleteAlone deletes a set and leaves its pods and claims. Orphan propagation alone would leave it to the garbage
// collector's view of the world whether claims that the set owns survive, so they are first disowned.
func (u *update) deleteAlone(ctx context.Context, set object.Object) error {
	u.Report.Status("making the StatefulSet anew; its pods and claims stay")
	if deletesClaims(set) && !set.Terminating() {
		retain := object.Object{}
		retain.Set("Retain", "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
		if _, err := u.Client.MergePatch(ctx, set.Ref(), retain, cluster.Write{Manager: plan.PlainManager}); err != nil {
			return err
		}
		if err := u.disownClaims(ctx, set); err != nil {
			return err
		}
	}
	lingering, err := u.Client.Delete(ctx, set.Ref(), cluster.Deletion{Propagation: metav1.DeletePropagationOrphan, UID: set.UID()})
	if err == nil {
		_, err = u.waiter.Gone(ctx, lingering, u.Report)
	}
	return err
}

// restoreManagers gives the fields of the new set back to those who owned them in the old one. Otherwise all would
// be ours, and the next apply would remove what others had added, such as the annotation of a restart.
func (u *update) restoreManagers(ctx context.Context, set, old object.Object) (object.Object, error) {
	if u.merging = true; len(old.List("metadata", "managedFields")) == 0 || !u.Config.ServerSideApply {
		return set, nil
	}
	restored, err := u.handBack(ctx, set, old, cluster.Write{Manager: plan.PlainManager})
	if err != nil {
		return set, err
	}
	u.live, u.merging, u.blockers = restored, false, nil
	defer func() { u.live = old }() // which is what tells whether the pod template has changed
	if restored, err = u.run(ctx); err != nil {
		return set, err
	}
	return restored, nil
}

// handBack gives a set the managedFields of another.
func (s Setting) handBack(ctx context.Context, set, from object.Object, w cluster.Write) (object.Object, error) {
	patch := object.Object{"metadata": map[string]any{"uid": set.UID(), "managedFields": from.List("metadata", "managedFields")}}
	return s.Client.MergePatch(ctx, set.Ref(), patch, w)
}

// align grows the claims and replaces the pods that the controller cannot bring into line.
func (u *update) align(ctx context.Context, set object.Object) (object.Object, error) {
	u.recreating = true
	if err := u.growClaims(ctx, u.prior.Live, set, u.Report); err != nil {
		return set, err
	}
	pods, err := u.podsOf(ctx, set)
	if err != nil {
		return set, err
	}
	first := set.Int("spec", "ordinals", "start")
	pods = slices.DeleteFunc(pods, func(pod object.Object) bool { // those that are on their way out
		ordinal := int64(object.Ordinal(pod.Name(), set.Name()))
		return ordinal < first || ordinal >= first+set.IntOr(1, "spec", "replicas")
	})
	for ; slices.ContainsFunc(pods, func(pod object.Object) bool { return plan.Wedged(pod, set) }); pods = pods[1:] {
		if err := u.alignPod(ctx, set, pods[0]); err != nil {
			return set, err
		}
	}
	current, err := u.Client.Get(ctx, set.Ref())
	if current == nil {
		return set, cmp.Or(err, errMissing)
	}
	return current, nil
}

// alignPod replaces a pod if need be, and waits until it is ready. So it does for one that an interrupted run has
// replaced, and whatever skipAwait says: only one pod may be down at a time.
func (u *update) alignPod(ctx context.Context, set, pod object.Object) error {
	replace := plan.Wedged(pod, set)
	if !replace && !pod.Holds("Ready") { // an earlier run may have given it a template that has since been mended
		observed, err := u.waiter.Until(ctx, set.Ref(), func(current object.Object) bool { return !ready.Unobserved(current) })
		if err != nil {
			return err
		}
		current, err := u.Client.Get(ctx, pod.Ref()) // the pods before it may have taken minutes
		if err != nil {
			return err
		}
		replace = observed != nil && current.UID() == pod.UID() && ready.Outdated(observed, current) && !ready.MayRecover(current)
	}
	if replace {
		u.Report.Status(fmt.Sprintf("replacing pod %s, which Kubernetes cannot bring up to date", pod.Name()))
		if _, err := u.Client.Delete(ctx, pod.Ref(), cluster.Deletion{UID: pod.UID()}); err != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
	next, err := u.waiter.Until(ctx, pod.Ref(), func(current object.Object) bool {
		return current != nil && !current.Terminating() && !plan.Wedged(current, set) && (!replace || current.UID() != pod.UID())
	})
	if err != nil {
		return err
	}
	next.RemoveAnnotation(settings.SkipAwait) // copied from the template, it is not about this wait
	_, err = u.waiter.Ready(ctx, next, u.Report)
	return err
}

// podsOf returns the pods of a set by their ordinals, whether or not it owns them at the moment.
func (s Setting) podsOf(ctx context.Context, set object.Object) ([]object.Object, error) {
	pods, err := s.selected(ctx, set, object.Pod)
	pods = slices.DeleteFunc(pods, func(pod object.Object) bool { return object.Ordinal(pod.Name(), set.Name()) < 0 })
	slices.SortFunc(pods, func(a, b object.Object) int {
		return object.Ordinal(a.Name(), set.Name()) - object.Ordinal(b.Name(), set.Name())
	})
	return pods, err
}

func (s Setting) selected(ctx context.Context, set object.Object, kind schema.GroupVersionKind) ([]object.Object, error) {
	query := cluster.Query{Labels: labels.Set(set.StringMap("spec", "selector", "matchLabels")).String()}
	page, err := s.Client.List(ctx, object.Ref{GVK: kind, Namespace: set.Namespace()}, query)
	return page.Items, err
}

// midway reports whether a set that is absent has left pods or revisions without an owner, as a recreation does
// between its delete and its create.
func (s Setting) midway(ctx context.Context, set object.Object) bool {
	if !set.Is(object.StatefulSet) {
		return false
	}
	pods, _ := s.podsOf(ctx, set) // what cannot be seen is taken as gone, like the set
	revisions, _ := s.selected(ctx, set, object.ControllerRevision)
	return slices.ContainsFunc(append(pods, revisions...), func(o object.Object) bool {
		return strings.HasPrefix(o.Name(), set.Name()+"-") && orphaned(o)
	})
}

func orphaned(o object.Object) bool {
	return !o.Terminating() && len(o.List("metadata", "ownerReferences")) == 0
}
