// Package lifecycle carries one object through its life: check, diff, create, read, update, delete and wait.
// [Objects] does that in a cluster and [Directory] in a folder of files. The decisions are package plan's and
// package ready's; here are the requests that they need and lead to.
package lifecycle

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/run"
	"github.com/fairlead-dev/fairlead/internal/settings"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// Life is where objects live. A call that fails after it has changed something returns state with its error.
type Life interface {
	// Check returns the inputs as they are to be stored. old is empty for an object that is to be made.
	Check(ctx context.Context, c Call, old object.Object, declared state.Value, naming plan.Naming) (state.Value, error)
	Diff(ctx context.Context, c Call, prior Prior, desired state.Value) (Difference, error)
	Create(ctx context.Context, c Call, desired state.Value) (state.Checkpoint, error)
	// Read returns no state for an object that is gone.
	Read(ctx context.Context, c Call, prior Prior) (state.Checkpoint, error)
	Update(ctx context.Context, c Call, prior Prior, desired state.Value) (state.Checkpoint, error)
	Delete(ctx context.Context, c Call, prior Prior) (state.Checkpoint, error)
}

// Call is what the engine says of a resource besides its values.
type Call struct {
	URN string
	// Kind is what the type token names.
	Kind schema.GroupVersionKind
	// Patch is set for a resource that declares some fields of an object that is not its own.
	Patch   bool
	Preview bool
	// InChart is set for a child of a Chart, whose preview refuses a name that is taken, as Helm would.
	InChart bool
	// Timeout is from customTimeouts, or zero.
	Timeout time.Duration
	Ignored object.Paths
	Report  Reporter
}

// Prior is a resource as the stack has it.
type Prior struct {
	ID string
	state.Checkpoint
	// Recorded is the engine's own copy of the inputs. It stays behind after a failed update and moves ahead
	// without one.
	Recorded state.Value
}

// declared returns the object as the program last declared it.
func (p Prior) declared() object.Object {
	if p.Imported && p.Recorded.Object.Kind() != "" {
		return p.Recorded.Object
	}
	return plan.Baseline(p.Inputs, p.Recorded.Object, p.Live)
}

// ref returns the object's address.
func (p Prior) ref() object.Ref {
	if p.Live.Name() != "" {
		return p.Live.Ref()
	}
	ref := object.Ref{GVK: p.declared().GVK()}
	ref.Namespace, ref.Name = object.SplitID(p.ID)
	return ref
}

// Setting is what all the resources of one provider share.
type Setting struct {
	Config settings.Config
	Client *cluster.Client
	Memory *run.Memory
	Vault  *state.Vault
	// ProviderID is the ID of the provider resource, which no other stack has. Older CLIs do not give it.
	ProviderID string
	// Command tells which command the CLI runs. It is called only where that matters.
	Command func() run.Command
}

// Objects keeps objects in a cluster.
type Objects struct {
	Setting
	waiter *Waiter
	guard  *Guard
	// handover is set between a resource's Check and its Diff if it has just come from another provider.
	handover atomic.Pointer[Handover]
	// These are by collection.
	batches     cluster.Each[object.Ref, batch]
	leftovers   cluster.Each[object.Ref, cluster.Memo[autonamed]]
	autoscalers run.Table[string, []object.Object] // by namespace
}

// NewObjects makes no request.
func NewObjects(s Setting, waiter *Waiter, guard *Guard) *Objects {
	return &Objects{Setting: s, waiter: waiter, guard: guard}
}

// keyOf returns the key under which the run's memory has an object, whose inputs may name a needless namespace.
func keyOf(o object.Object) object.Key {
	key := o.Ref().Key()
	if resource, ok := object.Builtin(o.GVK()); ok && !resource.Namespaced {
		key.Namespace = ""
	}
	return key
}

// prematurePatience limits the wait for a namespace or a CRD, unless the program sets a timeout: a mistyped name
// should not hold a run for ten minutes.
const prematurePatience = 2 * time.Minute

// CustomTimeouts names that setting in a [Limit].
const CustomTimeouts = "the resource option customTimeouts"

// askedTimeout returns the timeout that the program sets, or zero.
func (c Call) askedTimeout(declared object.Object) time.Duration {
	return cmp.Or(c.Timeout, settings.AnnotationsOf(declared).Timeout)
}

// limit gives an operation its deadline, and says how much of it may go on waiting for what a write needs.
func (c Call) limit(ctx context.Context, declared object.Object) (context.Context, context.CancelFunc, time.Duration) {
	asked := c.askedTimeout(declared)
	setting := "the annotation " + settings.TimeoutSeconds
	if c.Timeout > 0 {
		setting = CustomTimeouts
	}
	ctx, cancel := context.WithTimeoutCause(ctx, cmp.Or(asked, settings.DefaultTimeout), Limit{setting})
	return ctx, cancel, cmp.Or(asked, prematurePatience)
}

// fieldManager returns the name under which a resource writes. remembered is the one in its state.
func (s Setting) fieldManager(declared object.Object, remembered string) string {
	if !s.Config.ServerSideApply {
		return plan.PlainManager
	}
	return cmp.Or(settings.AnnotationsOf(declared).FieldManager, remembered, plan.PlainManager+"-"+nonce())
}

// newCheckpoint returns the state of an object that has yet to be written.
func (s Setting) newCheckpoint(desired state.Value) state.Checkpoint {
	return state.Checkpoint{
		Inputs: desired.Object, Secrets: desired.Secrets,
		FieldManager: s.fieldManager(desired.Object, ""), InitialAPIVersion: desired.Object.APIVersion(),
	}
}

// nextCheckpoint returns the state of an object once it has been updated, but for the object itself.
func (s Setting) nextCheckpoint(prior Prior, desired state.Value) state.Checkpoint {
	next := prior.Checkpoint
	next.Inputs, next.Secrets, next.Imported = desired.Object, desired.Secrets, false
	next.FieldManager = s.fieldManager(desired.Object, prior.FieldManager)
	next.InitialAPIVersion = cmp.Or(prior.InitialAPIVersion, prior.declared().APIVersion())
	return next
}

func nonce() string {
	var random [4]byte
	rand.Read(random[:])
	return hex.EncodeToString(random[:])
}
