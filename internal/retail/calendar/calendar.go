// Package calendar says which fiscal week, month, quarter and year a date is in.
// Every date is a midnight in UTC.
package calendar

import "time"

// Calendar is a way to divide the year. Its values are those of system_options.calendar.
type Calendar string

// The calendars. Weeks end on Saturday in both.
const (
	// Retail has quarters of 4, 5 and 4 weeks. Its year ends on the Saturday nearest 31 January.
	Retail Calendar = "454"
	// Months is the months and years of the wall calendar.
	Months Calendar = "month"
)

// Period is a week, month, quarter or year, from Start through End.
type Period struct {
	Start, End time.Time
	Year       int // the fiscal year, named after the year that it starts in
	No         int // within that year, from 1
}

// Next is the day after the period.
func (p Period) Next() time.Time { return p.End.AddDate(0, 0, 1) }

func daysBetween(from, to time.Time) int { return int(to.Sub(from) / (24 * time.Hour)) }

func saturdayFrom(day time.Time) time.Time {
	return day.AddDate(0, 0, int(time.Saturday-day.Weekday()))
}

func (c Calendar) yearEnd(year int) time.Time {
	if c == Months {
		return time.Date(year, time.December, 31, 0, 0, 0, 0, time.UTC)
	}
	return saturdayFrom(time.Date(year+1, time.January, 28, 0, 0, 0, 0, time.UTC))
}

// Year returns the fiscal year that holds a day.
func (c Calendar) Year(day time.Time) Period {
	year := day.Year()
	if !day.After(c.yearEnd(year - 1)) {
		year--
	}
	return Period{Start: c.yearEnd(year-1).AddDate(0, 0, 1), End: c.yearEnd(year), Year: year, No: 1}
}

// monthStart takes a month from 1. The thirteenth is the next year's first, so a 53rd week joins the twelfth.
func (c Calendar) monthStart(year Period, month int) time.Time {
	switch {
	case month > 12:
		return year.Next()
	case c == Months:
		return year.Start.AddDate(0, month-1, 0)
	}
	weeks := (month-1)/3*13 + [...]int{0, 4, 9}[(month-1)%3]
	return year.Start.AddDate(0, 0, 7*weeks)
}

// months returns the period of so many months that holds a day.
func (c Calendar) months(day time.Time, length int) Period {
	year, no := c.Year(day), 1
	for !day.Before(c.monthStart(year, no*length+1)) {
		no++
	}
	return Period{
		Start: c.monthStart(year, (no-1)*length+1), End: c.monthStart(year, no*length+1).AddDate(0, 0, -1),
		Year: year.Year, No: no,
	}
}

// Quarter returns the fiscal quarter that holds a day.
func (c Calendar) Quarter(day time.Time) Period { return c.months(day, 3) }

// Month returns the fiscal month that holds a day.
func (c Calendar) Month(day time.Time) Period { return c.months(day, 1) }

// Week returns the week that holds a day. It is counted in the year of its Saturday.
func (c Calendar) Week(day time.Time) Period {
	end := saturdayFrom(day)
	year := c.Year(end)
	return Period{Start: end.AddDate(0, 0, -6), End: end, Year: year.Year, No: daysBetween(year.Start, end)/7 + 1}
}
