package ready

func judgeDaemonSet(s Subject, _ Surroundings) Verdict {
	if Unobserved(s.Object) {
		return notObserved
	}
	want := s.Int("status", "desiredNumberScheduled")
	updated, available := s.Int("status", "updatedNumberScheduled"), s.Int("status", "numberAvailable")
	switch {
	case want == 0:
		return ready("no node is eligible for its pods")
	case updated < want && !updatesOnDelete(s.Object):
		return waiting("%d of %d nodes have an updated pod", updated, want)
	case available < want:
		return waiting("%d of %d nodes have an available pod", available, want)
	case updated < want:
		return readyOnDelete(updated, want)
	}
	return ready("%d of %d nodes have an updated and available pod", want, want)
}
