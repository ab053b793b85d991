package lifecycle

import (
	"context"

	"github.com/fairlead-dev/fairlead/internal/cluster"
)

// Reporter tells the user about one resource. It masks secrets and drops a line that repeats.
type Reporter interface {
	// Status, which replaces the text in the resource's row, and Warn, which stays in the run's diagnostics.
	cluster.Listener
	// Note stays in the diagnostics too, for what is worth knowing and nothing to worry about.
	Note(message string)
}

// Silent returns the reporter of a step that is only a trial.
func Silent() Reporter { return silent{} }

type silent struct{}

func (silent) Status(string) {}
func (silent) Warn(string)   {}
func (silent) Note(string)   {}

// quietly returns a context whose requests nobody hears of.
func quietly(ctx context.Context) context.Context { return cluster.WithListener(ctx, silent{}) }
