package decode

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/problem"
)

const (
	// Sheets and shared strings past this size are unpacked to disk.
	sheetInMemory = 2 << 20
	// Everything else, such as styles and pictures, is held in memory.
	workbookInMemory = 32 << 20
)

func brokenWorkbook(err error) error {
	if problem.Is(err, problem.TooLarge) {
		return err
	}
	return problem.New(problem.BadRequest, "the file is a zip archive but not a readable .xlsx workbook: %v", err)
}

func (f *File) readWorkbook(body io.Reader, m *Mapping, maxRowBytes int, sink Sink) error {
	file, err := f.Spool.NewNamed()
	if err != nil {
		return fmt.Errorf("keep a workbook (--spool-dir): %w", err)
	}
	defer file.Close()
	size, err := io.Copy(file, body)
	if err != nil {
		return err
	}
	archive, err := openArchive(file, size)
	if err != nil {
		return brokenWorkbook(err)
	}
	if err := f.checkUnzippedSize(archive); err != nil {
		return err
	}
	if err := checkElements(archive); err != nil {
		return brokenWorkbook(err)
	}
	if err := checkSharedStrings(archive, maxRowBytes); err != nil {
		return brokenWorkbook(err)
	}
	path := file.Name()
	if slices.ContainsFunc(archive.File, isLargeAttachment) {
		lighter, err := f.Spool.NewNamed()
		if err == nil {
			path = lighter.Name()
			defer lighter.Close()
			err = copyWithoutLargeAttachments(lighter, archive)
		}
		if err != nil {
			return fmt.Errorf("keep a workbook (--spool-dir): %w", err)
		}
	}
	unpacked := f.Spool.Claim()
	defer unpacked.Release()
	if err := unpacked.Grow(unpackedToDisk(archive)); err != nil {
		return fmt.Errorf("unpack a workbook (--spool-dir): %w", err)
	}
	opened, err := excelize.OpenFile(path, excelize.Options{
		UnzipSizeLimit: max(f.MaxUnzipped, sheetInMemory), UnzipXMLSizeLimit: sheetInMemory, TmpDir: f.Spool.Dir(),
	})
	if opened != nil {
		defer opened.Close()
	}
	if err != nil {
		return brokenWorkbook(err)
	}
	book := workbook{opened, archive, maxRowBytes}
	if f.SheetRead, err = f.chooseSheet(book, m); err != nil {
		return err
	}
	return f.readSheet(book, f.SheetRead, m, sink)
}

type workbook struct {
	*excelize.File
	archive     *zip.Reader
	maxRowBytes int
}

// checkUnzippedSize can trust the stated sizes, because archive/zip fails a part that outgrows its own.
func (f *File) checkUnzippedSize(archive *zip.Reader) error {
	var all, inMemory uint64
	for _, part := range archive.File {
		size, name := min(part.UncompressedSize64, 1<<40), strings.ToLower(part.Name)
		all += size
		if size <= sheetInMemory || !strings.HasPrefix(name, "xl/worksheets/sheet") && name != "xl/sharedstrings.xml" {
			inMemory += size
		}
	}
	switch {
	case all > uint64(f.MaxUnzipped):
		return problem.New(problem.TooLarge,
			"the workbook unpacks to more than the limit of %d bytes (--max-body-bytes)", f.MaxUnzipped)
	case inMemory > workbookInMemory:
		return problem.New(problem.TooLarge,
			"the workbook has over %d bytes of pictures, styles and small sheets; save the one sheet by itself",
			workbookInMemory)
	}
	return nil
}

// unpackedToDisk is the most that excelize writes to files of its own. It writes the shared strings twice.
func unpackedToDisk(archive *zip.Reader) (size int64) {
	for _, part := range archive.File {
		if part.UncompressedSize64 <= sheetInMemory || isLargeAttachment(part) {
			continue
		}
		size += int64(part.UncompressedSize64)
		if strings.EqualFold(part.Name, "xl/sharedStrings.xml") {
			size += int64(part.UncompressedSize64)
		}
	}
	return size
}

// chooseSheet never picks among sheets that could each be meant: the others' rows would be lost unnoticed.
func (f *File) chooseSheet(book workbook, m *Mapping) (string, error) {
	var fitting []string
	var firstFailure error
	for _, name := range book.GetSheetList() {
		if f.Sheet != "" {
			if strings.EqualFold(name, f.Sheet) {
				return name, nil
			}
			continue
		}
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		s, err := openSheet(book, name, m)
		s.close()
		if err == nil || s.header != nil {
			fitting = append(fitting, name)
		} else if s.broken != nil { // it may be the one that was meant
			return "", err
		}
		firstFailure = cmp.Or(firstFailure, err)
	}
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case len(fitting) > 1:
		return "", problem.New(problem.BadRequest, "sheets %q all have columns of %s; choose one with sheet (--sheet)",
			fitting, m.feed.Table)
	}
	return "", cmp.Or(firstFailure, error(problem.New(problem.BadRequest,
		"set sheet (--sheet) to one of the workbook's sheets: %q", book.GetSheetList())))
}

// sheet reads each row as it is stored and as it is shown, with the kinds of its cells.
type sheet struct {
	stored, shown *excelize.Rows
	cellKinds     cellKinds
	maxRowBytes   int
	header        []string

	rowNo  int
	kinds  []cellKind
	broken error // why next stopped early
}

