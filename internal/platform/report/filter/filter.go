// Package filter compiles the ORDS FilterObject, the q parameter, to SQL.
//
// The SQL holds only declared column names and fixed operators. Every value is a
// bound parameter. Whatever is not understood is an error, never a wider match.
package filter

import (
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres"
	"backroom/internal/platform/problem"
)

// Filter is a compiled q.
type Filter struct {
	Where string // "" when q tests nothing
	Order []Order
	Tests []feed.Test // some comparisons that every row of Where passes
}

// Order is one column of a sort.
type Order struct {
	Column     feed.Column
	Descending bool
}

// Compile reads q against a table's columns, binding its values to args.
func Compile(q string, columns []feed.Column, maxDepth int, args *postgres.Args) (Filter, error) {
	p := &parser{
		tokens:  jsontext.NewDecoder(strings.NewReader(q), jsontext.AllowDuplicateNames(true)),
		columns: columns, maxDepth: maxDepth, args: args,
	}
	where, err := p.object(nil, and)
	if err == nil {
		_, err = p.tokens.ReadToken()
		if errors.Is(err, io.EOF) {
			return Filter{Where: where, Order: p.order, Tests: p.tests}, nil
		} else if err == nil {
			err = errors.New("more follows the filter")
		}
	}

	refusal, ok := errors.AsType[*problem.Problem](err)
	if !ok {
		refusal = problem.New(problem.BadRequest, "%s", err)
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		refusal = problem.New(problem.BadRequest, "broken JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	} else if errors.Is(err, io.EOF) {
		refusal = problem.New(problem.BadRequest, `it is empty; write a JSON object such as {"store":12}`)
	}
	refusal.Message = "q: " + refusal.Message
	return Filter{}, refusal
}

const and, or = " AND ", " OR "

type parser struct {
	tokens   *jsontext.Decoder
	columns  []feed.Column
	maxDepth int
	args     *postgres.Args
	order    []Order
	tests    []feed.Test
}

func refuse(format string, args ...any) error {
	return problem.New(problem.BadRequest, format, args...)
}

// open reads the token that starts an object or an array.
func (p *parser) open(kind jsontext.Kind, expected string) error {
	token, err := p.tokens.ReadToken()
	switch {
	case err != nil:
		return err
	case token.Kind() != kind:
		return refuse("expected %s before byte %d", expected, p.tokens.InputOffset())
	case p.tokens.StackDepth() > p.maxDepth:
		return refuse("it is nested deeper than the limit of %d levels (--max-filter-depth)", p.maxDepth)
	}
	return nil
}

// until calls part up to the closing token, and joins the conditions that it returns.
func (p *parser) until(closing jsontext.Kind, joiner string, part func() (string, error)) (string, error) {
	var parts []string
	if joiner == or { // a row need not pass any one of the alternatives
		defer func(before int) { p.tests = p.tests[:before] }(len(p.tests))
	}
	for p.tokens.PeekKind() != closing {
		condition, err := part()
		if err != nil {
			return "", err
		}
		if condition != "" {
			parts = append(parts, condition)
		}
	}
	if _, err := p.tokens.ReadToken(); err != nil {
		return "", err
	}
	switch {
	case len(parts) > 0:
		return "(" + strings.Join(parts, joiner) + ")", nil
	case p.tokens.StackDepth() > 0:
		return "", refuse("the empty object or array before byte %d tests nothing", p.tokens.InputOffset())
	}
	return "", nil
}

// object reads members. An operator among them applies to column, the nearest one above.
func (p *parser) object(column *feed.Column, joiner string) (string, error) {
	if err := p.open('{', "an object"); err != nil {
		return "", err
	}
	return p.until('}', joiner, func() (string, error) {
		name, err := p.tokens.ReadToken()
		if err != nil {
			return "", err
		}
		return p.member(name.String(), column)
	})
}

// group reads the operand of $and or $or: an array of objects, or one object.
func (p *parser) group(column *feed.Column, joiner string) (string, error) {
	if p.tokens.PeekKind() != '[' {
		return p.object(column, joiner)
	}
	if err := p.open('[', "an array"); err != nil {
		return "", err
	}
	return p.until(']', joiner, func() (string, error) { return p.object(column, and) })
}

func (p *parser) member(name string, column *feed.Column) (string, error) {
	operator := strings.ToLower(name)
	switch {
	case !strings.HasPrefix(name, "$"):
		named, err := p.column(name)
		if err != nil {
			return "", err
		}
		if kind := p.tokens.PeekKind(); kind == '{' || kind == '[' {
			return p.group(named, and)
		}
		return p.test(named, "$eq")
	case operator == "$and":
		return p.group(column, and)
	case operator == "$or":
		return p.group(column, or)
	case operator == "$asof":
		return "", refuse("$asof needs Oracle's flashback, which PostgreSQL does not have")
	case operator == "$orderby" && p.tokens.StackDepth() == 1:
		return "", p.orderBy()
	case operator == "$orderby":
		return "", refuse("$orderby belongs at the top level")
	case column == nil:
		return "", refuse(`%s has no column above it; write it like {"quantity":{"$gt":0}}`, problem.Quote(name))
	}
	return p.test(column, operator)
}

func (p *parser) column(name string) (*feed.Column, error) {
	i, unknown := feed.Find(p.columns, name)
	if unknown != nil {
		return nil, unknown.At(0, name)
	}
	if kind := p.columns[i].Type.Kind; kind == feed.KindJSON || kind == feed.KindArray {
		return nil, refuse("%s cannot be filtered or sorted", p.columns[i].Name)
	}
	return &p.columns[i], nil
}

func (p *parser) orderBy() error {
	if err := p.open('{', `an object such as {"store":"ASC"} for $orderby`); err != nil {
		return err
	}
	for p.tokens.PeekKind() != '}' {
		name, err := p.tokens.ReadToken()
		if err != nil {
			return err
		}
		column, err := p.column(name.String())
		if err != nil {
			return err
		}
		direction, err := p.tokens.ReadToken()
		if err != nil {
			return err
		}
		descending, ok := map[string]bool{"ASC": false, "1": false, "DESC": true,
			"-1": true}[strings.ToUpper(direction.String())]
		if !ok {
			return refuse("the direction of %s must be ASC, DESC, 1 or -1", column.Name)
		}
		p.order = AddOrder(p.order, Order{*column, descending})
	}
	_, err := p.tokens.ReadToken()
	return err
}

// AddOrder appends a column to a sort, unless the sort has it already.
func AddOrder(sort []Order, next Order) []Order {
	for _, o := range sort {
		if o.Column.Name == next.Column.Name {
			return sort
		}
	}
	return append(sort, next)
}
