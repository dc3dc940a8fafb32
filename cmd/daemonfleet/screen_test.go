package main

import (
	"strings"
	"testing"
)

func TestScreen(t *testing.T) {
	const up = "\x1b[F\x1b[2K"
	for name, c := range map[string]struct {
		terminal bool
		frames   []string
		last     string
		want     string
	}{
		"a pipe gets each change once, whole": {
			frames: []string{"one\n", "one\n", "two is long\n"}, last: "end\n",
			want: "one\ntwo is long\nend\n",
		},
		"a terminal is drawn over": {
			terminal: true, frames: []string{"a\nb\n", "a\nb\n", "c\n"}, last: "end\n",
			want: "a\nb\n" + up + up + "c\n" + up + "end\n",
		},
		"what is too wide is marked as clipped, and keeps its colours closed": {
			terminal: true, frames: []string{"node-000\n\x1b[31mnode-000 failed\x1b[0m\n日本語のノード\n"}, last: "end\n",
			want: "node-000\n\x1b[31mnode-00…\x1b[0m\n日本語…\n" + up + up + up + "end\n",
		},
		"a tab takes room": {
			terminal: true, frames: []string{"\tmain.go\n"}, last: "end\n",
			want: "    mai…\n" + up + "end\n",
		},
		"only the last frame may wrap and scroll": {
			terminal: true, frames: []string{"1\n2\n3\n4\n"}, last: "1\n2\n3\n4 is long\n",
			want: "1\n2\n3\n" + up + up + up + "1\n2\n3\n4 is long\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			s := screen{out: &out}
			if c.terminal {
				s.size = func() (int, int) { return 8, 4 }
			}
			for _, text := range c.frames {
				s.show(frame{whole: text, brief: text})
			}
			if s.draw(c.last); out.String() != c.want {
				t.Errorf("got %q, want %q", out.String(), c.want)
			}
		})
	}
}
