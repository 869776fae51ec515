package decode

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/xuri/excelize/v2"

	"backroom/internal/intake/xlsx"
	"backroom/internal/platform/feed"
)

var (
	paddedCode    = regexp.MustCompile(`^0\d+$`)
	shownAsClock  = regexp.MustCompile(`^\d+:\d\d(:\d\d)?(\.\d+)?( [AP]M)?$`)
	threeDecimals = regexp.MustCompile(`^-?\d+\.\d{3}$`)
	// Five digits are the years 1927 to 2173. A shorter number is more likely a slip than a date.
	serialDate = regexp.MustCompile(`^([1-9]\d{4})(\.\d+)?$`)
	serialTime = regexp.MustCompile(`^(0(\.\d+)?|\d(\.\d+)?[eE]-\d+)$`)
)

// respellCells writes the current row's cells as their columns read them. It returns what refuses the row, if anything.
func (s *sheet) respellCells(m *Mapping, bindings []binding) (fault string) {
	for _, b := range bindings {
		if b.column == nameless || b.cell >= len(s.rows.Cells) {
			continue
		}
		switch column, cell := &m.columns[b.column], s.rows.Cells[b.cell]; {
		case cell.Kind == xlsx.Error:
			fault = cmp.Or(fault, column.Name+" holds an error, such as #N/A")
		case cell.Kind == xlsx.Unsaved:
			fault = cmp.Or(fault,
				column.Name+" is a formula with no saved result; open the workbook in a spreadsheet and save it")
		case b.cell < len(s.cells):
			s.cells[b.cell] = s.respell(cell, s.cells[b.cell], column.Type.Kind)
		}
	}
	return fault
}

func (book workbook) respell(cell xlsx.Cell, text []byte, column feed.Kind) []byte {
	isNumber := cell.Kind == xlsx.Number
	switch {
	case column == feed.KindText:
		shown := book.Shown(cell)
		if paddedCode.Match(shown) && bytes.Equal(bytes.TrimLeft(shown, "0"), text) {
			return shown // the number 123 in the format 00000 is the code 00123
		}
		if isNumber && shownAsClock.Match(shown) {
			return daysAsClock(text) // an interval would take 0.0625 for seconds
		}
	case column == feed.KindDecimal && isNumber && hasThreeDecimals(text):
		return append(slices.Clip(text), '0') // a stored 1.234 can then not be taken for thousands
	case column == feed.KindTime && isNumber && serialTime.Match(text):
		return time.Time{}.Add(dayFraction(text)).AppendFormat(nil, "15:04:05.999")
	}
	return text
}

func hasThreeDecimals(text []byte) bool {
	return len(text) > 4 && text[len(text)-4] == '.' && threeDecimals.Match(text)
}

// serialDate reads a stored date, which is a count of days.
func (book workbook) serialDate(text []byte) (time.Time, bool) {
	parts := serialDate.FindSubmatch(text)
	if parts == nil {
		return time.Time{}, false
	}
	days, _ := strconv.Atoi(string(parts[1]))
	day, err := excelize.ExcelDateToTime(float64(days), book.From1904)
	return day.Add(dayFraction(parts[2])), err == nil
}

// dayFraction reads a workbook's time of day, which is stored to the millisecond. It stays within the day.
func dayFraction(text []byte) time.Duration {
	const day = 24 * time.Hour
	fraction, _ := strconv.ParseFloat(string(text), 64) // no fraction means midnight
	return min(time.Duration(fraction*float64(day)).Round(time.Millisecond), day-time.Millisecond)
}

// daysAsClock writes a workbook's duration, which is stored in days, like 36:30:00.
func daysAsClock(text []byte) []byte {
	days, err := strconv.ParseFloat(string(text), 64)
	if err != nil || days < 0 || days >= 10_000 { // a value this large has a date too: see serialDate
		return text
	}
	span := time.Duration(days * float64(24*time.Hour)).Round(time.Millisecond)
	return time.Time{}.Add(span).AppendFormat(fmt.Appendf(nil, "%02d", span/time.Hour), ":04:05.999")
}
