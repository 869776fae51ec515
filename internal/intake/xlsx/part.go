package xlsx

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"strings"

	"backroom/internal/platform/problem"
)

// markupAllowance is how many times a row's limit its XML may take.
const markupAllowance = 4

var errNoPart = errors.New("a part is missing")

// part is the XML of one file in the archive, in which no row or shared string may pass the limit.
type part struct {
	*scanner
	bytes boundedBytes
}

type boundedBytes struct {
	io.ReadCloser
	limit, used int
}

func (b *boundedBytes) Read(buffer []byte) (int, error) {
	if b.used > markupAllowance*b.limit+1<<20 {
		return 0, problem.New(problem.TooLarge,
			"a row or a cell of the workbook is longer than the limit of %d bytes (--max-row-bytes)", b.limit)
	}
	n, err := b.ReadCloser.Read(buffer)
	b.used += n
	return n, err
}

func openPart(archive *zip.Reader, name string, maxRowBytes int) (*part, error) {
	for _, file := range archive.File {
		if !strings.EqualFold(strings.ReplaceAll(file.Name, `\`, "/"), name) {
			continue
		}
		source, err := file.Open()
		if err != nil {
			return nil, err
		}
		p := &part{bytes: boundedBytes{ReadCloser: source, limit: maxRowBytes}}
		p.scanner = newScanner(&p.bytes, 32<<10)
		return p, nil
	}
	return nil, fmt.Errorf("%w: %s", errNoPart, name)
}

func (p *part) release() { _ = p.bytes.Close() } // only read from

// nextElement moves to the next start tag at any depth, from which the limit counts anew.
// It returns io.EOF at the end.
func (p *part) nextElement() error {
	for {
		if err := p.next(); err != nil {
			return err
		}
		if p.kind == startTag {
			p.bytes.used = 0
			return nil
		}
	}
}

// eachElement visits every start tag of a part.
func eachElement(archive *zip.Reader, name string, maxRowBytes int, visit func(*part) error) error {
	p, err := openPart(archive, name, maxRowBytes)
	if err != nil {
		return err
	}
	defer p.release()
	for err == nil {
		if err = p.nextElement(); err == nil {
			err = visit(p)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// eachChild visits the start tags directly inside the current element, and reads to its end.
func (p *part) eachChild(visit func() error) error {
	for depth := p.depth(); p.depth() >= depth; {
		err := p.next()
		if err == nil && p.kind == startTag && p.depth() == depth+1 {
			err = visit()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// appendText appends the text directly inside the current element, and reads to its end.
func (p *part) appendText(dst []byte) ([]byte, error) {
	for depth := p.depth(); p.depth() >= depth; {
		if err := p.next(); err != nil {
			return dst, err
		}
		if p.kind == textToken && p.depth() == depth {
			dst = append(dst, p.text...)
		}
	}
	return dst, nil
}
