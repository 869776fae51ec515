package decode

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"backroom/internal/intake/datemask"
	"backroom/internal/platform/feed"
)

// transcript is everything that a sink is told of a body, and how the reading ended.
func transcript(body io.Reader, m *Mapping, maxRowBytes int) (lines []string) {
	single, err := JSON(body, m, maxRowBytes, func(row *Row) error {
		lines = append(lines, fmt.Sprintf("%d %q %v %s", row.No, row.Fields, row.Fault, row.AsSent))
		return nil
	})
	return append(lines, fmt.Sprint(single, err))
}

// A body that comes a byte at a time never has a whole row ahead, so only the tokeniser reads it.
func TestPlainRowsAreReadAsTheTokeniserReadsThem(t *testing.T) {
	rows := []string{
		`{"a":"x","b":1.5}`, `{"a":-0,"b":null}`, `{"a":"y}","b":-120}`, `{ "a" : "" ,` + "\r\n\t" + `"b": 0.25 }`,
		`{"a":10}`, `{"a":"\"","b":1e3}`, `{"c":7,"a":8}`, `{"c":9}`, `{"a":"` + strings.Repeat("x", 40) + `"}`,
	}
	shapes := [][3]string{{"[", ",", "]"}, {"[\n", " ,\n ", "\n]"}, {"", "\n", "\n"}, {`{"items":[`, ",", `],"count":1}`}}
	const slips = "{}[],:\"\\ \n\x00\xe9-+.0 1en"
	random := rand.New(rand.NewPCG(7, 8))
	for range 30_000 {
		var chosen []string
		for range 1 + random.IntN(5) {
			chosen = append(chosen, rows[random.IntN(1+random.IntN(len(rows)))])
		}
		shape := shapes[random.IntN(len(shapes))]
		body := shape[0] + strings.Join(chosen, shape[1]) + shape[2]
		for range random.IntN(3) {
			at, slip := random.IntN(len(body)), random.IntN(len(slips))
			body = body[:at] + slips[slip:slip+random.IntN(2)] + body[at+random.IntN(2):]
		}
		m, _ := []Layout{{}, {Map: map[string]string{"a": "c"}}}[random.IntN(2)].For(twoTexts)
		limit := []int{30, 1 << 20}[random.IntN(2)]
		cut := random.IntN(len(body))
		got := transcript(bufio.NewReader(io.MultiReader(strings.NewReader(body[:cut]), strings.NewReader(body[cut:]))),
			m, limit)
		want := transcript(bufio.NewReader(iotest.OneByteReader(strings.NewReader(body))), m, limit)
		if !slices.Equal(got, want) {
			t.Fatalf("%q\n got: %q\nwant: %q", body, got, want)
		}
	}
}

func TestOneBodyNeverChangesHowTheNextIsRead(t *testing.T) {
	dated := &feed.Feed{Table: "d", ID: "id", State: "state",
		Columns: []feed.Column{{Name: "items", Type: feed.Text(0)}, {Name: "a", Type: feed.Date}}}
	plain := func(f *feed.Feed) *Mapping { m, _ := Layout{}.For(f); return m }
	masked := func(text string) *Mapping {
		m := plain(dated)
		mask, _ := datemask.Compile(text)
		m.masks = []*datemask.Mask{mask}
		return m
	}
	swapped, _ := Layout{Map: map[string]string{"b": "a"}}.For(twoTexts)
	type request struct {
		mapping *Mapping
		body    string
	}
	const date = `{"a":"01/02/2026"}`
	requests := []request{
		{plain(twoTexts), date}, {swapped, date}, {plain(dated), date}, {masked("DD/MM/YYYY"), date},
		{masked("MM/DD/YYYY"), date}, {plain(dated), `{"items":"x"}`}, {plain(dated), `{"items":[{"items":"x"}]}`},
	}
	first := map[request][]string{}
	for _, before := range requests {
		for _, next := range requests {
			transcript(strings.NewReader(before.body), before.mapping, 100)
			got := transcript(strings.NewReader(next.body), next.mapping, 100)
			if first[next] == nil {
				first[next] = got
			} else if !slices.Equal(got, first[next]) {
				t.Errorf("%s after %s: got %q, and at first %q", next.body, before.body, got, first[next])
			}
		}
	}
}
