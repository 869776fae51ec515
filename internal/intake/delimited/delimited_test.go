package delimited

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// read takes a byte at a time, so that every place is tried as the end of a buffer.
func read(d Dialect, text string) (records [][]string) {
	var r Record
	scanner := bufio.NewScanner(iotest.OneByteReader(strings.NewReader(text)))
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if n := d.Split(&r, data, atEOF, 1000); n > 0 {
			return n, data[:n], nil
		}
		return 0, nil, nil
	})
	for scanner.Scan() {
		var cells []string
		for _, cell := range r.Cells {
			cells = append(cells, string(cell))
		}
		if r.Broken {
			cells = []string{"broken", string(r.Raw)}
		}
		records = append(records, cells)
	}
	return records
}

func TestWhatEncodingCSVWritesReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "é", `"`, ",", "\n", "x\ry", "b c", `""`}
	for range 2000 {
		want := make([][]string, 1+random.IntN(3))
		for i := range want {
			want[i] = make([]string, 2+random.IntN(3))
			for range random.IntN(8) {
				want[i][random.IntN(len(want[i]))] += pieces[random.IntN(len(pieces))]
			}
		}
		var text strings.Builder
		if err := csv.NewWriter(&text).WriteAll(want); err != nil {
			t.Fatal(err)
		}
		if got := read(Dialect{Delimiter: ",", Open: '"'}, text.String()); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q reads as %q, want %q", &text, got, want)
		}
	}
}

func TestDialectsAndStrayQuotes(t *testing.T) {
	comma := Dialect{Delimiter: ",", Open: '"'}
	for _, c := range []struct {
		Dialect
		text, want string
	}{
		{comma, "a,b\r\nc,d\re, f ", `[["a" "b"] ["c" "d"] ["e" "f"]]`},
		{comma, `12" pizza, " b " ,`, `[["12\" pizza" " b " ""]]`},
		{comma, "\"a,1\nb,2\n\"c\",3\n\"d", `[["broken" "\"a,1"] ["b" "2"] ["c" "3"] ["broken" "\"d"]]`},
		{Dialect{Delimiter: "\t", Open: '"'}, "\t\"a\"\t\tb", `[["" "a" "" "b"]]`},
		{Dialect{Delimiter: "||", Open: '<', Close: '>', LineEnd: "~"}, "<a||>>b>||c|d~e", `[["a||>b" "c|d"] ["e"]]`},
	} {
		if got := fmt.Sprintf("%q", read(c.Dialect, c.text)); got != c.want {
			t.Errorf("%q reads as %s, want %s", c.text, got, c.want)
		}
	}
}
