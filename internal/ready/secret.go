package ready

import "github.com/fairlead-dev/fairlead/internal/object"

func judgeSecret(s Subject, _ Surroundings) Verdict {
	if object.IsToken(s.Object) && s.Str("data", "token") == "" {
		return waiting("no token has been issued yet")
	}
	return ready("it has its data")
}

func explainSecret(o object.Object, around Surroundings) []Finding {
	if !object.IsToken(o) {
		return nil
	}
	ref := object.Ref{GVK: object.ServiceAccount, Namespace: o.Namespace(), Name: o.Annotation("kubernetes.io/service-account.name")}
	if account, known := around.Get(ref); known && account == nil {
		return []Finding{trouble(ref.String() + " does not exist, and Kubernetes removes the token of a missing account")}
	}
	return nil
}
