package retail

import (
	"context"

	"backroom/internal/postgres/pgbin"
	"backroom/internal/promote"
)

// saposupld posts sales to tran_data and takes them off stock.
var saposupld = &promote.Program{
	Feed:     Sales,
	NewJudge: func() promote.Judge { return new(salesPosting).post },
}

// salesPosting is one thread of saposupld. Its memory is reused from chunk to chunk.
type salesPosting struct {
	items    catalogue
	stock    stockBook
	receipts receiptBook
	postings postings
	lines    []saleRefs
}

// saleRefs is where to find what one line refers to.
type saleRefs struct {
	loc               int64
	store             *store
	item              *item
	position, receipt int32
}

func (p *salesPosting) post(ctx context.Context, chunk *promote.Chunk) error {
	if err := p.read(ctx, chunk); err != nil {
		return err
	}
	dates, err := readDates(ctx, chunk.Tx)
	if err != nil {
		return err
	}
	if err := p.postings.begin(ctx, chunk); err != nil {
		return err
	}

	// A day's grace, because a store east of the server is already in tomorrow.
	s := &sale{lastDate: max(dates.today, dates.business) + 1}
	for i, row := range chunk.Rows {
		refs := &p.lines[i]
		s.cells, s.store, s.item, s.position, s.receipt = row.Cells, refs.store, refs.item, &p.stock.positions[refs.position], nil
		if refs.receipt != noReceipt {
			s.receipt = &p.receipts.receipts[refs.receipt]
		}
		s.value()
		if rule := promote.FirstBroken(salesRules, s); rule != nil {
			chunk.Reject(row, rule.Reason, rule.Detail(s))
			continue
		}
		s.position.onHand = s.stockAfter
		if s.receipt != nil {
			s.receipt.posted |= s.lineBit()
		}
		p.postings.add(&posting{
			code: netSalesCode, location: refs.loc, item: s.item, date: s.date(), amounts: s.amounts,
			rowID: row.ID, loadID: row.LoadID, register: s.cells[saleRegister], tranNo: s.cells[saleTranNo], lineNo: s.cells[saleLineNo],
		})
	}

	// Stock first: it is the write that can find a row locked or changed.
	if err := p.stock.write(ctx, chunk.Tx); err != nil {
		return err
	}
	if err := p.receipts.write(ctx, chunk.Tx); err != nil {
		return err
	}
	return p.postings.write(ctx)
}

// read fetches the stores, items, stock and receipts that the chunk's lines name, and no others.
func (p *salesPosting) read(ctx context.Context, chunk *promote.Chunk) error {
	stores := estate{}
	p.items.beginChunk()
	p.stock.beginChunk()
	p.receipts.beginChunk()
	p.lines = p.lines[:0]
	for _, row := range chunk.Rows {
		loc := pgbin.Int(row.Cells[saleStore])
		p.lines = append(p.lines, saleRefs{
			loc: loc, store: stores.want(loc), item: p.items.want(row.Cells[saleItem]), receipt: p.receipts.want(row.Cells),
		})
	}
	if err := stores.read(ctx, chunk.Tx); err != nil {
		return err
	}
	if err := p.items.read(ctx, chunk.Tx); err != nil {
		return err
	}
	for i := range p.lines {
		line := &p.lines[i]
		line.item = line.item.stocked()
		line.position = p.stock.want(line.loc, line.item)
	}
	if err := p.stock.read(ctx, chunk.Tx); err != nil {
		return err
	}
	return p.receipts.read(ctx, chunk.Tx)
}
