package decode

import (
	"bufio"
	"encoding/gob"
	"fmt"
	"io"

	"backroom/internal/intake/tempfile"
	"backroom/internal/platform/feed"
	"backroom/internal/platform/problem"
)

// table turns the records under a header into rows, for delimited text and workbooks alike.
//
// From the first value that could be read two ways, records wait on disk until a
// later one settles it. So the result does not depend on where that one is.
type table struct {
	row      *Row
	sink     Sink
	bindings []binding
	width    int      // of the header
	idCell   int      // in an export of staging, or -1
	values   [][]byte // by binding: the record's values, as Type.Parse reads them
	faults   []*feed.Unreadable
	buffer   [][]byte // by binding: memory for a respelled value
	numbers  numberSpelling
	dates    dateSpelling
	seen     int64 // records, those that wait included

	spool   *tempfile.Room
	waiting int64
	file    *tempfile.File
	writer  *bufio.Writer
	encoder *gob.Encoder
	first   heldRecord // what the others wait for
}

type heldRecord struct {
	Raw   []byte
	Cells [][]byte
	Fault string
}

const (
	oraBadRecord = "ORA-00913: too many or too few values"
	// Rows that wait have met none of the sink's limits yet.
	mostWaiting = 5_000_000
)

func (f *File) newTable(m *Mapping, header []string, sink Sink) (*table, error) {
	bindings, err := m.bind(header)
	if err != nil {
		return nil, err
	}
	n := len(bindings)
	return &table{
		row: newRow(m), sink: sink, bindings: bindings, spool: f.Spool, idCell: m.exportedIDCell(header),
		width: len(header), values: make([][]byte, n), faults: make([]*feed.Unreadable, n), buffer: make([][]byte, n),
		numbers: newNumberSpelling(f.DecimalMark), dates: newDateSpelling(f.DateMasks),
	}, nil
}

// add takes the next record. A fault refuses it whole.
func (t *table) add(raw []byte, cells [][]byte, fault string) error {
	if fault == "" && isBlank(cells) {
		return nil
	}
	t.seen++
	record := heldRecord{raw, cells, fault}
	if open := t.respell(&record, t.seen); open == nil && t.waiting == 0 {
		return t.emit(&record)
	}
	if err := t.hold(record); err != nil {
		return fmt.Errorf("keep rows until their spelling is settled (--spool-dir): %w", err)
	}
	if open := t.respell(&t.first, t.row.No+1); open == nil {
		return t.release()
	} else if t.waiting > mostWaiting {
		return problem.New(problem.TooLarge, "%s %s, and the next %d rows do not settle it, so nothing was staged; %s",
			open.asked, open.doubt, mostWaiting, open.advice).At(open.asked.row, "")
	}
	return nil
}

// respell fills t.values, and returns the question that keeps one of them open, if any.
func (t *table) respell(record *heldRecord, row int64) (open *question) {
	if record.Fault != "" {
		return nil
	}
	for i, b := range t.bindings {
		if b.column == nameless && b.cell == t.width-1 { // it stands for all that lie beyond the header
			for b.cell < len(record.Cells)-1 && len(record.Cells[b.cell]) == 0 {
				b.cell++
			}
		}
		var text []byte
		if b.cell < len(record.Cells) {
			text = record.Cells[b.cell]
		}
		t.values[i], t.faults[i] = text, nil
		if len(text) == 0 {
			continue
		}
		if b.column == nameless {
			t.faults[i] = &feed.Unreadable{ORA: oraBadRecord,
				Cause: fmt.Sprintf(`field %d has a value but no header; name it, or drop it with ignore=""`, b.cell+1)}
			continue
		}
		var settled bool
		switch kind := t.row.mapping.columns[b.column].Type.Kind; kind {
		case feed.KindInteger, feed.KindDecimal:
			t.values[i], settled = t.numbers.respell(&t.buffer[i], text, row)
			if !settled {
				open = &t.numbers.question
			}
		case feed.KindDate, feed.KindTimestamp:
			t.values[i], t.faults[i], settled = t.dates.respell(&t.buffer[i], text, row, kind == feed.KindTimestamp)
			if !settled {
				open = &t.dates.question
			}
		}
	}
	return open
}

func (t *table) emit(record *heldRecord) error {
	t.row.start()
	t.row.AsSent = record.Raw
	if t.idCell >= 0 && t.idCell < len(record.Cells) {
		t.row.exported = true
		t.row.noteExport(exportID, record.Cells[t.idCell])
	}
	if record.Fault != "" {
		t.row.fail(-1, feed.Unreadable{Cause: record.Fault, ORA: oraBadRecord})
		return t.sink(t.row)
	}
	for i, b := range t.bindings {
		if t.faults[i] != nil {
			t.row.fail(b.column, *t.faults[i])
		} else if b.column != nameless {
			t.row.put(b.column, t.values[i])
		}
	}
	return t.sink(t.row)
}

func (t *table) hold(record heldRecord) (err error) {
	t.waiting++
	if t.waiting == 1 {
		t.first = heldRecord{Raw: append([]byte(nil), record.Raw...)}
		for _, cell := range record.Cells {
			t.first.Cells = append(t.first.Cells, append([]byte(nil), cell...))
		}
		if t.file, err = t.spool.New(); err != nil {
			return err
		}
		t.writer = bufio.NewWriter(t.file)
		t.encoder = gob.NewEncoder(t.writer)
	}
	return t.encoder.Encode(record)
}

// release passes the waiting records through add again. Some may have another question, and wait on.
func (t *table) release() error {
	file, waiting := t.file, t.waiting
	defer file.Close()
	t.file, t.waiting, t.seen = nil, 0, t.seen-waiting
	if err := t.writer.Flush(); err != nil {
		return err
	}
	held := gob.NewDecoder(bufio.NewReader(io.NewSectionReader(file, 0, 1<<62)))
	for range waiting {
		var record heldRecord
		if err := held.Decode(&record); err != nil {
			return fmt.Errorf("read the rows that waited: %w", err)
		}
		if err := t.add(record.Raw, record.Cells, record.Fault); err != nil {
			return err
		}
	}
	return nil
}

// finish ends the file. What is still open then will never be settled.
func (t *table) finish() error {
	t.numbers.ended = true
	for t.waiting > 0 {
		if open := t.respell(&t.first, t.row.No+1); open != nil {
			return open.unsettled()
		}
		if err := t.release(); err != nil {
			return err
		}
	}
	for _, q := range []*question{&t.numbers.question, &t.dates.question} {
		if q.possible == 0 && q.asked.row > 0 {
			return q.unsettled()
		}
	}
	return nil
}

func (t *table) close() {
	if t.file != nil {
		_ = t.file.Close() // its rows are no longer wanted
	}
}
