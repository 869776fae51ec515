package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
)

// scanner reads well-formed XML as tags and text, several times faster than encoding/xml.
//
// It reads only plain ASCII tags and text itself, which is nearly all of a sheet. Every other token goes to
// encoding/xml: entities, other scripts, CDATA, comments, mistakes, and whatever the buffer's end cuts.
type scanner struct {
	// The current token, which is valid until the next is read. Names have no prefix.
	kind       tokenKind
	name, text []byte
	attributes []attribute

	source   io.Reader
	buffer   []byte
	at       int
	lastTwo  [2]byte // that encoding/xml read
	isEmpty  bool    // the current element is like <c/>
	names    []byte  // of the open elements, with their prefixes
	nameEnds []int
}

type tokenKind uint8

const (
	otherToken tokenKind = iota
	startTag
	endTag
	textToken
)

type attribute struct{ name, value []byte }

// No spreadsheet nests its elements so deeply that their names take this many bytes.
const mostOpenNames = 64 << 10

func newScanner(source io.Reader, bufferBytes int) *scanner {
	return &scanner{source: source, buffer: make([]byte, 0, bufferBytes), nameEnds: []int{0}}
}

// depth is how many elements are open.
func (s *scanner) depth() int { return len(s.nameEnds) - 1 }

// attribute returns nil if the current tag has none of that name.
func (s *scanner) attribute(name string) []byte {
	for _, a := range s.attributes {
		if string(a.name) == name {
			return a.value
		}
	}
	return nil
}

// next reads a token. It returns io.EOF only where no element is open.
func (s *scanner) next() error {
	rest := s.buffer[s.at:]
	switch {
	case s.isEmpty:
		s.isEmpty = false
		return s.close(s.innermost())
	case len(rest) < 2:
	case rest[0] != '<':
		if end := skip(rest, 0, inText); end < len(rest) && rest[end] == '<' {
			s.kind, s.text, s.at = textToken, rest[:end], s.at+end
			return nil
		}
	case rest[1] == '/':
		if end := skip(rest, 2, inName); end < len(rest) && rest[end] == '>' {
			s.at += end + 1
			return s.close(rest[2:end])
		}
	default:
		if name, size := s.plainStartTag(rest); size > 0 {
			s.isEmpty, s.at = rest[size-2] == '/', s.at+size
			return s.open(name)
		}
	}
	return s.nextInFull()
}

// plainStartTag reads a tag like <c r="A1" s="2">. Its size is 0 for any other.
func (s *scanner) plainStartTag(tag []byte) (name []byte, size int) {
	at, local := plainName(tag, 1)
	name, s.name, s.attributes = tag[1:at], tag[local:at], s.attributes[:0]
	for len(name) > 0 && at+2 < len(tag) {
		switch {
		case tag[at] == '>':
			return name, at + 1
		case tag[at] == '/' && tag[at+1] == '>':
			return name, at + 2
		case tag[at] != ' ':
			return nil, 0
		case tag[at+1] == '/':
			at++
			continue
		}
		equals, local := plainName(tag, at+1)
		if equals == at+1 || equals+1 >= len(tag) || tag[equals] != '=' || tag[equals+1] != '"' {
			return nil, 0
		}
		end := skip(tag, equals+2, inValue)
		if end == len(tag) || tag[end] != '"' || string(tag[at+1:local]) == "xmlns:" {
			return nil, 0
		}
		s.attributes, at = append(s.attributes, attribute{tag[local:equals], tag[equals+2 : end]}), end+1
	}
	return nil, 0
}

// plainName returns where a name that starts at an offset ends, and where its part after any prefix starts.
func plainName(tag []byte, start int) (end, local int) {
	if classes[tag[start]]&letter == 0 {
		return start, start
	}
	end = skip(tag, start+1, inLocalName)
	if end+1 < len(tag) && tag[end] == ':' && classes[tag[end+1]]&letter != 0 {
		return skip(tag, end+1, inLocalName), end + 1
	}
	return end, start
}

// nextInFull has encoding/xml read one token, through ReadByte.
func (s *scanner) nextInFull() error {
	token, err := xml.NewDecoder(s).RawToken()
	if errors.Is(err, io.EOF) && s.depth() > 0 {
		return io.ErrUnexpectedEOF
	} else if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return errors.New("broken XML: " + syntax.Msg) // its line is counted from this token
	}
	s.kind = otherToken
	switch token := token.(type) {
	case xml.CharData:
		s.kind, s.text = textToken, token
		if s.lastTwo[1] == '<' { // it found the text's end by reading past it
			s.at--
		}
	case xml.EndElement:
		return s.close(prefixed(token.Name))
	case xml.StartElement:
		s.name, s.isEmpty, s.attributes = []byte(token.Name.Local), s.lastTwo[0] == '/', s.attributes[:0]
		for _, a := range token.Attr {
			if a.Name.Space != "xmlns" {
				s.attributes = append(s.attributes, attribute{[]byte(a.Name.Local), []byte(a.Value)})
			}
		}
		return s.open(prefixed(token.Name))
	}
	return err
}

func prefixed(name xml.Name) []byte {
	if name.Space == "" {
		return []byte(name.Local)
	}
	return []byte(name.Space + ":" + name.Local)
}

// ReadByte refills the buffer when it is used up. Having it keeps encoding/xml from reading ahead.
func (s *scanner) ReadByte() (byte, error) {
	if s.at == len(s.buffer) {
		n, err := io.ReadAtLeast(s.source, s.buffer[:cap(s.buffer)], 1)
		s.buffer, s.at = s.buffer[:n], 0
		if err != nil {
			return 0, err
		}
	}
	s.lastTwo = [2]byte{s.lastTwo[1], s.buffer[s.at]}
	s.at++
	return s.lastTwo[1], nil
}

// Read is never called, since there is ReadByte.
func (*scanner) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

func (s *scanner) open(name []byte) error {
	if len(s.names)+len(name) > mostOpenNames {
		return errors.New("broken XML: its elements are nested too deeply")
	}
	s.names = append(s.names, name...)
	s.kind, s.nameEnds = startTag, append(s.nameEnds, len(s.names))
	return nil
}

func (s *scanner) innermost() []byte { return s.names[s.nameEnds[s.depth()-1]:] }

func (s *scanner) close(name []byte) error {
	if s.depth() == 0 || string(name) != string(s.innermost()) {
		return fmt.Errorf("broken XML: </%s> is out of place", name)
	}
	s.kind, s.names, s.nameEnds = endTag, s.names[:len(s.names)-len(name)], s.nameEnds[:s.depth()]
	return nil
}

// The places where a byte stands for itself.
const (
	letter = 1 << iota
	inLocalName
	inName
	inValue
	inText
)

var classes = func() (classes [256]uint8) {
	for b := byte(' '); b <= '~'; b++ {
		switch {
		case 'a' <= b|0x20 && b|0x20 <= 'z':
			classes[b] = letter | inLocalName | inName | inValue | inText
		case '0' <= b && b <= '9':
			classes[b] = inLocalName | inName | inValue | inText
		case b == ':':
			classes[b] = inName | inValue | inText
		case b == '"':
			classes[b] = inText
		case b != '<' && b != '>' && b != '&':
			classes[b] = inValue | inText
		}
	}
	classes['\n'], classes['\t'] = inText, inText
	return classes
}()

// skip returns the offset of the first byte, from start on, that is not of a class.
func skip(text []byte, start int, class uint8) int {
	for start < len(text) && classes[text[start]]&class != 0 {
		start++
	}
	return start
}
