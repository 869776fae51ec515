// Package tempfile makes the files that senders' rows wait in, and bounds the room that they take together.
package tempfile

import (
	"errors"
	"os"
)

// File is a temporary file whose bytes count against its Room until it is closed.
type File struct {
	file  *os.File
	claim *Claim
}

// New returns a new file. With no name, it is gone even after a crash.
func (r *Room) New() (*File, error) {
	file, err := os.CreateTemp(r.dir(), "backroom-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &File{file: file, claim: r.Claim()}, nil
}

// Write appends to the file, if there is room.
func (f *File) Write(p []byte) (int, error) {
	if err := f.claim.Grow(int64(len(p))); err != nil {
		return 0, err
	}
	return f.file.Write(p)
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

// Close removes the file, and gives its room back.
func (f *File) Close() error {
	defer f.claim.Release()
	return f.file.Close()
}
