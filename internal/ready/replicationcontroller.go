package ready

func judgeReplicationController(s Subject, _ Surroundings) Verdict {
	want, total, available := wantedReplicas(s.Object), s.Int("status", "replicas"), s.Int("status", "availableReplicas")
	switch {
	case Unobserved(s.Object):
		return notObserved
	case total > want:
		return waiting("it is scaling down from %d to %d replicas", total, want)
	case available < want:
		return waiting("%d of %d replicas are available", available, want)
	}
	return ready("%d of %d replicas are available", want, want)
}
