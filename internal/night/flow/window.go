package flow

import (
	"fmt"
	"time"
	_ "time/tzdata" // a container may have no zone files
)

// Clock is a time of day, in minutes from midnight.
type Clock int

const (
	noon        Clock = 12 * 60
	minutesADay Clock = 24 * 60
)

func (c Clock) String() string { return fmt.Sprintf("%02d:%02d", c/60, c%60) }

// shown returns what the clocks of t's zone show, as a time in UTC, whose clocks never change.
func shown(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// whenShown is the reverse of shown. A time that the clocks skip comes as much later as they jumped, and never early.
func whenShown(wall time.Time, zone *time.Location) time.Time {
	moment := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), 0, 0, zone)
	return moment.Add(max(wall.Sub(shown(moment)), 0))
}

// Window is when a night should run. Its dates are midnights in UTC, as the database gives them.
type Window struct{ Start, End Clock }

// Length is the window's length on a night when the clocks do not change.
func (w Window) Length() time.Duration { return time.Duration(w.since(w.End)) * time.Minute }

func (w Window) since(c Clock) Clock { return (c - w.Start + minutesADay) % minutesADay }

// At returns the moment of a time of day in the night for a business date. A night that starts
// at noon or later prepares the next day, and one that starts in the morning prepares that day.
func (w Window) At(c Clock, businessDate time.Time, zone *time.Location) time.Time {
	day := businessDate
	if w.Start >= noon {
		day = day.AddDate(0, 0, -1)
	}
	if c < w.Start {
		day = day.AddDate(0, 0, 1)
	}
	return whenShown(day.Add(time.Duration(c)*time.Minute), zone)
}

// LastDue returns the business date of the latest night whose start has come.
func (w Window) LastDue(now time.Time, zone *time.Location) time.Time {
	year, month, day := now.In(zone).Date()
	date := time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC)
	for w.At(w.Start, date, zone).After(now) {
		date = date.AddDate(0, 0, -1)
	}
	return date
}
