package decode

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"backroom/internal/platform/problem"
)

// excelize's streaming reader takes broken XML for the end of the sheet, holds a cell
// of any size, and does not give a cell's type. So each row is looked at here first.

// cellKind is what a cell stores, where its text does not show that.
type cellKind uint8

const (
	textCell cellKind = iota
	numberCell
	errorCell   // such as #N/A
	unsavedCell // a formula with no saved result
)

// markupAllowance is how many times a row's limit its XML may take.
const markupAllowance = 4

// boundedPart is the XML of one part, in which no row or shared string may pass the limit.
type boundedPart struct {
	source      io.ReadCloser
	tokens      *xml.Decoder
	limit, used int
}

func openPart(archive *zip.Reader, name string, maxRowBytes int) (*boundedPart, error) {
	for _, part := range archive.File {
		if strings.EqualFold(strings.ReplaceAll(part.Name, `\`, "/"), name) {
			source, err := part.Open()
			p := &boundedPart{source: source, limit: maxRowBytes}
			p.tokens = xml.NewDecoder(p)
			return p, err
		}
	}
	return nil, fmt.Errorf("%w: %s", errNoPart, name)
}

var errNoPart = errors.New("a part is missing")

func (p *boundedPart) Read(buffer []byte) (int, error) {
	if p.used > markupAllowance*p.limit+1<<20 {
		return 0, problem.New(problem.TooLarge,
			"a row or a cell of the workbook is longer than the limit of %d bytes (--max-row-bytes)", p.limit)
	}
	n, err := p.source.Read(buffer)
	p.used += n
	return n, err
}

// next returns the next element of a name, or nil at the end.
func (p *boundedPart) next(name string) (*xml.StartElement, error) {
	for {
		token, err := p.tokens.Token()
		if errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		if start, ok := token.(xml.StartElement); ok {
			p.used = 0
			if start.Name.Local == name {
				return &start, nil
			}
		}
	}
}

func checkSharedStrings(archive *zip.Reader, maxRowBytes int) error {
	part, err := openPart(archive, "xl/sharedStrings.xml", maxRowBytes)
	if errors.Is(err, errNoPart) {
		return nil
	} else if err != nil {
		return err
	}
	defer part.source.Close()
	for count := 1; ; count++ {
		start, err := part.next("si")
		if start == nil {
			return err
		}
		if count > mostSharedStrings {
			return problem.New(problem.TooLarge, "the workbook has over %d different texts; save the sheet as CSV",
				mostSharedStrings)
		}
		if err := part.tokens.Skip(); err != nil {
			return err
		}
	}
}

// sheetPart returns the name of the part that holds a sheet.
func sheetPart(archive *zip.Reader, sheetName string) (string, error) {
	var book struct {
		Sheets []struct {
			Name string `xml:"name,attr"`
			ID   string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
		Relations []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	for _, name := range []string{"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} {
		part, err := openPart(archive, name, workbookInMemory)
		if err != nil {
			return "", err
		}
		if err := errors.Join(part.tokens.Decode(&book), part.source.Close()); err != nil {
			return "", err
		}
	}
	for _, sheet := range book.Sheets {
		for _, relation := range book.Relations {
			if sheet.Name != sheetName || sheet.ID != relation.ID {
				continue
			}
			if target, absolute := strings.CutPrefix(relation.Target, "/"); absolute {
				return target, nil
			}
			return path.Join("xl", relation.Target), nil
		}
	}
	return "", fmt.Errorf("%w: the one for sheet %q", errNoPart, sheetName)
}

// cellKinds reads a sheet's rows ahead of excelize, and gives the kinds of their cells.
type cellKinds struct {
	part  *boundedPart
	rowNo int // of ahead; -1 at the end
	ahead []cellKind
}

// of returns the kinds in a row. Rows must be asked for in order, from 1.
func (k *cellKinds) of(rowNo int) (kinds []cellKind, err error) {
	for err == nil && k.rowNo >= 0 && k.rowNo <= rowNo {
		if k.rowNo == rowNo {
			kinds = k.ahead
		}
		err = k.readRow()
	}
	return kinds, err
}

func (k *cellKinds) readRow() error {
	start, err := k.part.next("row")
	if start == nil {
		k.rowNo = -1
		return err
	}
	var row struct {
		No    string `xml:"r,attr"`
		Cells []struct {
			At      string    `xml:"r,attr"`
			Type    string    `xml:"t,attr"`
			Formula *struct{} `xml:"f"`
			Value   *string   `xml:"v"`
		} `xml:"c"`
	}
	if err := k.part.tokens.DecodeElement(&row, start); err != nil {
		return err
	}
	stated, _ := strconv.Atoi(row.No) // rows and cells need not say where they are
	k.rowNo, k.ahead = max(k.rowNo+1, stated), nil
	for _, cell := range row.Cells {
		if column, _, err := excelize.CellNameToCoordinates(cell.At); err == nil && column > len(k.ahead) {
			k.ahead = append(k.ahead, make([]cellKind, column-1-len(k.ahead))...)
		}
		kind, numeric := textCell, cell.Type == "" || cell.Type == "n"
		switch {
		case cell.Type == "e":
			kind = errorCell
		case cell.Formula != nil && cell.Type != "inlineStr" && (cell.Value == nil || numeric && *cell.Value == ""):
			kind = unsavedCell
		case numeric:
			kind = numberCell
		}
		k.ahead = append(k.ahead, kind)
	}
	return nil
}
