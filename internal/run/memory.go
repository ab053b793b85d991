// Package run holds what one provider process has seen so far, and which command started it.
//
// The engine tells each call very little: Check is not told that it is for a replacement, nor Delete why it deletes.
// The order of the calls does tell, so earlier calls leave notes here for later ones. A process serves one phase of
// one command, so nothing here goes stale.
package run

import (
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// Memory is the notes of one process. The zero value is ready.
type Memory struct {
	// Resources is by URN.
	Resources Table[string, Resource]
	// Holders gives the URN that declares an object in the program as it is now.
	Holders Table[object.Key, string]
	// Coming holds the objects that the Releases and components previewed so far will write, and Going those that the
	// Releases will delete.
	Coming, Going Table[object.Key, bool]
	// Secrets gives the secret parts of an object, as the resources that have been checked declare them.
	Secrets Table[object.Key, object.Paths]
	// Replaced holds the objects whose replacement is decided.
	Replaced Table[object.Key, Replacement]
	// Permitted holds the objects whose data the program lets go of. Delete does not see the program.
	Permitted Table[object.Key, bool]
	// Definitions holds the kinds of the CRDs that the program declares, which the cluster may not have yet.
	Definitions Table[schema.GroupKind, object.Resource]
	// Redefined holds the kinds whose CRD this run writes, and RulesChange is set if it writes anything else that
	// admission goes by. A preview's dry run is then judged by rules that will no longer hold.
	Redefined   Table[schema.GroupKind, bool]
	RulesChange atomic.Bool
	// Files holds, by path, the files that the program's objects are rendered to.
	Files Table[string, File]
	// Patched holds the Patches that have been created.
	Patched Table[Patcher, bool]
	// Replicas holds the counts that the workloads diffed so far declare, and do not ignore.
	Replicas Table[object.Key, int64]
	// Configs holds the ConfigMaps and Secrets that have been diffed or made.
	Configs Table[object.Key, *Config]
}

// Expects reports whether the run, as far as it has come, declares an object or has a Release write it.
func (m *Memory) Expects(key object.Key) bool { return m.Holders.Get(key) != "" || m.Coming.Get(key) }

// Resource is what has been seen of one Pulumi resource.
type Resource struct {
	Checked bool
	// Old is its inputs in state, once a Check has had any: a later Check without them is for its replacement.
	// New is what the last Check returned. Only the kinds that hold data keep more than their metadata.
	Old, New object.Object
	// Cause says which changes Diff found, and Unsure that they all rest on unknown values.
	Cause  string
	Unsure bool
	// Config is set for a ConfigMap or Secret whose content is about to change.
	Config *Config
	// Stale names the ConfigMaps and Secrets for which a workload is to roll.
	Stale []string
}

// Replacement is an object that makes way for another.
type Replacement struct {
	// Unproven is the new object, if the server could not yet be asked whether it is valid.
	Unproven object.Object
}

// File is the file of an object in render mode.
type File struct {
	// URN is the first resource that was checked for it, and Digest stands for that one's content, if it is known.
	URN, Digest string
	Written     bool
}

// Patcher is a field manager of one object.
type Patcher struct {
	Object  object.Key
	Manager string
}

// Table is a map for concurrent use. The zero value is ready.
type Table[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]V
}

// Lookup returns an entry, and whether there is one.
func (t *Table[K, V]) Lookup(key K) (V, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	v, ok := t.entries[key]
	return v, ok
}

// Get returns an entry, or the zero value.
func (t *Table[K, V]) Get(key K) V {
	v, _ := t.Lookup(key)
	return v
}

// Set stores an entry.
func (t *Table[K, V]) Set(key K, v V) { t.Edit(key, func(entry *V) { *entry = v }) }

// Edit changes an entry, or the zero value, in one step, and returns the result.
func (t *Table[K, V]) Edit(key K, edit func(*V)) V {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries == nil {
		t.entries = map[K]V{}
	}
	v := t.entries[key]
	edit(&v)
	t.entries[key] = v
	return v
}
