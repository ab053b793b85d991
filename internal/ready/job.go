package ready

import "github.com/fairlead-dev/fairlead/internal/object"

func judgeJob(s Subject, _ Surroundings) Verdict {
	switch {
	case s.Holds("Complete"):
		return ready("it has completed")
	case s.Holds("Failed"):
		return failed("%s", because(s.Condition("Failed")))
	case s.Holds("FailureTarget"):
		// Failed follows only once the pods have been deleted, and their logs with them.
		return failed("%s", because(s.Condition("FailureTarget")))
	case s.Bool("spec", "suspend") && declaredToRun(s.declared()):
		return waiting("it was suspended by something other than the program, such as a queue")
	case s.Bool("spec", "suspend"):
		return readyBut("it is suspended, so it does not run until it is resumed")
	case s.IntOr(1, "spec", "parallelism") == 0:
		return readyBut("its parallelism is 0, so it does not run until that is raised")
	}
	progress := count(s.Int("status", "succeeded"), "pod") + " succeeded"
	if completions := s.Int("spec", "completions"); completions > 0 {
		progress = ofTotal(s.Int("status", "succeeded"), completions) + " completions"
	}
	if n := s.Int("status", "failed"); n > 0 {
		progress += ", " + count(n, "failed pod")
	}
	return waiting("it has not completed (%s)", progress)
}

// declaredToRun reports whether the program gave a whole Job, not a patch of one, and did not suspend it.
func declaredToRun(declared object.Object) bool {
	return object.PodSpec(declared).Get("restartPolicy") != nil && !declared.Bool("spec", "suspend")
}

// judgeExpiredJob is for a Job that ended and was cleaned up while no watch was open. Only events tell how it ended.
func judgeExpiredJob(last object.Object, around Surroundings) Verdict {
	events, known := around.Events(last)
	for _, event := range events {
		switch event.Str("reason") {
		case "Completed":
			v := ready("it has completed, and was removed under ttlSecondsAfterFinished")
			v.Status = map[string]any{"conditions": []any{map[string]any{"type": "Complete", "status": "True"}}}
			return v
		case "BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "MaxFailedIndexesExceeded", "FailedIndexes":
			return failed("%s", because(event))
		}
	}
	const unknown = "it was removed before its result could be read; a larger ttlSecondsAfterFinished leaves time for that"
	if known {
		return waiting(unknown) // Events are written a little after the fact.
	}
	return failed(unknown)
}
