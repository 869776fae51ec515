//go:build !linux

package bench

import "time"

// An alarm is time.Sleep, which macOS and the BSDs do not round to milliseconds.
type alarm struct{}

func newAlarm() (alarm, error) { return alarm{}, nil }

func (alarm) sleep(d time.Duration) error {
	time.Sleep(d)
	return nil
}

func (alarm) close() {}
