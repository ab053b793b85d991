package release

import (
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
)

// record is one revision of a release, as Helm stores it.
type record = helmrelease.Release

// entry is what can be known of a revision without downloading its record, which holds the whole chart.
type entry struct {
	name     string
	revision int
	status   common.Status
	labels   map[string]string
}

func entryOf(r *record) entry { return entry{r.Name, r.Version, r.Info.Status, r.Labels} }

// history lists a release's revisions, oldest first.
type history []entry

func (h history) last() entry {
	if len(h) == 0 {
		return entry{}
	}
	return h[len(h)-1]
}

// exists is false too after `helm uninstall --keep-history`.
func (h history) exists() bool { return len(h) > 0 && h.last().status != common.StatusUninstalled }

// neverDeployed reports whether there is nothing but installs that failed or did not end.
func (h history) neverDeployed() bool {
	return h.exists() && !slices.ContainsFunc(h, func(e entry) bool {
		return e.status != common.StatusPendingInstall && e.status != common.StatusFailed
	})
}

// current returns the revisions whose objects may be in the cluster: the last that succeeded, and all since.
func (h history) current() history {
	for i, e := range slices.Backward(h) {
		switch e.status {
		case common.StatusDeployed, common.StatusSuperseded:
			return h[i:]
		case common.StatusUninstalled:
			return h[i+1:]
		}
	}
	return h
}
