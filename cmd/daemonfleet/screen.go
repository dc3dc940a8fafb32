package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// screen redraws a terminal in place, and gives a pipe each change once.
type screen struct {
	out io.Writer
	// size is nil for a pipe.
	size  func() (columns, rows int)
	shown string
}

func (s *screen) show(f frame) {
	text := f.brief
	if s.size != nil {
		columns, rows := s.size()
		text = fit(f.whole, columns, rows)
	}
	s.draw(text)
}

// draw puts text in place of what is shown. Only the last text drawn may be larger than the terminal.
func (s *screen) draw(text string) {
	if text == s.shown {
		return
	}
	var erase string
	if s.size != nil {
		// Lines are erased one by one: tmux copies a screen that is erased whole to its scrollback.
		erase = strings.Repeat(ansi.CursorPreviousLine(1)+ansi.EraseEntireLine, strings.Count(s.shown, "\n"))
	}
	fmt.Fprint(s.out, erase+text)
	s.shown = text
}

// fit clips text to a terminal, since lines that wrapped or scrolled away could not be drawn over.
func fit(text string, columns, rows int) string {
	var clipped strings.Builder
	// A tab, as in a pod's log, has no width of its own.
	for line := range strings.Lines(strings.ReplaceAll(text, "\t", "    ")) {
		clipped.WriteString(ansi.Truncate(strings.TrimSuffix(line, "\n"), columns, "…") + "\n")
		if rows--; rows <= 1 {
			break
		}
	}
	return clipped.String()
}
