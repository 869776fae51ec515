package workload

import (
	"archive/zip"
	"bytes"
	"fmt"
	"iter"
	"strings"
	"time"
)

const (
	spreadsheetML = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	officeLinks   = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	packageML     = "http://schemas.openxmlformats.org/package/2006/"
	partType      = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

// workbookFrame is the parts of a workbook that do not depend on its rows. Style 1 is a date, and 2 is money.
var workbookFrame = [][2]string{
	{"[Content_Types].xml", `<Types xmlns="` + packageML + `content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + partType + `sheet.main+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + partType + `worksheet+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + partType + `styles+xml"/>` +
		`<Override PartName="/xl/sharedStrings.xml" ContentType="` + partType + `sharedStrings+xml"/></Types>`},
	{"_rels/.rels", `<Relationships xmlns="` + packageML + `relationships">` +
		`<Relationship Id="rId1" Type="` + officeLinks + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
	{"xl/workbook.xml", `<workbook xmlns="` + spreadsheetML + `" xmlns:r="` + officeLinks + `">` +
		`<sheets><sheet name="Sales" sheetId="1" r:id="rId1"/></sheets></workbook>`},
	{"xl/_rels/workbook.xml.rels", `<Relationships xmlns="` + packageML + `relationships">` +
		`<Relationship Id="rId1" Type="` + officeLinks + `/worksheet" Target="worksheets/sheet1.xml"/>` +
		`<Relationship Id="rId2" Type="` + officeLinks + `/styles" Target="styles.xml"/>` +
		`<Relationship Id="rId3" Type="` + officeLinks + `/sharedStrings" Target="sharedStrings.xml"/>` +
		`</Relationships>`},
	{"xl/styles.xml", `<styleSheet xmlns="` + spreadsheetML + `"><fonts count="1"><font/></fonts>` +
		`<fills count="1"><fill/></fills><borders count="1"><border/></borders><cellXfs count="3"><xf numFmtId="0"/>` +
		`<xf numFmtId="14" applyNumberFormat="1"/><xf numFmtId="2" applyNumberFormat="1"/></cellXfs></styleSheet>`},
}

// Workbook is an .xlsx file of the sales under a header, stored as Excel stores them:
// text in a shared table, and dates as numbers.
func Workbook(sales iter.Seq[Sale]) ([]byte, error) {
	var rows, texts bytes.Buffer
	shared := map[string]int{}
	text := func(s string) string {
		if _, seen := shared[s]; !seen {
			shared[s] = len(shared)
			fmt.Fprintf(&texts, "<si><t>%s</t></si>", s)
		}
		return fmt.Sprintf(` t="s"><v>%d</v>`, shared[s])
	}
	number := func(style int, value any) string { return fmt.Sprintf(` s="%d"><v>%v</v>`, style, value) }
	count := 0
	addRow := func(cells ...string) {
		count++
		fmt.Fprintf(&rows, `<row r="%d" spans="1:%d">`, count, len(cells))
		for i, cell := range cells {
			fmt.Fprintf(&rows, `<c r="%c%d"%s</c>`, 'A'+i, count, cell)
		}
		rows.WriteString("</row>")
	}

	var header []string
	for column := range strings.SplitSeq(SaleColumns, ",") {
		header = append(header, text(column))
	}
	addRow(header...)
	for s := range sales {
		date, err := time.Parse(time.DateOnly, s.Date)
		if err != nil {
			return nil, err
		}
		const serialOf1970 = 25569
		addRow(number(0, s.Store), text(s.Register), number(1, serialOf1970+date.Unix()/86400), text(s.Item),
			number(0, s.Quantity), text("EA"), number(2, s.UnitRetail), number(2, s.TotalRetail))
	}

	sheet := fmt.Sprintf(`<worksheet xmlns="%s"><dimension ref="A1:%c%d"/><sheetData>%s</sheetData></worksheet>`,
		spreadsheetML, 'A'+len(header)-1, count, &rows)
	table := fmt.Sprintf(`<sst xmlns="%s" uniqueCount="%d">%s</sst>`, spreadsheetML, len(shared), &texts)
	parts := [][2]string{{"xl/worksheets/sheet1.xml", sheet}, {"xl/sharedStrings.xml", table}}
	return zipXML(append(parts, workbookFrame...))
}

// zipXML takes each part's name and content.
func zipXML(parts [][2]string) ([]byte, error) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, part := range parts {
		w, err := archive.Create(part[0])
		if err == nil {
			_, err = fmt.Fprint(w, `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>`, "\r\n", part[1])
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return file.Bytes(), err
}
