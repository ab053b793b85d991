package release

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// board shares the release's one row among its objects. It shows the latest word of one that is still awaited.
type board struct {
	lifecycle.Reporter
	mu   sync.Mutex
	rows []row // the latest last
}

type row struct {
	ref  object.Ref
	text string
}

// show sets an object's text, or with none takes it off the board.
func (b *board) show(ref object.Ref, text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := len(b.rows)
	b.rows = slices.DeleteFunc(b.rows, func(r row) bool { return r.ref == ref })
	if text != "" {
		b.rows = append(b.rows, row{ref, text})
	} else if len(b.rows) == before || len(b.rows) == 0 {
		return
	}
	latest := b.rows[len(b.rows)-1]
	b.Status(fmt.Sprintf("%s: %s", latest.ref, latest.text))
}

// subject is a Reporter for one object of a release.
type subject struct {
	lifecycle.Reporter
	ref object.Ref
}

func about(ref object.Ref, report lifecycle.Reporter) subject { return subject{report, ref} }

func (s subject) Status(text string) {
	if rows, ok := s.Reporter.(*board); ok {
		rows.show(s.ref, text)
	} else {
		s.Reporter.Status(fmt.Sprintf("%s: %s", s.ref, text))
	}
}

func (s subject) Warn(text string) { s.Reporter.Warn(fmt.Sprintf("%s: %s", s.ref, text)) }

func (s subject) Note(text string) {
	if !strings.HasPrefix(text, s.ref.String()) {
		text = fmt.Sprintf("%s: %s", s.ref, text)
	}
	s.Reporter.Note(text)
}
