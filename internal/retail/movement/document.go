package movement

import (
	"context"
	"maps"
	"slices"

	"backroom/internal/promotion/promote"
)

// On a feed that names a Document, the lines of one stand or fall together. Each line is posted as
// it comes, because the next may depend on it, and all that it changed is put back if any is rejected.

// undoLog is how to put back what a document's lines have changed so far.
type undoLog struct {
	restores []func()
	saved    map[basketKey]bool // see saveResendState
}

// saveForUndo keeps a value that the line is about to change, outside its posting.
func saveForUndo[T any](l *line, value *T) {
	if l.undo == nil {
		return
	}
	before := *value
	l.undo.restores = append(l.undo.restores, func() { *value = before })
}

// saveResendState keeps what is known of the line's receipt or document number, before its first line changes that.
func (l *line) saveResendState() {
	key, document := basketKey{l.document, l.sending, l.date}, l.documents.At(l.document)
	if document == nil || l.undo.saved[key] {
		return
	}
	l.undo.saved[key] = true
	saveForUndo(l, &document.Records)
	document.Records = slices.Clone(document.Records)
	if b := l.baskets[key]; b != nil {
		b.compared = [2]comparison{} // it is changed in place, and can be made again
		saveForUndo(l, b)
		b.repeats = maps.Clone(b.repeats)
	}
}

// eachDocument is eachLine for a feed with documents.
func (p *poster) eachDocument(ctx context.Context, l *line, post func(*line)) error {
	p.undo = &undoLog{saved: map[basketKey]bool{}}
	for document := range p.chunk.Documents {
		p.postWhole(document, l, post)
		if err := p.stream(ctx, l); err != nil {
			return err
		}
	}
	return nil
}

// postWhole judges every line, so that each bad one has its own reason.
func (p *poster) postWhole(document promote.Document, l *line, post func(*line)) {
	p.undo.restores = p.undo.restores[:0]
	clear(p.undo.saved)
	entries := p.tranData.Len()
	for i, row := range document.Rows {
		l.load(i, row)
		l.saveResendState()
		l.judge(post)
	}
	if document.Rejected() {
		p.tranData.Truncate(entries)
		for _, restore := range slices.Backward(p.undo.restores) {
			restore()
		}
	}
}
