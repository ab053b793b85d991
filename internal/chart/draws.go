package chart

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v4/pkg/chart/common"
)

// Draws holds what the template functions that never give the same answer twice have answered, as JSON, for each
// place that called one. It holds passwords and private keys.
//
// A render that is given the draws of an earlier one is still a true render, one that Helm might have made by luck.
// So it differs from the earlier one exactly where the chart, the values or the cluster do.
type Draws map[string][]string

var (
	// randomTexts are the functions whose answer is a text of random characters.
	randomTexts = []string{"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "uuidv4"}
	// salted are those that hide their argument behind a random salt.
	salted   = []string{"bcrypt", "htpasswd", "encryptAES", "shuffle"}
	unsteady = slices.Concat(randomTexts, salted, []string{
		"now", "randInt", "genPrivateKey", "genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey",
		"genSignedCert", "genSignedCertWithKey",
	})
)

func functionOf(key string) string {
	function, _, _ := strings.Cut(key, " ")
	return function
}

// without returns the draws of all other functions.
func (d Draws) without(functions []string) Draws {
	rest := maps.Clone(d)
	maps.DeleteFunc(rest, func(key string, _ []string) bool { return slices.Contains(functions, functionOf(key)) })
	return rest
}

// Steady says how to render with [Draws].
type Steady struct {
	// Earlier gives the draws to repeat. It is called only if the chart draws something.
	Earlier func() (Draws, error)
	// Now is what a new draw of the time gives.
	Now time.Time
	// original is set for a variant, to the options of the render that made the draws.
	original *Options
}

// Repeating returns a Steady that repeats the given draws.
func Repeating(draws Draws) Steady {
	return Steady{Earlier: func() (Draws, error) { return draws, nil }, Now: time.Now()}
}

// Varying returns a Steady for a variant of a render that has just been made, to see what other options make of the
// same luck. It repeats the time though the values differ, and a call's answers however often that is made.
func Varying(original Options, draws Draws) Steady {
	steady := Repeating(draws)
	steady.original = &original
	return steady
}

// RenderSteady is [Chart.Render] for a chart that is rendered on every run: it repeats earlier draws, and returns
// those that it used. The time is drawn again when the chart or the values change, a certificate when it is near
// its end, and the values of a loop when that has another length.
func (c *Chart) RenderSteady(ctx context.Context, options Options, steady Steady) (*Rendered, Draws, error) {
	r := &replay{chart: c, digest: sync.OnceValue(c.Digest), options: options, Steady: steady}
	rendered, err := r.render(ctx)
	if err == nil && r.forgetLookedUp(ctx) {
		rendered, err = r.render(ctx)
	}
	if err == nil && r.original == nil && r.forgetShifted() {
		rendered, err = r.render(ctx)
	}
	return rendered, r.used, err
}

// forgetLookedUp reports whether it has dropped any answer. A chart that looks up a password skips the draw that made
// it, and would hand that draw to the next in line. What still shows when the random texts are drawn afresh is what
// the chart keeps by itself.
func (r *replay) forgetLookedUp(ctx context.Context) bool {
	if !r.lookedUp || len(r.earlier.without(randomTexts)) == len(r.earlier) {
		return false
	}
	probe := *r
	probe.earlier = r.used.without(randomTexts)
	shown, err := probe.render(ctx)
	return err == nil && r.forget(shown.Manifest)
}

// forgetShifted drops the answers of each call that is made more or less often than before, and reports whether there
// is one. Answers go by turn, so a user that leaves a list would leave its password to the next.
func (r *replay) forgetShifted() (forgot bool) {
	for key, used := range r.used {
		if before := len(r.earlier[key]); before > 0 && before != len(used) && functionOf(key) != "now" {
			delete(r.earlier, key)
			forgot = true
		}
	}
	return forgot
}

// replay is the state of one steady render.
type replay struct {
	Steady
	chart   *Chart
	digest  func() string
	options Options

	earlier, used Draws
	frames        []frame
	lookedUp      bool
	fault         error
}

// frame is a template file that is being run. One that another includes, for a checksum, draws the same in both
// places, so that the checksum is that of the object.
type frame struct {
	file  string
	calls map[string]int
}

func (r *replay) render(ctx context.Context) (*Rendered, error) {
	r.used, r.frames = Draws{}, []frame{{calls: map[string]int{}}}
	marked, sites := r.chart.withSites()
	options := r.options
	options.Funcs = r.funcs(sites)
	if lookup := options.Lookup; lookup != nil {
		options.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			found, err := lookup(apiVersion, kind, namespace, name)
			r.lookedUp = r.lookedUp || len(found) > 0 && (kind == "Secret" || kind == "ConfigMap")
			return found, err
		}
	}
	rendered, err := marked.Render(ctx, options)
	if r.fault != nil {
		return nil, r.fault
	}
	if err != nil {
		// The error should quote the chart as it is written.
		if _, plain := r.chart.Render(ctx, r.options); plain != nil {
			err = plain
		}
	}
	return rendered, err
}

