package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"helm.sh/helm/v4/pkg/release/common"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// store keeps a release's records, in Helm's own format by Helm's own drivers.
type store struct {
	client          *cluster.Client
	namespace, name string
	// collection is where the records are, unless they are outside the cluster, with the driver elsewhere.
	collection object.Ref
	elsewhere  driver.Driver
}

func (e *Env) store(namespace, name string) (*store, error) {
	s := &store{client: e.Client, namespace: namespace, name: name, collection: object.Ref{Namespace: namespace}}
	var err error
	switch e.Config.Helm.Driver {
	case "", "secret", "secrets":
		s.collection.GVK = object.Secret
	case "configmap", "configmaps":
		s.collection.GVK = object.ConfigMap
	case "memory", "sql":
		s.elsewhere, err = e.driverFor(namespace)
	default:
		err = fmt.Errorf("helmReleaseSettings.driver is %q; it must be secret, configmap, sql or memory", e.Config.Helm.Driver)
	}
	return s, err
}

// driverFor opens the storage that is outside the cluster, once for each namespace.
func (e *Env) driverFor(namespace string) (_ driver.Driver, err error) {
	opened := e.drivers.Edit(namespace, func(d *driver.Driver) {
		switch {
		case *d != nil:
		case e.Config.Helm.Driver == "memory":
			memory := driver.NewMemory()
			memory.SetNamespace(namespace)
			*d = memory
		default:
			var database *driver.SQL
			if database, err = driver.NewSQL(e.Config.Helm.SQLConnection, namespace); err == nil {
				*d = database
			}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("cannot reach Helm's database; check HELM_DRIVER_SQL_CONNECTION_STRING: %w", err)
	}
	return opened, nil
}

// helm returns Helm's storage, bound to a context, which its methods do not take.
func (s *store) helm(ctx context.Context) *storage.Storage {
	switch {
	case s.elsewhere != nil:
		return storage.Init(s.elsewhere)
	case s.collection.GVK == object.Secret:
		return storage.Init(driver.NewSecrets(secrets{shelf: shelf[corev1.Secret]{ctx, s.client, s.collection}}))
	}
	return storage.Init(driver.NewConfigMaps(configMaps{shelf: shelf[corev1.ConfigMap]{ctx, s.client, s.collection}}))
}

func (s *store) history(ctx context.Context) (history, error) {
	histories, err := s.histories(ctx, s.name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the history of release %s: %w", s, err)
	}
	return histories[s.name], nil
}

// histories returns the history of the release with that name, or with none, of each in the namespace.
func (s *store) histories(ctx context.Context, name string) (map[string]history, error) {
	wanted := labels.Set{"owner": "helm"}
	if name != "" {
		wanted["name"] = name
	}
	list := s.entriesInCluster
	if s.elsewhere != nil {
		list = s.entriesElsewhere
	}
	entries, err := list(ctx, wanted)
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.revision, b.revision) })
	histories := map[string]history{}
	for _, e := range entries {
		histories[e.name] = append(histories[e.name], e)
	}
	return histories, err
}

func (s *store) entriesElsewhere(_ context.Context, wanted labels.Set) (entries []entry, err error) {
	records, err := s.elsewhere.Query(wanted)
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, err
	}
	for _, r := range records {
		if r, ok := r.(*record); ok {
			entries = append(entries, entryOf(r))
		}
	}
	return entries, nil
}

func (s *store) entriesInCluster(ctx context.Context, wanted labels.Set) (entries []entry, err error) {
	selector, err := labels.ValidatedSelectorFromSet(wanted)
	if err != nil {
		return nil, err
	}
	page, err := s.client.List(ctx, s.collection, cluster.Query{Labels: selector.String(), MetadataOnly: true})
	for _, item := range page.Items {
		if revision, err := strconv.Atoi(item.Label("version")); err == nil {
			entries = append(entries, entry{
				name: item.Label("name"), revision: revision,
				status: common.Status(item.Label("status")), labels: item.StringMap("metadata", "labels"),
			})
		}
	}
	return entries, err
}

// current returns the history, and the records of its current revisions. That of the expected revision, if that is
// not 0, is asked for along with the history, since it is nearly always the only one.
func (s *store) current(ctx context.Context, expected int) (history, []*record, error) {
	var early *record
	var group sync.WaitGroup
	if expected > 0 {
		group.Go(func() { early, _ = s.record(ctx, expected) }) // if it is needed, it is asked for again
	}
	h, err := s.history(ctx)
	if group.Wait(); err != nil {
		return nil, nil, err
	}
	current := h.current()
	records := make([]*record, len(current))
	return h, records, each(len(current), func(i int) (err error) {
		// One that is not deployed in both answers may have changed between them.
		if e := current[i]; early != nil && e.revision == expected && e.status == common.StatusDeployed && early.Info.Status == e.status {
			records[i] = early
		} else {
			records[i], err = s.record(ctx, e.revision)
		}
		return err
	})
}

// record downloads one revision.
func (s *store) record(ctx context.Context, revision int) (*record, error) {
	found, err := s.helm(ctx).Get(s.name, revision)
	if r, ok := found.(*record); err == nil && ok && r.Info != nil && r.Chart != nil && r.Chart.Metadata != nil {
		return r, nil
	}
	return nil, fmt.Errorf("cannot read revision %d of release %s: %w", revision, s, cmp.Or(err, errors.New("the record is incomplete")))
}

func (s *store) create(ctx context.Context, r *record) error {
	err := s.helm(ctx).Create(r)
	switch {
	case errors.Is(err, driver.ErrReleaseExists):
		return fmt.Errorf("someone else began revision %d of release %s just now; run again when that has ended", r.Version, s)
	case cluster.IsNamespaceMissing(err):
		return fmt.Errorf("cannot install release %s: its namespace does not exist. Set createNamespace, "+
			"or list the resource that makes it in dependsOn", s)
	case apierrors.HasStatusCause(err, metav1.CauseTypeTooLong):
		return fmt.Errorf("cannot record revision %d of release %s: with the chart's files and its manifest, it is larger than "+
			"the 1 MiB that Helm's record can hold. List the files that it does not need in .helmignore, or deploy it as a Chart", r.Version, s)
	case err != nil:
		return fmt.Errorf("cannot record revision %d of release %s: %w", r.Version, s, err)
	}
	return nil
}

func (s *store) update(ctx context.Context, r *record) error {
	if err := s.helm(ctx).Update(r); err != nil {
		return fmt.Errorf("cannot record revision %d of release %s as %s: %w", r.Version, s, r.Info.Status, err)
	}
	return nil
}

func (s *store) remove(ctx context.Context, h history) error {
	return each(len(h), func(i int) (err error) {
		if s.elsewhere != nil {
			_, err = s.helm(ctx).Delete(s.name, h[i].revision)
		} else { // Helm's driver would download the record first
			ref := s.collection
			ref.Name = fmt.Sprintf("%s.%s.v%d", storage.HelmStorageType, s.name, h[i].revision)
			_, err = s.client.Delete(ctx, ref, cluster.Deletion{})
		}
		if err != nil {
			return fmt.Errorf("cannot delete revision %d of release %s: %w", h[i].revision, s, err)
		}
		return nil
	})
}

func (s *store) String() string { return s.namespace + "/" + s.name }
