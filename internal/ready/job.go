package ready

import (
	"time"

	"github.com/fairlead-dev/fairlead/internal/object"
)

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

// eventDelay is how long an event may come after the fact.
const eventDelay = 10 * time.Second

// judgeExpiredJob is for a Job that may have ended and been cleaned up while no watch was open. Only events tell how
// it ended, and only their absence that somebody deleted it.
func judgeExpiredJob(last object.Object, goneFor time.Duration, around Surroundings) Verdict {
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
	if known && goneFor < eventDelay {
		v := waiting("it is gone, and no event says yet how it ended")
		v.Expires = eventDelay - goneFor
		return v
	}
	return failed("it was deleted before it was seen to end; if ttlSecondsAfterFinished did that, a larger one leaves time to see it")
}
