package flow_test

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"backroom/internal/night/flow"
)

func parse(t *testing.T, text string) *flow.Flow {
	t.Helper()
	f, err := flow.Parse(text)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return f
}

func graph(jobs []flow.Job) string {
	var parts []string
	for _, j := range jobs {
		parts = append(parts, fmt.Sprintf("%s=%s%v", j.Name, j.Program, j.After))
	}
	return strings.Join(parts, " ")
}

func day(text string) time.Time {
	t, _ := time.Parse(time.DateOnly, text)
	return t
}

func TestTheBuiltInFlowEndsInReconcileAndPurge(t *testing.T) {
	jobs := parse(t, flow.BuiltIn).Jobs
	if got := jobs[0].Name + " " + jobs[len(jobs)-2].Name + " " + jobs[len(jobs)-1].Name; got != "vdate_job reconcile purge" {
		t.Errorf("it starts and ends with %s", got)
	}
	for _, j := range jobs[:len(jobs)-1] {
		if !slices.ContainsFunc(jobs, func(other flow.Job) bool { return slices.Contains(other.After, j.Name) }) {
			t.Errorf("nothing waits for %s", j.Name)
		}
	}
}

func TestAFlowAsPeopleTypeItEqualsAClean(t *testing.T) {
	clean := "start: \"22:00\"\nend: \"06:00\"\njobs:\n  - {name: a}\n  - {name: b}\n  - {name: c, after: [a, b], not_before: \"01:00\", timeout: 1h30m}\n"
	want := parse(t, clean)
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"no-break":     strings.ReplaceAll(clean, " ", "\u00a0"),
		"capitals":     strings.ReplaceAll(strings.ToUpper(clean), "NOT_BEFORE", "Not-Before"),
		"loose":        "# Our night\n---\nstart: 10 pm\nend: 6:00\n\njobs:\n- name: a\n  after:\n-\n- program: b\n- name: c\n  after: a, b\n  not_before: 1:00:00\n  timeout: 1h 30m\n---\n",
		"JSON":         `{"jobs":[{"name":"a"},{"name":"b"},{"name":"c","after":["a","b"],"not_before":"01:00","timeout":"90m"}]}`,
	} {
		got := parse(t, text)
		if c := got.Jobs[2]; got.Window != want.Window || graph(got.Jobs) != graph(want.Jobs) || *c.NotBefore != 60 || c.Timeout != 90*time.Minute {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestFaultsNameTheLineAndTheCause(t *testing.T) {
	wide := "calendars: {c: &many [" + strings.Repeat("2027-01-01,", 3000) + "], d: *many}"
	for text, want := range map[string]string{
		"":                      "line 1: the flow is empty",
		"jobs: []":              "line 1: the flow has no jobs",
		"- a":                   "line 1: the flow must be keys",
		"jobs:\n\t- name: a":    "line 2: this is not YAML",
		"jobs: [a]":             "a job must be keys",
		"a: 1\n---\nb: 2":       "a second starts here",
		"job: []":               `no key "job"; the nearest is jobs`,
		"start: 25:00":          "start must be a time of day",
		"start: 6:00\nend: 6am": "both 06:00",
		wide:                    "at most 5000 dates",
		"jobs:\n- {name: a}\n- {name: b, afer: a}":                                   `line 3: a job has no key "afer"; the nearest is after`,
		"jobs:\n- {name: a, after: c}\n- {name: b, after: a}\n- {name: c, after: b}": "cycle: a after c after b after a",
		"jobs:\n- {name: a, after: a}":                                               "line 2: these jobs wait for each other in a cycle: a after a",
		"jobs:\n- {name: sales}\n- {name: b, after: sale}":                           "line 3: job b is after sale, which is not a job; the nearest is sales",
		"jobs:\n- {name: a}\n- {name: A}":                                            "line 3: there is already a job a, on line 2",
		"jobs:\n- {name: a, threads: 65}":                                            "threads must be a whole number from 1 to 64",
		"jobs:\n- {name: a, threads: 1, threads: 2}":                                 "twice",
		"jobs:\n- {name: a, timeout: 30}":                                            "timeout must be a length of time",
		"jobs:\n- {name: a, days: monthend}":                                         "unknown calendar monthend; the nearest is month_end",
		"jobs:\n- {name: a, not_before: '12:00'}":                                    "12:00 is outside the window, 22:00 to 06:00",
		"jobs:\n- {name: a, stores_closed: 95%}":                                     "needs a deadline",
		"jobs:\n- {program: a, command: b}":                                          "program does not go with command",
		"jobs:\n- {name: a, deadline: '01:00'}":                                      "deadline does not go with program",
		"jobs:\n- {command: rm -rf x}":                                               "command must be a name",
		"calendars: {c: [25/12/2027]}":                                               "c must be dates such as 2027-12-25",
		"intraday: {name: i, cron: '0 0 30 2 *'}":                                    "cron must be five cron fields",
		"intraday: {name: i, cron: 'TZ=UTC'}":                                        "cron must be five cron fields",
		"intraday: {name: i, cron: '* * * * *', jobs: {event: e}}":                   "only the night's jobs can wait",
		"jobs: [&j {name: a}" + strings.Repeat(", *j", 2000) + "]":                   "at most 2000 jobs",
		strings.Repeat("#", flow.MaxBytes+1):                                         "at most 524288 bytes",
		"jobs: " + strings.Repeat("[", 100_000):                                      "YAML",
	} {
		if _, err := flow.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gives %v, want %q", text, err, want)
		}
	}
	for text, want := range map[string]string{
		"jobs:\n- {name: saposupl}": "line 2: job saposupl: unknown program saposupl; the nearest is saposupld",
		"jobs:\n- {command: dump}":  "line 2: job dump: no command dump is defined",
		"jobs: {name: saposupld}\nintraday: {name: i, cron: '* * * * *', jobs: {name: x}}": "unknown program x",
	} {
		if err := parse(t, text).Check([]string{"saposupld", "command:backup"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestUserFeedsTakeTheirPlaceUnlessNamed(t *testing.T) {
	jobs := parse(t, "jobs: [{name: z, after: [user_feeds, y_upload]}, {name: user_feeds, after: a}, {name: a}, {name: y_upload}]").Jobs
	if got, want := graph(flow.Expand(jobs, nil)), "a=a[] y_upload=y_upload[] z=z[a y_upload]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	want := "a=a[] user_feeds/p=p[a] user_feeds/q=q[user_feeds/p] y_upload=y_upload[] z=z[user_feeds/q y_upload]"
	if got := graph(flow.Expand(jobs, []string{"p", "y_upload", "q"})); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCalendars(t *testing.T) {
	f := parse(t, `
calendars: {holidays: [2027-12-25]}
jobs: [{name: daily, except: holidays}, {name: weekend, days: [saturday, sunday]}, {name: close, days: month_end}, {name: bills, days: calendar_month_end}]`)
	for want, days := range map[string][]flow.Day{
		"weekend":             {{Date: day("2027-12-25")}},
		"daily bills":         {{Date: day("2027-12-31")}},
		"daily weekend close": {{Date: day("2027-02-27"), MonthEnd: true}, {Date: day("2027-03-01")}},
	} {
		var got []string
		for _, j := range f.Jobs {
			if f.Runs(&j, days) {
				got = append(got, j.Name)
			}
		}
		if !reflect.DeepEqual(got, strings.Fields(want)) {
			t.Errorf("%v runs %v, want %s", days, got, want)
		}
	}
}

func TestTheWindowAcrossClockChanges(t *testing.T) {
	for _, c := range []struct {
		zone              string
		window            flow.Window
		date, start, ends string
	}{
		{"Europe/London", flow.Window{Start: 22 * 60, End: 6 * 60}, "2027-03-28", "2027-03-27T22:00:00Z", "2027-03-28T05:00:00Z"},
		{"Europe/London", flow.Window{Start: 22 * 60, End: 6 * 60}, "2027-10-31", "2027-10-30T21:00:00Z", "2027-10-31T06:00:00Z"},
		{"Europe/London", flow.Window{Start: 90, End: 6 * 60}, "2027-03-28", "2027-03-28T01:30:00Z", "2027-03-28T05:00:00Z"}, // 01:30 is skipped
		{"America/New_York", flow.Window{Start: 150, End: 6 * 60}, "2027-03-14", "2027-03-14T07:30:00Z", "2027-03-14T10:00:00Z"},
		{"Asia/Tokyo", flow.Window{Start: 20 * 60, End: 23 * 60}, "2027-01-01", "2026-12-31T11:00:00Z", "2026-12-31T14:00:00Z"},
	} {
		zone, _ := time.LoadLocation(c.zone)
		at := func(clock flow.Clock) string { return c.window.At(clock, day(c.date), zone).UTC().Format(time.RFC3339) }
		if at(c.window.Start) != c.start || at(c.window.End) != c.ends {
			t.Errorf("%+v: from %s to %s", c, at(c.window.Start), at(c.window.End))
		}
	}
}

func TestIntradayTimesAcrossClockChanges(t *testing.T) {
	for _, c := range []struct {
		zone, cron, date string
		want             int
	}{
		{"Europe/London", "30 1 * * *", "2027-10-31", 1}, // 01:30 is repeated
		{"America/New_York", "*/15 0-2 * * *", "2027-11-07", 12},
		{"Europe/London", "30 1 * * *", "2027-03-28", 1}, // and skipped
		{"America/Santiago", "0,30 0,23 * * *", "2027-04-03", 4},
		{"Europe/London", "0 * * * *", "2027-10-31", 25},
		{"Europe/London", "0 * * * *", "2027-03-28", 23},
	} {
		zone, _ := time.LoadLocation(c.zone)
		i := parse(t, fmt.Sprintf("jobs: {name: a}\nintraday: {name: i, cron: %q, jobs: {name: a}}", c.cron)).Intraday[0]
		var times []time.Time
		for due := day(c.date).AddDate(0, 0, -2); due.Before(day(c.date).AddDate(0, 0, 2)); due = i.Next(due.Add(time.Second), zone) {
			if due.In(zone).Format(time.DateOnly) == c.date {
				times = append(times, due)
			}
		}
		if len(times) != c.want {
			t.Errorf("%+v comes at %v", c, times)
		}
	}
}

func TestEachDateComesDueExactlyOnceAndInTurn(t *testing.T) {
	_ = flag.Set("rapid.seed", "1") // rapid defines it
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"UTC", "Europe/London", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Pacific/Kiritimati"}).Draw(t, "zone")
		zone, _ := time.LoadLocation(name)
		w := flow.Window{Start: flow.Clock(15 * rapid.IntRange(0, 95).Draw(t, "quarter hour"))}
		from := day(rapid.SampledFrom([]string{"2027-03-10", "2027-09-01", "2027-10-01", "2027-10-25"}).Draw(t, "from"))
		last, nights := w.LastDue(from, zone), 0
		for now := from; !now.After(from.AddDate(0, 0, 30)); now = now.Add(15 * time.Minute) {
			if due := w.LastDue(now, zone); !due.Equal(last) {
				if !due.Equal(last.AddDate(0, 0, 1)) || !w.At(w.Start, due, zone).Equal(now) {
					t.Fatalf("at %s, %s follows %s", now, due, last)
				}
				last, nights = due, nights+1
			}
		}
		if nights < 29 || nights > 31 {
			t.Fatalf("%d nights in 30 days", nights)
		}
	})
}

func TestTheDocumentedFlowIsSound(t *testing.T) {
	page, err := os.ReadFile("../../../docs/flow.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	if f := parse(t, example); len(f.Jobs) != 8 || len(f.Intraday) != 1 {
		t.Errorf("it is read as %+v", f)
	}
}
