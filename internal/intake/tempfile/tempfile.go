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
	named bool
}

// New returns a new file. With no name, it is gone even after a crash.
func (r *Room) New() (*File, error) {
	f, err := r.NewNamed()
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	f.named = false
	return f, nil
}

// NewNamed is New for a library that opens the file by its name.
func (r *Room) NewNamed() (*File, error) {
	file, err := os.CreateTemp(r.Dir(), "backroom-")
	if err != nil {
		return nil, err
	}
	return &File{file: file, claim: r.Claim(), named: true}, nil
}

// Name is the file's path.
func (f *File) Name() string { return f.file.Name() }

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
	if f.named {
		return errors.Join(f.file.Close(), os.Remove(f.Name()))
	}
	return f.file.Close()
}