func (r *replay) funcs(sites map[string]site) template.FuncMap {
	library := sprig.GenericFuncMap()
	library["now"] = func() time.Time { return r.Now }
	funcs := template.FuncMap{
		enterFunc: r.enter,
		leaveFunc: func() string { r.frames = r.frames[:len(r.frames)-1]; return "" },
		// Go gives these in a new order each time.
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	}
	for _, function := range unsteady { // for text that only tpl turns into a template
		funcs[function] = r.repeating(site{function: function}, library[function])
	}
	for name, at := range sites {
		funcs[name] = r.repeating(at, library[at.function])
	}
	return funcs
}

func (r *replay) enter(file string, dot any) string {
	// A dependency that is used twice, under aliases, has the same files in both.
	base := asValues(asValues(dot)["Template"])["BasePath"]
	r.frames = append(r.frames, frame{fmt.Sprint(base, " ", file), map[string]int{}})
	return ""
}

func asValues(v any) common.Values {
	if plain, ok := v.(map[string]any); ok {
		return plain
	}
	values, _ := v.(common.Values)
	return values
}

// repeating wraps a function, whatever its type, so that it gives its earlier answer where there is one.
func (r *replay) repeating(at site, function any) any {
	original := reflect.ValueOf(function)
	return reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
		current := r.frames[len(r.frames)-1]
		if strings.HasSuffix(current.file, "NOTES.txt") {
			return original.Call(args)
		}
		key := r.keyOf(at, current.file, args)
		turn := current.calls[key]
		current.calls[key]++
		answer := r.recall(key, turn)
		results := resultsOf(answer, original.Type())
		if results == nil {
			results = original.Call(args)
			if len(results) > 1 && !results[1].IsNil() {
				return results
			}
			text, _ := json.Marshal(results[0].Interface()) // texts, numbers, times and pairs of texts
			answer = string(text)
			results = resultsOf(answer, original.Type()) // as later runs will see it
		}
		if turn == len(r.used[key]) {
			r.used[key] = append(r.used[key], answer)
		}
		return results
	}).Interface()
}

// keyOf names a call by its place and arguments, so a longer password or another host name is drawn anew.
func (r *replay) keyOf(at site, file string, args []reflect.Value) string {
	parts := []any{file, at.place}
	for _, arg := range args {
		parts = append(parts, arg.Interface())
	}
	if at.function == "now" {
		parts = append(parts, r.digest(), cmp.Or(r.original, &r.options).Values)
	}
	text, _ := json.Marshal(parts) // templates deal in what JSON can hold
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%s %x", at.function, sum[:12])
}

// recall returns an earlier answer, or "".
func (r *replay) recall(key string, turn int) string {
	if turn < len(r.used[key]) {
		return r.used[key][turn]
	}
	if r.earlier == nil {
		r.earlier = Draws{}
		var draws Draws
		draws, r.fault = r.Earlier()
		maps.Copy(r.earlier, draws)
	}
	if answers := r.earlier[key]; turn < len(answers) && !NearExpiry(textOf(answers[turn])) {
		return answers[turn]
	}
	return ""
}

// resultsOf returns what a function returns for an answer, or nil if there is no answer.
func resultsOf(answer string, function reflect.Type) []reflect.Value {
	value := reflect.New(function.Out(0))
	if json.Unmarshal([]byte(answer), value.Interface()) != nil {
		return nil
	}
	results := []reflect.Value{value.Elem()}
	if function.NumOut() > 1 {
		results = append(results, reflect.Zero(function.Out(1)))
	}
	return results
}

// textOf returns an answer that is a text, or the certificate of one that has one.
func textOf(answer string) string {
	var text string
	var pair struct{ Cert string }
	if json.Unmarshal([]byte(answer), &text) != nil && json.Unmarshal([]byte(answer), &pair) == nil {
		return pair.Cert
	}
	return text
}

// forget drops the earlier random texts that show in a manifest, and reports whether any of them was used.
func (r *replay) forget(manifest string) (forgot bool) {
	shows := func(answer string) bool {
		text := textOf(answer)
		return len(text) >= 6 &&
			(strings.Contains(manifest, text) || strings.Contains(manifest, base64.StdEncoding.EncodeToString([]byte(text))))
	}
	for key, used := range r.used {
		answers := slices.Clone(r.earlier[key])
		if !slices.Contains(randomTexts, functionOf(key)) || !slices.ContainsFunc(answers, shows) {
			continue
		}
		if len(used) < len(answers) { // their calls were skipped, so those after them have moved up
			answers = slices.DeleteFunc(answers, shows)
		}
		for i, answer := range answers {
			if shows(answer) {
				answers[i] = ""
			}
		}
		r.earlier[key], forgot = answers, true
	}
	return forgot
}
