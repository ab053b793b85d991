package release

import (
	"testing"

	"helm.sh/helm/v4/pkg/release/common"
)

func TestCurrentRevisionsStartAtTheLastGoodOne(t *testing.T) {
	for first, statuses := range map[int][]common.Status{
		1: {"failed", "pending-install"},
		2: {"superseded", "deployed", "failed", "pending-upgrade"},
		3: {"superseded", "uninstalled", "failed"},
		4: {"superseded", "pending-upgrade", "superseded", "deployed"},
	} {
		var h history
		for i, status := range statuses {
			h = append(h, entry{revision: i + 1, status: status})
		}
		if got := h.current()[0].revision; got != first {
			t.Errorf("of %v, got revision %d first, want %d", statuses, got, first)
		}
	}
}