// openSheet reads as far as the header. The sheet must be closed even after an error.
func openSheet(book workbook, name string, m *Mapping) (s *sheet, err error) {
	s = &sheet{maxRowBytes: book.maxRowBytes}
	part, err := sheetPart(book.archive, name)
	if err == nil {
		s.cellKinds.part, err = openPart(book.archive, part, book.maxRowBytes)
	}
	if err == nil {
		s.stored, err = book.Rows(name)
	}
	if err == nil {
		s.shown, err = book.Rows(name)
	}
	if err != nil {
		return s, brokenWorkbook(err)
	}
	finder := headerFinder{mapping: m}
	for !finder.gaveUp() && s.next() {
		cells, _, err := s.cells()
		if err != nil {
			return s, err
		}
		if finder.isHeader(cells) {
			s.header = finder.best
			return s, finder.checkTitles()
		}
	}
	return s, cmp.Or(s.broken, finder.missing())
}

func (s *sheet) next() bool {
	s.rowNo++
	var err error
	if s.kinds, err = s.cellKinds.of(s.rowNo); err != nil {
		s.broken = brokenWorkbook(fmt.Errorf("after row %d: %w", max(s.cellKinds.rowNo, s.rowNo-1), err))
		return false
	}
	return s.stored.Next() && s.shown.Next()
}

func (s *sheet) kind(cell int) cellKind {
	if cell < len(s.kinds) {
		return s.kinds[cell]
	}
	return textCell
}

func (s *sheet) cells() (stored [][]byte, shown []string, err error) {
	values, err := s.stored.Columns(excelize.Options{RawCellValue: true})
	if err == nil {
		shown, err = s.shown.Columns()
	}
	if err != nil {
		return nil, nil, brokenWorkbook(err)
	}
	size := 0
	for _, value := range values {
		size += len(value)
		if size > s.maxRowBytes {
			return nil, nil, rowTooLong(int64(s.rowNo), s.maxRowBytes)
		}
		stored = append(stored, []byte(strings.TrimSpace(value)))
	}
	return stored, shown, nil
}

func (s *sheet) close() {
	for _, rows := range []*excelize.Rows{s.stored, s.shown} {
		if rows != nil {
			_ = rows.Close() // only read from
		}
	}
	if part := s.cellKinds.part; part != nil && part.source != nil {
		_ = part.source.Close()
	}
}

var (
	paddedCode    = regexp.MustCompile(`^0\d+$`)
	shownAsClock  = regexp.MustCompile(`^\d+:\d\d(:\d\d)?(\.\d+)?( [AP]M)?$`)
	threeDecimals = regexp.MustCompile(`^-?\d+\.\d{3}$`)
	// Five digits are the years 1927 to 2173. A shorter number is more likely a slip than a date.
	serialDate = regexp.MustCompile(`^([1-9]\d{4})(\.\d+)?$`)
	serialTime = regexp.MustCompile(`^(0(\.\d+)?|\d(\.\d+)?[eE]-\d+)$`)
)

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

func (f *File) readSheet(book workbook, name string, m *Mapping, sink Sink) error {
	s, err := openSheet(book, name, m)
	defer s.close()
	if err != nil {
		return err
	}
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return brokenWorkbook(err)
	}
	t, err := f.newTable(m, append(s.header, ""), sink) // notes beside the table need a header too
	if err != nil {
		return err
	}
	defer t.close()
	t.numbers.inWorkbook = true
	t.dates.serial = func(text []byte) (time.Time, bool) {
		parts := serialDate.FindSubmatch(text)
		if parts == nil {
			return time.Time{}, false
		}
		days, _ := strconv.Atoi(string(parts[1]))
		day, err := excelize.ExcelDateToTime(float64(days), properties.Date1904 != nil && *properties.Date1904)
		return day.Add(dayFraction(parts[2])), err == nil
	}
	for s.next() {
		cells, shown, err := s.cells()
		if err != nil {
			return err
		}
		raw, fault := bytes.Join(cells, []byte("\t")), ""
		for _, b := range t.bindings {
			if b.column == nameless {
				continue
			}
			switch column := &m.columns[b.column]; {
			case s.kind(b.cell) == errorCell:
				fault = cmp.Or(fault, column.Name+" holds an error, such as #N/A")
			case s.kind(b.cell) == unsavedCell:
				fault = cmp.Or(fault,
					column.Name+" is a formula with no saved result; open the workbook in a spreadsheet and save it")
			case b.cell >= min(len(cells), len(shown)):
			case column.Type.Kind == feed.KindText && paddedCode.MatchString(shown[b.cell]) &&
				strings.TrimLeft(shown[b.cell], "0") == string(cells[b.cell]):
				cells[b.cell] = []byte(shown[b.cell]) // the number 123 in the format 00000 is the code 00123
			case column.Type.Kind == feed.KindText && s.kind(b.cell) == numberCell &&
				shownAsClock.MatchString(shown[b.cell]):
				cells[b.cell] = daysAsClock(cells[b.cell]) // an interval would take 0.0625 for seconds
			case column.Type.Kind == feed.KindDecimal && s.kind(b.cell) == numberCell &&
				threeDecimals.Match(cells[b.cell]):
				cells[b.cell] = append(cells[b.cell], '0') // a stored 1.234 can then not be taken for thousands
			case column.Type.Kind == feed.KindTime && s.kind(b.cell) == numberCell && serialTime.Match(cells[b.cell]):
				cells[b.cell] = time.Time{}.Add(dayFraction(cells[b.cell])).AppendFormat(nil, "15:04:05.999")
			}
		}
		if err := t.add(raw, cells, fault); err != nil {
			return err
		}
	}
	if s.broken != nil {
		return s.broken
	}
	return t.finish()
}
