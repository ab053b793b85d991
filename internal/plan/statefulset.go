package plan

import (
	"cmp"
	"slices"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// TemplateOf returns the claim template of a StatefulSet from which a claim has its name, or nil.
func TemplateOf(set, claim object.Object) object.Object {
	for _, template := range set.Maps("spec", "volumeClaimTemplates") {
		if claim.Namespace() == set.Namespace() && object.Ordinal(claim.Name(), template.Name()+"-"+set.Name()) >= 0 {
			return template
		}
	}
	return nil
}

// Size returns the storage that a claim or a claim template asks for.
func Size(claim object.Object) any { return claim.Get("spec", "resources", "requests", "storage") }

// Outgrown reports whether a claim asks for less than its template now does.
func Outgrown(claim, template object.Object) bool { return shrinks(Size(template), Size(claim)) }

// Shrunk reports whether a template has become smaller, and smaller than a claim that was made from it.
// A claim that someone has grown by hand is not held against a template that only catches up.
func Shrunk(claim, was, is object.Object) bool {
	return shrinks(Size(was), Size(is)) && shrinks(Size(claim), Size(is))
}

// Unfollowed returns the fields in which a template has changed and that no existing claim can follow.
func Unfollowed(was, is object.Object) []string {
	var fields []string
	for _, field := range []string{"storageClassName", "accessModes", "selector", "dataSource", "dataSourceRef"} {
		if !object.Equal(was.Get("spec", field), is.Get("spec", field)) {
			fields = append(fields, field)
		}
	}
	if volumeMode(was) != volumeMode(is) {
		fields = append(fields, "volumeMode")
	}
	return fields
}

func volumeMode(claim object.Object) string {
	return cmp.Or(claim.Str("spec", "volumeMode"), defaultVolumeMode)
}

// Stranded reports whether a claim has never had a volume, and asks for what its template no longer does.
// Kubernetes lets nothing about such a claim change.
func Stranded(claim, was, is object.Object) bool {
	if was == nil || claim.Str("spec", "volumeName") != "" {
		return false
	}
	resized := !object.Equal(Size(was), Size(is)) && !object.Equal(Size(claim), Size(is))
	return resized || len(Unfollowed(was, is)) > 0 && len(Unfollowed(claim, is)) > 0
}

// Wedged reports whether a pod differs from its StatefulSet in a way that the controller tries to mend by an update,
// which the server refuses for ever, or does not notice at all.
func Wedged(pod, set object.Object) bool {
	if pod.Str("spec", "subdomain") != set.Str("spec", "serviceName") {
		return true
	}
	var has, wants []string
	for _, volume := range pod.Maps("spec", "volumes") {
		if name := volume.Str("name"); volume.Str("persistentVolumeClaim", "claimName") == name+"-"+pod.Name() {
			has = append(has, name)
		}
	}
	for _, template := range set.Maps("spec", "volumeClaimTemplates") {
		wants = append(wants, template.Name())
	}
	for _, volume := range object.PodSpec(set).Maps("volumes") {
		if name := volume.Str("name"); volume.Str("persistentVolumeClaim", "claimName") == name+"-"+pod.Name() {
			wants = append(wants, name)
		}
	}
	slices.Sort(has)
	slices.Sort(wants)
	return !slices.Equal(has, slices.Compact(wants))
}
