package flow

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestTheLastJobsThatLeaveWorkMustDoIt(t *testing.T) {
	work := FollowUp{LeftBy: []string{"sales", "counts"}, DoneBy: []string{"ledger", "weekly"}}
	// Each job is its program, and then those that it waits for. The weekly one does not run.
	for jobs, want := range map[string]string{
		"sales, other sales, ledger other":   "",
		"sales, ledger sales, counts ledger": "counts",
		"sales, counts sales":                "counts",
		"sales, counts, ledger sales":        "counts",
		"sales, counts":                      "counts sales",
		"sales, weekly sales":                "sales",
		"other, last other, wait:x last":     "last",
	} {
		var flow []Job
		for job := range strings.SplitSeq(jobs, ",") {
			names := strings.Fields(job)
			flow = append(flow, Job{Name: names[0], Program: names[0], After: names[1:]})
		}
		owing := work.Owing(flow, func(j *Job) bool { return j.Program != "weekly" })
		if got := strings.Join(slices.Sorted(maps.Keys(owing)), " "); got != want {
			t.Errorf("%s: got %q, want %q", jobs, got, want)
		}
	}
}

func TestWorkIsDeferredOnlyIfNothingNeedsItBeforeMoreIsLeft(t *testing.T) {
	work := FollowUp{LeftBy: []string{"counts", "weekly"}}
	for next, want := range map[string]bool{"counts": true, "": false, "orders counts": false, "weekly": false} {
		flow := []Job{{Name: "ledger"}}
		for name := range strings.FieldsSeq(next) {
			flow = append(flow, Job{Name: name, Program: name, After: []string{"ledger"}})
		}
		if got := work.Deferring(flow, func(j *Job) bool { return j.Program != "weekly" })["ledger"]; got != want {
			t.Errorf("before %q: got %t", next, got)
		}
	}
}
