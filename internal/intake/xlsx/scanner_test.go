package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var documents = []string{
	`<?xml version="1.0" encoding="UTF-8"?>` + "\r\n" + `<x:row r="1" x14ac:dyDescent="0.25" xmlns:r="u"><x:c t="s" />` +
		`<c r='B1' s = "2"><v>1.5</v></c ><c/></x:row>`,
	`<t xml:space="preserve"> M&amp;M &#233;&#x4e2d; é中 a>b "c" ` + "\r\n\t" + `</t>`,
	`<a b="x>y/" c="&lt;" d=""><![CDATA[<&]]>x<![CDATA[<]]><!-- <b> -->y<?pi a>b?><b-1.c_d/></a>`,
	"\ufeff<!DOCTYPE a [<!ENTITY b 'c'>]><a\n\tb=\"1\"\n>]]</a>\n",
}

func tokensByScanner(document string, bufferBytes int) (tokens []string) {
	for s := newScanner(strings.NewReader(document), bufferBytes); ; {
		switch err := s.next(); {
		case errors.Is(err, io.EOF):
			return tokens
		case err != nil:
			return append(tokens, "broken")
		case s.kind == startTag:
			tokens = append(tokens, "<"+string(s.name))
			for _, a := range s.attributes {
				tokens = append(tokens, fmt.Sprintf("%s=%s", a.name, a.value))
			}
		case s.kind == endTag:
			tokens = append(tokens, "/")
		case s.kind == textToken:
			tokens = append(tokens, "'"+string(s.text))
		}
	}
}

func tokensByStandardLibrary(document string) (tokens []string) {
	for decoder := xml.NewDecoder(strings.NewReader(document)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return tokens
		} else if err != nil {
			return append(tokens, "broken")
		}
		switch token := token.(type) {
		case xml.StartElement:
			tokens = append(tokens, "<"+token.Name.Local)
			for _, a := range token.Attr {
				if a.Name.Space != "xmlns" {
					tokens = append(tokens, a.Name.Local+"="+a.Value)
				}
			}
		case xml.EndElement:
			tokens = append(tokens, "/")
		case xml.CharData:
			tokens = append(tokens, "'"+string(token))
		}
	}
}

func TestTheScannerAgreesWithTheStandardLibraryOnSoundAndDamagedXML(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const slips = "<>/=\"' :&;]!-?a1\r\n\x00\xe9"
	for round := range 40_000 {
		document := documents[round%len(documents)]
		for range random.IntN(3) {
			at, slip := random.IntN(len(document)), random.IntN(len(slips))
			document = document[:at] + slips[slip:slip+random.IntN(2)] + document[at+random.IntN(2):]
		}
		bufferBytes := 1 + random.IntN(2*len(document))
		got, want := tokensByScanner(document, bufferBytes), tokensByStandardLibrary(document)
		if !slices.Equal(got, want) {
			t.Fatalf("%q, %d bytes at a time\n got: %q\nwant: %q", document, bufferBytes, got, want)
		}
	}
}
