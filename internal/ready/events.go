package ready

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fairlead-dev/fairlead/internal/object"
)

const maxWarnings = 3

// warnings returns the latest event for each reason that still bears on an object.
func warnings(o object.Object, around Surroundings) []Finding {
	events, _ := around.Events(o)
	latest := map[string]object.Object{}
	for _, event := range events {
		reason := event.Str("reason")
		if bears(event, o, around) && (latest[reason] == nil || !eventTime(event).Before(eventTime(latest[reason]))) {
			latest[reason] = event
		}
	}
	newestFirst := slices.SortedFunc(maps.Values(latest), func(a, b object.Object) int {
		return cmp.Or(eventTime(b).Compare(eventTime(a)), strings.Compare(a.Str("reason"), b.Str("reason")))
	})
	var findings []Finding
	for _, event := range newestFirst[:min(len(newestFirst), maxWarnings)] {
		f := trouble("event " + withoutPodName(because(event)))
		f.brief = joinNonEmpty(": ", "event "+event.Str("reason"), ownWords(event.Str("message")))
		if event.Str("type") != "Warning" {
			f.Level = Pending
		}
		findings = append(findings, f)
	}
	// Recurring events take turns at being the newest, which is no news.
	slices.SortFunc(findings, func(a, b Finding) int { return strings.Compare(a.Text, b.Text) })
	return findings
}

// ownWords returns the start of an event's message, up to what Kubernetes quotes in it.
func ownWords(message string) string {
	return strings.TrimSpace(message[:strings.IndexAny(message+":", ":\"'\n")])
}

// bears reports whether an event adds to what the status says. Events outlive their cause by an hour.
func bears(event, o object.Object, around Surroundings) bool {
	switch event.Str("reason") {
	case "FailedBinding", "ExternalProvisioning": // Not warnings, yet all that is said of a claim that nothing serves.
		return o.Str("status", "phase") == "Pending"
	case "FailedScheduling": // The pod's own condition has the current reason.
		return false
	case "Failed", "BackOff": // Of a kubelet's events about an image, only the one that gives the cause is news.
		message := event.Str("message")
		if o.Is(object.Pod) && (strings.HasPrefix(message, "Back-off pulling") || message == "Error: ErrImagePull" || message == "Error: ImagePullBackOff") {
			return false
		}
	case "FailedCreate":
		pods, _ := around.Owned(object.Pod, o)
		return !slices.ContainsFunc(pods, func(pod object.Object) bool {
			return parseTime(pod.Str("metadata", "creationTimestamp")).After(eventTime(event))
		})
	}
	return event.Str("type") == "Warning"
}

func eventTime(event object.Object) time.Time {
	return parseTime(cmp.Or(event.Str("series", "lastObservedTime"), event.Str("lastTimestamp"), event.Str("eventTime"),
		event.Str("metadata", "creationTimestamp")))
}

// parseTime gives the zero time, which is before all others, for a time that is absent.
func parseTime(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text)
	return t
}

var refusedPod = regexp.MustCompile(`pods "[^"]*" is forbidden`)

// withoutPodName drops the name of a pod that was refused: each attempt draws a new one, and none ever existed.
func withoutPodName(message string) string {
	return refusedPod.ReplaceAllString(message, "the pod is forbidden")
}
