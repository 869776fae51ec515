package broker_test

import (
	"log/slog"
	"strings"
	"testing"

	"backroom/internal/intake/message/broker"
)

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for _, url := range []string{"amqp://u:se%cret@host", "amqp://u:12/cret@host", "amqp://u:1#cret@host", "u:secret@host", "amqp:u:secret@host"} {
		_, err := broker.New(broker.Settings{URL: url}, nil, slog.Default())
		if err == nil || !strings.Contains(err.Error(), "--amqp") || strings.Contains(err.Error(), "cret") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
