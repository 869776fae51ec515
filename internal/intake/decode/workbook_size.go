package decode

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"io"
	"math"
	"path"
	"strings"

	"backroom/internal/platform/problem"
)

// A few bytes of a zip directory or of XML become a few hundred in memory, so sizes alone bound nothing.
const (
	directoryBytes    = 1 << 20
	mostElements      = 300_000 // Excel itself stops at 65,490 cell styles
	mostSharedStrings = 3_000_000
)

// openArchive refuses an archive that lists a great many parts.
func openArchive(file io.ReaderAt, size int64) (*zip.Reader, error) {
	source := &rationedFile{file: file, left: directoryBytes}
	archive, err := zip.NewReader(source, size)
	source.left = math.MaxInt64
	return archive, err
}

type rationedFile struct {
	file io.ReaderAt
	left int64
}

func (r *rationedFile) ReadAt(p []byte, offset int64) (int, error) {
	r.left -= int64(len(p))
	if r.left < 0 {
		return 0, problem.New(problem.TooLarge, "the workbook has too many parts; save the one sheet by itself")
	}
	return r.file.ReadAt(p, offset)
}

// checkElements bounds the parts that excelize parses whole. checkUnzippedSize has bounded their bytes.
func checkElements(archive *zip.Reader) error {
	parsed := map[string]bool{"styles.xml": true, "theme1.xml": true, "[content_types].xml": true}
	elements := 0
	for _, relationsFirst := range []bool{true, false} { // they name the main part
		for _, part := range archive.File {
			name := baseName(part.Name)
			if relationsFirst != strings.HasSuffix(name, ".rels") ||
				!relationsFirst && !parsed[name] && name != "calcchain.xml" {
				continue
			}
			text, err := readPart(part)
			if err != nil {
				return err
			}
			count := bytes.Count(text, []byte("<")) - bytes.Count(text, []byte("</"))
			if name == "calcchain.xml" && !parsed[name] {
				count /= 5 // these are small, and a whole column of formulas must pass
			}
			elements += count
			if elements > mostElements {
				return problem.New(problem.TooLarge,
					"the workbook has too many styles, names, links or formulas; save the sheet as CSV")
			}
			var root struct {
				Relations []struct {
					Target string `xml:",attr"`
				} `xml:"Relationship"`
			}
			if name == ".rels" {
				if err := xml.Unmarshal(text, &root); err != nil {
					return err
				}
			}
			for _, relation := range root.Relations {
				parsed[baseName(relation.Target)] = true
			}
		}
	}
	return nil
}

func baseName(part string) string {
	return path.Base(strings.ToLower(strings.ReplaceAll(part, `\`, "/")))
}

func readPart(part *zip.File) ([]byte, error) {
	source, err := part.Open()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return io.ReadAll(io.LimitReader(source, workbookInMemory))
}
