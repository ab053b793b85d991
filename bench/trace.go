package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/fairlead-dev/fairlead/internal/rig"
)

// trace keeps what shows where a command's time went: when each request was made, and the state that the engine had
// to write. A later repeat overwrites an earlier one.
func (t *trial) trace(name string, began time.Time, p *rig.Process) error {
	if t.traces == "" {
		return nil
	}
	var text []byte
	for _, r := range t.front.Requests() {
		text = fmt.Appendf(text, "%8.3f %s\n", r.Arrived.Sub(began).Seconds(), r)
	}
	text = fmt.Appendf(text, "%8.3f exit\n\n%s", p.Took().Seconds(), p.Output())
	state, err := os.ReadFile(t.stack.StateFile())
	if errors.Is(err, fs.ErrNotExist) { // not every command is Pulumi's
		err = nil
	}
	dir := filepath.Join(t.traces, t.setting.String(), t.provider)
	return errors.Join(err, os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, name+".txt"), text, 0o600), os.WriteFile(filepath.Join(dir, name+".json"), state, 0o600))
}
