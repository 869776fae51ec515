// Package tempfile makes the files that senders' rows wait in.
package tempfile

import (
	"errors"
	"os"
)

// New returns a new file in dir, or in the temporary folder if dir is "". With no name, it is gone even after a crash.
func New(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "backroom-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
