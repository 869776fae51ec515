package calendar

import (
	"fmt"
	"testing"
	"time"
)

func day(text string) time.Time {
	parsed, err := time.Parse(time.DateOnly, text)
	if err != nil {
		panic(err)
	}
	return parsed
}

func show(p Period) string {
	return fmt.Sprintf("%d/%d %s %s", p.Year, p.No, p.Start.Format(time.DateOnly), p.End.Format(time.DateOnly))
}

func TestRetailYearsEndOnTheSaturdayNearest31January(t *testing.T) {
	for year, want := range map[int]string{
		2012: "2013-02-02 53", 2022: "2023-01-28 52", 2023: "2024-02-03 53", 2024: "2025-02-01 52", 2026: "2027-01-30 52",
	} {
		p := Retail.Year(day(fmt.Sprint(year, "-07-01")))
		if got := fmt.Sprint(p.End.Format(time.DateOnly), " ", Retail.Week(p.End).No); got != want || p.Year != year {
			t.Errorf("%d ends, with its weeks, %s; want %s", year, got, want)
		}
	}
}

func TestPeriods(t *testing.T) {
	for want, got := range map[string]Period{
		"2026/1 2026-02-01 2026-02-28":  Retail.Month(day("2026-02-28")),
		"2026/2 2026-03-01 2026-04-04":  Retail.Month(day("2026-03-01")),
		"2026/3 2026-04-05 2026-05-02":  Retail.Month(day("2026-04-05")),
		"2023/12 2023-12-31 2024-02-03": Retail.Month(day("2024-02-01")), // with the 53rd week
		"2023/4 2023-10-29 2024-02-03":  Retail.Quarter(day("2024-01-01")),
		"2026/6 2026-03-08 2026-03-14":  Retail.Week(day("2026-03-14")),
		"2024/2 2024-02-01 2024-02-29":  Months.Month(day("2024-02-29")),
		"2024/1 2024-01-01 2024-03-31":  Months.Quarter(day("2024-02-29")),
		"2027/1 2026-12-27 2027-01-02":  Months.Week(day("2026-12-31")),
	} {
		if show(got) != want {
			t.Errorf("got %s, want %s", show(got), want)
		}
	}
}

func TestPeriodsCoverEveryDayOnce(t *testing.T) {
	for _, c := range []Calendar{Retail, Months} {
		for _, of := range []func(time.Time) Period{c.Week, c.Month, c.Quarter, c.Year} {
			p := of(day("1999-01-01"))
			for d := p.Start; d.Year() < 2040; d = d.AddDate(0, 0, 1) {
				if d.After(p.End) {
					if p = of(d); !p.Start.Equal(d) {
						t.Fatalf("%s: %s does not start on %s", c, show(p), d)
					}
				}
				if of(d) != p {
					t.Fatalf("%s: %s is in %s and in %s", c, d, show(p), show(of(d)))
				}
			}
		}
	}
}
