package report

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/problem"
	"backroom/internal/platform/report/filter"
)

// position is a cursor's content: the sort, and the last row's values in it. The
// next page starts after those values, so rows that come or go cannot shift it.
type position struct {
	Sort   string    `json:"s"`
	Values []*string `json:"v"`
}

func (s *Selection) sortName() string {
	name := s.collection.Name
	for _, o := range s.order {
		name += map[bool]string{false: "+", true: "-"}[o.Descending] + o.Column.Name
	}
	return name
}

func (s *Selection) cursorAfter(row [][]byte) (string, error) {
	p := position{Sort: s.sortName(), Values: make([]*string, len(s.order))}
	for i, o := range s.order {
		if cell := row[feed.Index(s.fetched, o.Column.Name)]; cell != nil {
			p.Values[i] = new(o.Column.Type.Text(cell))
		}
	}
	encoded, err := json.Marshal(p)
	return base64.RawURLEncoding.EncodeToString(encoded), err
}

// after returns the position in a cursor, and the condition for the rows past it.
func (s *Selection) after(cursor string) (position, string, error) {
	var p position
	encoded, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || json.Unmarshal(encoded, &p) != nil || p.Sort != s.sortName() || len(p.Values) != len(s.order) {
		return p, "", problem.New(problem.BadRequest,
			"cursor is not a next_cursor of this collection and sort; begin with cursor=start")
	}
	names, values := make([]string, len(s.order)), make([]string, len(s.order))
	for i, o := range s.order {
		names[i] = o.Column.Name
		if p.Values[i] != nil {
			if values[i], err = s.bindPosition(&o.Column, *p.Values[i]); err != nil {
				return p, "", err
			}
		}
	}

	descending := s.order[0].Descending
	uniform := !slices.ContainsFunc(s.order,
		func(o filter.Order) bool { return o.Descending != descending || !o.Column.Required })
	if uniform && !slices.Contains(values, "") { // the form that an index can seek to
		seek := fmt.Sprintf("(%s) %s (%s)", strings.Join(names, ", "), past(descending), strings.Join(values, ", "))
		if s.inPieces() {
			end := map[bool]string{false: feed.PieceLast, true: feed.PieceFirst}[descending]
			seek += fmt.Sprintf(" AND %s %s %s", end, past(descending), values[0])
		}
		return p, seek, nil
	}
	condition := "false"
	for i, o := range slices.Backward(s.order) {
		// Nulls sort after every value, as in Oracle.
		later, same := fmt.Sprintf("%s %s %s", names[i], past(o.Descending), values[i]), names[i]+" = "+values[i]
		switch {
		case values[i] == "" && o.Descending:
			later, same = names[i]+" IS NOT NULL", names[i]+" IS NULL"
		case values[i] == "":
			later, same = "false", names[i]+" IS NULL"
		case !o.Descending:
			later += " OR " + names[i] + " IS NULL"
		}
		condition = fmt.Sprintf("(%s OR %s AND %s)", later, same, condition)
	}
	return p, condition, nil
}

// The values that plain SQL can store and no request can send.
var (
	outlandishNumber = regexp.MustCompile(`^(NaN|-?Infinity)$`)
	outlandishDate   = regexp.MustCompile(`^(-?infinity|\d{5,7}-\d\d-\d\dT[\d:.]+Z|\d{4}-\d\d-\d\dT[\d:.]+Z BC)$`)
)

func (s *Selection) bindPosition(column *feed.Column, text string) (string, error) {
	switch kind := column.Type.Kind; {
	case kind == feed.KindDecimal && outlandishNumber.MatchString(text),
		(kind == feed.KindDate || kind == feed.KindTimestamp) && outlandishDate.MatchString(text):
		return s.Args.Bind(text) + "::text::" + column.Type.Base().Name, nil
	}
	return filter.Bind(column, text, &s.Args)
}

func past(descending bool) string {
	if descending {
		return "<"
	}
	return ">"
}
