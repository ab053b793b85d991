package component

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// recordKey is the one output, a secret, of a Chart that has hooks or random values.
const recordKey = "__fairlead"

// record is what such a Chart keeps from one run to the next.
type record struct {
	// Digest identifies the children as they were rendered, before pins.
	Digest string      `json:"digest"`
	Draws  chart.Draws `json:"draws,omitempty"`
	// Pins hold for as long as Digest does.
	Pins []pin `json:"pins,omitempty"`
	// Release and Cluster say where a chart with hooks is installed. Release is "namespace/name".
	Release string       `json:"release,omitempty"`
	Cluster plan.Cluster `json:"cluster,omitzero"`
}

// pin keeps a field as the stock provider rendered it, with a draw that cannot be recovered: a checksum or a key.
type pin struct {
	Kind  string `json:"kind"`
	Child string `json:"child"`
	Path  string `json:"path"`
	Text  string `json:"text"`
}

func (p pin) nearExpiry() bool { return chart.NearExpiry(p.Text) }

func recordOf(made *rendering) record {
	if made == nil {
		return record{}
	}
	digest := sha256.New()
	for _, c := range made.children {
		_ = json.NewEncoder(digest).Encode(c.Object) // parsed values always encode
	}
	return record{Digest: fmt.Sprintf("%x", digest.Sum(nil)), Draws: made.draws}
}

func (r record) text() string {
	text, _ := json.Marshal(r) // plain fields always encode
	return string(text)
}

// savedRecord is empty for a new Chart, and for one that only the stock provider has run.
func (in *installation) savedRecord(ctx context.Context) (record, error) {
	if in.saved == nil {
		outputs, err := in.monitor.savedOutputs(ctx)
		if err != nil {
			return record{}, err
		}
		in.saved = new(record)
		_ = json.Unmarshal([]byte(outputs.Object.Str(recordKey)), in.saved) // absent at first
	}
	return *in.saved, nil
}

// notePlace adds to a record where the chart is being deployed.
func (in *installation) notePlace(ctx context.Context, next *record) error {
	saved, err := in.savedRecord(ctx)
	reached, unasked := in.Client.Identify(ctx) // what must have the cluster says so if it cannot be reached
	next.Cluster = plan.Remember(saved.Cluster, plan.Cluster{UID: reached.UID, CA: reached.CA}, unasked == nil)
	next.Release = object.Ref{Namespace: in.options.Namespace, Name: in.options.Name}.ID()
	return err
}

// save comes before the children, so that none has a password that is not on record. It comes after the pre-install
// and pre-upgrade hooks: if one fails, they are all still due, and the next run draws their new values again.
func (in *installation) save(ctx context.Context, next record) error {
	saved, err := in.savedRecord(ctx)
	if err != nil || saved.text() == next.text() {
		return err
	}
	var value any = next.text()
	if in.preview {
		value = object.Unknown{} // the update draws its own, and a saved plan must allow for that
	}
	return in.monitor.saveOutputs(ctx, state.Value{Object: object.Object{recordKey: value}, Secrets: allOf})
}

// applyPins gives the pinned fields their texts.
func applyPins(children []*child, pins []pin) {
	for _, p := range pins {
		i := slices.IndexFunc(children, func(c *child) bool { return c.name == p.Child && c.Object.Kind() == p.Kind })
		path, err := object.ParsePath(p.Path)
		if i < 0 || err != nil || len(path) == 0 {
			continue
		}
		children[i].Object = object.Normalize(children[i].Object) // as the path has it
		switch parent, _ := children[i].Object.At(path[:len(path)-1]); parent := parent.(type) {
		case map[string]any:
			parent[path[len(path)-1].Key] = p.Text
		case []any:
			parent[path[len(path)-1].Index] = p.Text
		}
	}
}

// adopt takes over the random values of children that were made without a record, so that a swap changes nothing.
// Those that stand in an object as they were drawn are recovered, and stay. What was derived from others is pinned,
// but only if nothing else changes: a checksum must move with its source.
func (in *installation) adopt(ctx context.Context, made *rendering) (*rendering, record, error) {
	before, err := in.previousObjects(ctx, made.children)
	if err != nil || len(before) == 0 {
		return made, recordOf(made), nil //nolint:nilerr // without the state, values are drawn anew, as stock does in every run
	}
	// Far enough for every part of a date to differ.
	other, err := in.render(ctx, in.options, chart.Steady{
		Earlier: chart.Repeating(nil).Earlier, Now: time.Now().AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second),
	})
	if err != nil {
		return nil, record{}, err
	}
	var pairs [][2]string
	drawn, _ := drawnFields(before, made.children, other.children)
	for _, field := range drawn {
		pairs = append(pairs, [2]string{field.now, field.Text})
	}
	if made, err = in.render(ctx, in.options, chart.Repeating(made.draws.Recover(pairs))); err != nil {
		return nil, record{}, err
	}
	next := recordOf(made)
	drawn, onlyThose := drawnFields(before, made.children, other.children)
	if onlyThose && !made.draws.Salted() && !slices.ContainsFunc(drawn, drawnField.nearExpiry) {
		for _, field := range drawn {
			next.Pins = append(next.Pins, field.pin)
		}
	}
	return made, next, nil
}

// drawnField is a field that differs from its earlier text by chance alone.
type drawnField struct {
	pin
	now string
}

// drawnFields compares children with their earlier selves, and with a render that drew other values.
func drawnFields(before map[object.Key]object.Object, children, others []*child) (drawn []drawnField, onlyThose bool) {
	onlyThose = len(before) == len(children)
	otherByKey := objectsOf(others)
	for _, c := range children {
		key := c.Object.Ref().Key()
		changes := changesSince(before[key], c.Object)
		if len(changes) == 0 {
			continue
		}
		other := object.Normalize(otherByKey[key])
		for _, change := range changes {
			value, _ := other.At(change.Path)
			was, wasText := change.Old.(string)
			now, _ := change.New.(string)
			second, isText := value.(string)
			if wasText && isText && chart.Alike(was, now, second) {
				drawn = append(drawn, drawnField{pin{c.Object.Kind(), c.name, change.Path.String(), was}, now})
			} else {
				onlyThose = false
			}
		}
	}
	return drawn, onlyThose
}

// changesSince returns what a child declares that its state lacks. What state has besides may come from a transform,
// and the stock provider left out the fields that it did not know.
func changesSince(before, o object.Object) object.Changes {
	o = object.Normalize(o)
	var unknown object.Paths
	for _, stranger := range object.Strangers(o) {
		unknown = append(unknown, stranger.Path)
	}
	return object.Unmet(o, before).Outside(unknown)
}

// formerChildren is what [construction.previous] returns.
type formerChildren struct {
	children []state.Value
	certain  bool
}

// previousObjects returns the chart's objects as state has them. Where they cannot be told from another chart's,
// only those that it still has count.
func (in *installation) previousObjects(ctx context.Context, current []*child) (map[object.Key]object.Object, error) {
	before, err := in.former.Get(ctx, func() (f formerChildren, err error) {
		f.children, f.certain, err = in.previous(ctx)
		return f, err
	})
	objects, still := make(map[object.Key]object.Object, len(before.children)), objectsOf(current)
	for _, c := range before.children {
		if key := c.Object.Ref().Key(); before.certain || still[key] != nil {
			objects[key] = c.Object
		}
	}
	return objects, err
}
