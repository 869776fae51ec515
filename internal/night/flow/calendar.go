package flow

import (
	"slices"
	"strings"
	"time"
)

// Day is a day that a night closes, with the fiscal periods that end on it.
type Day struct {
	Date                                   time.Time
	WeekEnd, MonthEnd, QuarterEnd, YearEnd bool
}

var builtInCalendars = func() map[string]func(Day) bool {
	calendars := map[string]func(Day) bool{
		"week_end":           func(d Day) bool { return d.WeekEnd },
		"month_end":          func(d Day) bool { return d.MonthEnd },
		"quarter_end":        func(d Day) bool { return d.QuarterEnd },
		"year_end":           func(d Day) bool { return d.YearEnd },
		"calendar_month_end": func(d Day) bool { return d.Date.AddDate(0, 0, 1).Day() == 1 },
	}
	for weekday := range time.Saturday + 1 {
		calendars[strings.ToLower(weekday.String())] = func(d Day) bool { return d.Date.Weekday() == weekday }
	}
	return calendars
}()

// Runs reports whether a job is due on any of the days. A night that catches up closes several.
func (f *Flow) Runs(j *Job, days []Day) bool {
	return slices.ContainsFunc(days, func(d Day) bool {
		holds := func(calendar string) bool {
			if builtIn := builtInCalendars[calendar]; builtIn != nil {
				return builtIn(d)
			}
			return slices.ContainsFunc(f.calendars[calendar], d.Date.Equal)
		}
		return (len(j.Days) == 0 || slices.ContainsFunc(j.Days, holds)) && !slices.ContainsFunc(j.Except, holds)
	})
}
