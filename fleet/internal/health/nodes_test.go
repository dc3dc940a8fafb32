package health

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daemonfleet/daemonfleet/reconcilers/tracker"
)

var stateNames = map[string]tracker.NodeState{
	"Outdated": tracker.NodeOutdated, "Broken": tracker.NodeBroken, "Replacing": tracker.NodeReplacing, "Starting": tracker.NodeStarting, "Updated": tracker.NodeUpdated,
	"Offline": tracker.NodeOffline, "Lost": tracker.NodeLost, "Tainted": tracker.NodeTainted, "Recovering": tracker.NodeRecovering, "Unwell": tracker.NodeUnwell, "Excused": tracker.NodeExcused,
}

// look reads what one pass sees of node n: the second, the state that its objects show, and further words.
// "gone" takes the place of a state, "restarted=T" is a past crash by the node's clock, and any other capitalised word is the fault of its pod.
func look(text string) (second int, nodes []tracker.Node, troubles []tracker.Failure) {
	words := strings.Fields(text)
	second, _ = strconv.Atoi(words[0])
	node := tracker.Node{Name: "n", State: stateNames[words[1]], Pod: "p", PodCreated: at(105), ReadinessChanged: at(second)}
	node.Ready = node.State != tracker.NodeOffline && node.State != tracker.NodeLost
	for _, word := range words[2:] {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "dark":
			node.Ready = false
		case "silent":
			node.Silent = true
		case "leaving":
			node.Leaving = true
		case "shaky":
			node.Shaky = true
		case "podless":
			node.Pod = ""
		case "recall":
		case "restarted":
			crashed, _ := strconv.Atoi(value)
			troubles = append(troubles, tracker.Failure{Node: "n", Reason: crashReason, ExitCode: new(int32(1)), Recovered: true, Since: at(crashed)})
		default:
			if node.PodFails = true; !node.State.Old() {
				troubles = append(troubles, tracker.Failure{Node: "n", Reason: word, Since: at(105)})
			}
		}
	}
	peer := tracker.Node{Name: "peer", State: tracker.NodeUpdated, Ready: true, Pod: "q"}
	if words[1] == "gone" {
		return second, []tracker.Node{peer}, nil
	}
	return second, []tracker.Node{node, peer}, troubles
}

// The content is applied at 100, and failAfter is 30 seconds. The controller restarts before a pass with the word "recall".
func TestJudgeNodes(t *testing.T) {
	const touched, crash = "105 Replacing; ", crashReason
	for name, tc := range map[string]struct{ passes, want string }{
		"trouble is dated by when we first see it": {touched + "175 Starting ImagePullBackOff; 200 Starting ImagePullBackOff", "Troubled"},
		"and fails after failAfter":                {touched + "175 Starting ImagePullBackOff; 205 Starting ImagePullBackOff", "Failed"},
		"across a restart of the controller":       {touched + "175 Starting ImagePullBackOff; 205 Starting ImagePullBackOff recall", "Failed"},
		"and across pods":                          {touched + "110 Starting Evicted; 115 Replacing; 125 Updated; 140 Starting Evicted", "Failed"},
		"each obstacle to a start has its own":     {touched + "110 Starting FailedMount; 135 Starting ImagePullBackOff; 150 Starting ImagePullBackOff", "Troubled"},
		"and is forgotten once the pod runs":       {touched + "110 Starting ImagePullBackOff; 120 Updated", ""},
		"each try of a trial pod waits anew":       {touched + "110 Starting Unschedulable; 115 Outdated; 140 Starting Unschedulable", "Troubled"},

		"a pod that has crashed frees no budget":  {touched + "120 Updated restarted=120", "Troubled Recovering"},
		"until it has been well for failAfter":    {touched + "120 Updated restarted=120; 151 Updated restarted=120", ""},
		"crashes in a row add up":                 {touched + "120 Updated restarted=120; 140 Updated restarted=140; 160 Updated restarted=160", "Failed Recovering"},
		"whatever the node's clock says":          {touched + "120 Updated restarted=20; 140 Updated restarted=40; 160 Updated restarted=60", "Failed Recovering"},
		"one does not, though its clock is ahead": {touched + "120 Updated restarted=300; 145 Updated restarted=300 recall; 160 Updated restarted=300", ""},
		"the third fails, after any rest":         {touched + "120 Updated restarted=120; 220 Updated restarted=220; 320 Updated restarted=320", "Failed Recovering"},

		"a node that we have touched is lost":       {touched + "120 Offline; 150 Offline", "Failed Lost"},
		"whatever its taints":                       {touched + "120 Tainted dark podless; 150 Tainted dark podless", "Failed Lost"},
		"or has lost its agent to a taint":          {touched + "120 Tainted podless; 150 Tainted podless", "Failed Replacing"},
		"a silent one has the time of a reboot":     {touched + "120 Lost silent; 200 Lost silent", "Troubled"},
		"and then time to start its pod":            {touched + "120 Lost silent; 200 Starting " + crash + "; 220 Starting " + crash, "Troubled"},
		"but only once":                             {touched + "120 Lost silent; 140 Updated; 160 Lost silent; 180 Updated", "Failed Recovering"},
		"one that was cordoned is offline":          {touched + "110 Updated leaving; 120 Lost silent; 400 Lost silent recall", "Offline"},
		"so is the first that dies long afterwards": {touched + "300 Lost; 400 Lost", "Offline"},

		"a crash counts when its node is gone":   {touched + "110 Starting " + crash + "; 120 gone; 140 gone", "Failed"},
		"the first node to be taken away is not": {touched + "110 Lost silent; 130 gone; 400 gone", ""},

		"a node that was broken uses no budget": {"101 Broken " + crash, "Unwell"},
		"it has failAfter to mend":              {"101 Broken " + crash + "; " + touched + "110 Starting " + crash, "Troubled"},
		"and is then passed by":                 {"101 Broken " + crash + "; " + touched + "140 Starting " + crash + " recall", "Unwell Excused"},
		"like one that was restarting":          {"101 Outdated shaky; " + touched + "140 Updated restarted=140", "Unwell Excused"},
		"neither explains a dead node":          {"101 Broken " + crash + "; " + touched + "120 Lost; 150 Lost", "Failed"},
	} {
		t.Run(name, func(t *testing.T) {
			var verdicts NodeVerdicts
			history := History{}
			for pass := range strings.SplitSeq(tc.passes, ";") {
				if strings.Contains(pass, "recall") {
					history = Recall(verdicts.Records)
				}
				second, nodes, troubles := look(pass)
				verdicts, history = JudgeNodes(turnAt(second), nodes, troubles, history)
			}
			if diff := cmp.Diff(tc.want, spellVerdict(verdicts)); diff != "" {
				t.Errorf("the verdict, and the state if it is not the one shown (-want +got):\n%s", diff)
			}
		})
	}
}

