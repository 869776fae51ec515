package flow

import "slices"

// FollowUp is work that some programs leave, and that others do as part of theirs.
// A night must not end with it undone, though its flow has none of the second kind after the first.
type FollowUp struct{ LeftBy, DoneBy []string }

// Owing names the jobs that must do the work themselves, when only some of the jobs run: those that leave it,
// and that no job of either kind waits for. With no job of either kind, it is the last, for what trickle has left.
func (f FollowUp) Owing(jobs []Job, runs func(*Job) bool) map[string]bool {
	owing, covered := map[string]bool{}, map[string]bool{}
	var last string
	concerned := false
	for _, j := range slices.Backward(jobs) {
		running := runs(&j) && !IsWait(j.Program)
		leaves := running && slices.Contains(f.LeftBy, j.Program)
		either := leaves || running && slices.Contains(f.DoneBy, j.Program)
		if running && last == "" {
			last = j.Name
		}
		if leaves && !covered[j.Name] {
			owing[j.Name] = true
		}
		for _, before := range j.After {
			covered[before] = covered[before] || covered[j.Name] || either
		}
		concerned = concerned || either
	}
	if !concerned && last != "" {
		owing[last] = true
	}
	return owing
}

// Deferring names the jobs that can leave the work to a later one, because all that wait for them leave more of it.
func (f FollowUp) Deferring(jobs []Job, runs func(*Job) bool) map[string]bool {
	deferring := map[string]bool{}
	for _, j := range jobs {
		for _, before := range j.After {
			sofar, seen := deferring[before]
			deferring[before] = (sofar || !seen) && runs(&j) && slices.Contains(f.LeftBy, j.Program)
		}
	}
	return deferring
}
