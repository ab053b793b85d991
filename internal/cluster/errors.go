package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// UnreachableError says that nothing has ever answered at the server's address.
type UnreachableError struct {
	Server string
	Cause  error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("the cluster at %s is unreachable: %v. Check the address in the kubeconfig and the network",
		e.Server, e.Cause)
}

func (e *UnreachableError) Unwrap() error { return e.Cause }

// CredentialsError says that a server is there, and that it and the kubeconfig do not trust each other.
type CredentialsError struct{ error }

func (e *CredentialsError) Unwrap() error { return e.error }

// NotServedError says that the cluster does not have a kind, or not in this version.
type NotServedError struct{ Kind schema.GroupVersionKind }

func (e *NotServedError) Error() string {
	return fmt.Sprintf("the cluster does not serve the kind %s in %s. Check apiVersion and kind; "+
		"for a custom resource, install its CustomResourceDefinition first", e.Kind.Kind, e.Kind.GroupVersion())
}

// Is reports whether err is, or wraps, an error of the type E.
func Is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// IsOffline reports whether there is no cluster to ask, so that a preview goes on without one.
func IsOffline(err error) bool { return errors.Is(err, ErrNoCluster) || Is[*UnreachableError](err) }

// StatusOf returns the server's account of a failure, or an empty one.
func StatusOf(err error) metav1.Status {
	if e, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return e.ErrStatus
	}
	return metav1.Status{}
}

// Causes returns the fields that the server objects to.
func Causes(err error) []metav1.StatusCause {
	if details := StatusOf(err).Details; details != nil {
		return details.Causes
	}
	return nil
}

// The server gives no code for the failures below, so this file is the one place that reads their text.

func says(err error, code int32, phrases ...string) bool {
	status := StatusOf(err)
	return status.Code == code &&
		slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(status.Message, phrase) })
}

// IsUnfitForApply reports whether server-side apply cannot express an object that another write may accept:
// one with duplicate list keys, undeclared fields or a value of the wrong type.
func IsUnfitForApply(err error) bool {
	return says(err, http.StatusInternalServerError,
		"failed to create typed patch object", "failed to create typed live object", "failed to create manager for existing fields",
		"failed to convert", "failed to merge config", "failed to prune fields") && !isWebhookDown(err) ||
		apierrors.IsUnsupportedMediaType(err) || apierrors.IsMethodNotSupported(err)
}

// IsUndeclaredField reports whether an apply failed on a field that the kind's schema does not have.
func IsUndeclaredField(err error) bool {
	return says(err, http.StatusInternalServerError, "field not declared in schema")
}

// IsUnfitToCreate reports whether an apply failed to create an object that a POST may create: as above, or for an
// identity that may not patch, or on a server that does not create by apply.
func IsUnfitToCreate(err error) bool {
	return IsUnfitForApply(err) || IsDenied(err) || apierrors.IsNotFound(err) && !IsPremature(err) ||
		says(err, StatusOf(err).Code, "resourceVersion should not be set")
}

// IsDenied reports whether the identity lacks a permission, as opposed to admission refusing the object.
func IsDenied(err error) bool {
	return says(err, http.StatusForbidden, " cannot ") && says(err, http.StatusForbidden, "User \"")
}

// IsAdmission reports whether a write was refused by a rule that objects in the cluster set, such as a policy.
func IsAdmission(err error) bool {
	return apierrors.IsForbidden(err) || says(err, StatusOf(err).Code, "admission webhook", "ValidatingAdmissionPolicy")
}

func isWebhookDenial(status metav1.Status) bool {
	return strings.HasPrefix(status.Message, "admission webhook ") && strings.Contains(status.Message, " denied the request")
}

// Blames reports whether a webhook refused an object and named another, as ingress controllers do for a host that
// is taken. The namespace must be named too, or any word could be taken for the name.
func Blames(err error, other object.Ref) bool {
	status := StatusOf(err)
	words := strings.FieldsFunc(status.Message, func(r rune) bool { return strings.ContainsRune(" \t\n\"'`,;:()[]", r) })
	return isWebhookDenial(status) && other.Namespace != "" &&
		slices.ContainsFunc(words, func(word string) bool { return strings.TrimSuffix(word, ".") == other.ID() })
}

// IsOverQuota reports whether a ResourceQuota is full.
func IsOverQuota(err error) bool { return says(err, http.StatusForbidden, "exceeded quota") }

// IsEscalation reports whether a role or binding grants more than its writer holds.
func IsEscalation(err error) bool {
	return says(err, http.StatusForbidden, "attempting to grant RBAC permissions")
}

// IsUntriable reports whether a webhook stands in the way of a dry run, which so says nothing of the object.
func IsUntriable(err error) bool {
	return isWebhookDown(err) || says(err, http.StatusBadRequest, "does not support dry run")
}

func isWebhookDown(err error) bool {
	return says(err, http.StatusInternalServerError, "failed calling webhook", "conversion webhook")
}

// IsNamespaceMissing reports whether a write failed because its namespace does not exist.
func IsNamespaceMissing(err error) bool {
	status := StatusOf(err)
	return status.Code == http.StatusNotFound && status.Details != nil && status.Details.Kind == "namespaces"
}

// IsRoleMissing reports whether a write of a binding failed because its role does not exist. Only those who may bind
// any role can bind one that is yet to come.
func IsRoleMissing(err error) bool {
	status := StatusOf(err)
	return status.Code == http.StatusNotFound && status.Details != nil && status.Details.Group == "rbac.authorization.k8s.io" &&
		status.Details.Name != ""
}

// IsPremature reports whether a write needs something that another resource, or a controller, may be about to make.
func IsPremature(err error) bool {
	return Is[*NotServedError](err) || IsNamespaceMissing(err) || IsRoleMissing(err) ||
		apierrors.HasStatusCause(err, "NamespaceTerminating") ||
		says(err, http.StatusForbidden, "error looking up service account", "status unknown for quota",
			"no PriorityClass with name", "not yet ready to handle request", "pod rejected: RuntimeClass",
			"custom resource definition is terminating") ||
		says(err, http.StatusMethodNotAllowed, "custom resource definition is terminating")
}

// isPassing reports whether the same request may well succeed in a moment.
func isPassing(err error) bool {
	switch code := StatusOf(err).Code; {
	case Is[*brokenError](err), code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return true
	case code == http.StatusInternalServerError:
		return !IsUnfitForApply(err) && !says(err, code, "request is too large", "larger than max", "resourceVersion should not be set")
	default:
		return code > http.StatusNotImplemented
	}
}

// IsInDoubt reports whether a write that failed may have been carried out all the same.
func IsInDoubt(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// isQuotaRace reports whether admission lost a race to count a write against a quota.
func isQuotaRace(err error) bool {
	return says(err, http.StatusConflict, "Operation cannot be fulfilled on resourcequotas")
}

// IsPluginFailure reports whether the kubeconfig's credential plugin has failed.
func IsPluginFailure(err error) bool {
	return Is[*CredentialsError](err) && strings.Contains(err.Error(), "getting credentials: ")
}

// isDistrust reports whether a request without an answer failed on certificates or on getting credentials.
func isDistrust(err error) bool {
	return slices.ContainsFunc(
		[]string{"x509: ", "remote error: tls: ", "getting credentials: ", "server gave HTTP response to HTTPS client", "oidc: "},
		func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}