func spellVerdict(v NodeVerdicts) string {
	text := strings.Repeat("Failed ", int(v.Failed)) + strings.Repeat("Troubled ", int(v.Troubled)) + strings.Repeat("Unwell ", int(v.Unwell))
	for name, state := range stateNames {
		if refined, differs := v.States["n"]; differs && refined == state {
			text += name
		}
	}
	return strings.TrimSpace(text)
}

func TestADarkNodeThatIsMerelyOffline(t *testing.T) {
	proven := func(turn *Turn) { turn.Report.ProvenTime = stampAt(180) }
	for name, tc := range map[string]struct {
		dark int
		edit func(*Turn)
		want bool
	}{
		"not one that dies after its update": {dark: 150},
		"one that was dark before the apply": {dark: 90, want: true},
		"soon after a proof it is lost":      {dark: 200, edit: proven},
		"long after, it is not":              {dark: 400, edit: proven, want: true},
		"nor is it under trusted content":    {dark: 150, edit: func(turn *Turn) { turn.Report.Trusted = turn.TemplateID }, want: true},
	} {
		t.Run(name, func(t *testing.T) {
			turn := turnAt(500)
			if tc.edit != nil {
				tc.edit(&turn)
			}
			got, _ := JudgeNodes(turn, []tracker.Node{{Name: "n", State: tracker.NodeLost, PodCreated: at(110), ReadinessChanged: at(tc.dark)}}, nil, nil)
			if diff := cmp.Diff(tc.want, spellVerdict(got) == "Offline"); diff != "" {
				t.Errorf("it is offline (-want +got):\n%s", diff)
			}
		})
	}
}

func TestWhatAnUpdateHasBrokenIsNotUnwell(t *testing.T) {
	_, nodes, _ := look("200 Starting " + crashReason)
	for name, tc := range map[string]struct {
		last History
		want bool
	}{
		"a node that broke by itself": {want: true},
		"one that we had touched":     {last: History{"n": {touched: at(105)}}},
		"unless it was so before":     {last: History{"n": {touched: at(105), unwell: true}}, want: true},
	} {
		t.Run(name, func(t *testing.T) {
			turn := turnAt(200)
			turn.Order.Content = "next"
			if diff := cmp.Diff(tc.want, Begin(turn, nodes, tc.last)["n"].unwell); diff != "" {
				t.Errorf("it is unwell (-want +got):\n%s", diff)
			}
		})
	}
}
